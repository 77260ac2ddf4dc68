import numpy as np
import pytest
from msgspec.structs import replace

from pipeline.geometry import build
from pipeline.shapes import Box, Csg, Instances, Mesh, Plane, Sphere
from tests.geometry.tracing import bundles, cast, globe

VERTICES, FACES = globe(12)
SHARED = {"vertices": VERTICES, "faces": FACES, "normals": VERTICES, "uvs": VERTICES[:, :2].copy()}
MOVERS = [
    Sphere(material="clear"),
    Sphere(scale=(1, 2, 1)),
    Box(),
    Plane(point=(0, -9, 0)),
    Mesh(**SHARED, material="clear"),
    Mesh(**SHARED | {"vertices": VERTICES / 2}),
    Instances(object=Sphere(radius=0.4), transforms=[[1, 0, 0], [0, 2, 0]]),
    Csg(operation="difference", parts=[Box(), Sphere(radius=1.2)]),
]


def crowd(rng):
    """A room, and then what stays still in it."""
    spheres = [Sphere(center=tuple(at), radius=0.1) for at in rng.normal(size=(900, 3)) * 2]
    meshes = [Mesh(**SHARED, scale=0.3, translate=tuple(at)) for at in rng.normal(size=(50, 3)) * 2]
    return [Box(scale=40, rotate=(10, 20, 30), material="clear"), *spheres, *meshes]


def is_round(shape):
    """Such a sphere becomes an instance when it is mirrored."""
    return isinstance(getattr(shape, "object", shape), Sphere) and shape.scale == 1


def prepared(geometry):
    geometry.set_opaque([binding != "clear" for binding in geometry.bindings])
    geometry.prepare_tangents()
    return geometry


def test_a_moved_geometry_gives_the_very_hits_of_a_fresh_one():
    rng = np.random.default_rng(1)
    still, numbers = crowd(rng), range(len(MOVERS))
    geometry = prepared(build([*MOVERS, *still], 1, numbers))
    # At the greatest reach, the room's walls are no longer large.
    for reach, factor in ((1, 1), (2, -1), (500, 1), (1, 30), (1, 1.5)):
        movers = [
            replace(
                shape,
                scale=tuple(np.multiply(shape.scales, abs(factor) if is_round(shape) else factor)),
                rotate=tuple(rng.uniform(0, 360, 3)),
                translate=tuple(rng.normal(size=3) * reach),
            )
            for shape in MOVERS
        ]
        assert geometry.move([*movers, *still])
        fresh = prepared(build([*movers, *still]))
        assert (geometry.features, geometry.bounds.tolist()) == (fresh.features, fresh.bounds.tolist())
        prepared(geometry)
        for spread in (0.001, 1):
            rays = bundles(rng, 30, 2, spread)
            found, expected = (cast(each, *rays, "details") for each in (geometry, fresh))
            for name in ("primitive", "distance", "normal", "uv", "local_position", "shading_tangent"):
                np.testing.assert_array_equal(
                    getattr(found, name)[found.hit], getattr(expected, name)[expected.hit]
                )
            found, expected = (cast(each, *rays, "occluded") for each in (geometry, fresh))
            assert found.blocked.tolist() == expected.blocked.tolist()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (Sphere(), Sphere(scale=(1, 2, 1))),
        (Sphere(), Sphere(scale=-1)),
        (Sphere(scale=(1, 2, 1)), Sphere(scale=(1, 2, 1), radius=2)),
        (MOVERS[-1], replace(MOVERS[-1], parts=[Box(), Sphere(radius=1.3)])),
        (Sphere(), Sphere(radius=1e10, scale=1e10)),
    ],
)
def test_a_change_that_needs_a_new_build_is_refused(before, after):
    still = [Sphere(center=(n, 9, 0)) for n in range(9)]
    geometry = build([before, *still], 1, [0])
    primitives = geometry.flat.primitives.tobytes()
    assert not geometry.move([after, *still])
    assert geometry.flat.primitives.tobytes() == primitives
