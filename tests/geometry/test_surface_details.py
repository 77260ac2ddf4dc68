import numpy as np
import pytest
from msgspec.structs import replace

from pipeline.geometry import build
from pipeline.shapes import Box, Cone, Disc, Mesh, Plane, Sphere
from tests.geometry.brute_force import matrix_of
from tests.geometry.tracing import cast, globe, unit

VERTICES, FACES = globe(8)
BALL = Mesh(vertices=VERTICES, faces=FACES, normals=VERTICES, uvs=VERTICES[:, :2])


def among_all(shape, copies=1):
    """With one of every kind far away, so that these tests share their compiled code."""
    instances = [Sphere(scale=(1, 2, 3)), Cone(scale=(1, 2, 3)), *[replace(BALL, uvs=None)] * 100]
    others = [Sphere(), Cone(), Box(), *instances]
    far = [replace(other, translate=(0, -1e4, 0)) for other in [*others, Plane(), *[shape] * (copies - 1)]]
    return build([shape, *far])


@pytest.mark.parametrize(
    ("shape", "origin", "direction", "uv"),
    [
        (Sphere(), (0, 0, 5), (0, 0, -1), (0.25, 0.5)),
        (Sphere(), (5, 5, 0), (-1, -1, 0), (0.5, 0.75)),
        (Sphere(rotate=(0, 90, 0)), (0, 0, -5), (0, 0, 1), (0.5, 0.5)),
        (Plane(scale=2), (3, 1, -5), (0, -1, 0), (1.5, 2.5)),
        (Disc(radius=2), (1, 1, 1), (0, -1, 0), (0.75, 0.25)),
        (Cone(top=(0, 4, 0)), (0, 1, 5), (0, 0, -1), (0.25, 0.25)),
        (Box(), (0.5, -0.5, 5), (0, 0, -1), (0.75, 0.25)),
    ],
)
def test_texture_coordinates(shape, origin, direction, uv):
    hit = cast(among_all(shape), origin, unit(direction), "details")
    np.testing.assert_allclose(hit.uv[0], uv, atol=1e-5)
    assert hit.vertex_color[0] == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("scale", [2, (1, -2, 1.5)])
@pytest.mark.parametrize(
    ("shape", "copies"),
    [(Sphere(), 1), (Cone(base=(0, -1, 0)), 1), (Disc(), 1), (Box(), 1), (BALL, 1), (BALL, 100)],
)
def test_tangents_follow_uv_and_local_positions_undo_the_transform(shape, copies, scale):
    shape = replace(shape, scale=scale, rotate=(50, 20, 10), translate=(1, 2, 3))
    origins = np.array([[1.3, 2.2, 9], [1.303, 2.2, 9], [1.3, 2.203, 9]])
    hits = cast(among_all(shape, copies), origins, (0, 0, -1), "details")
    assert (hits.object_id == 1).all()
    moved = (hits.uv[1:] - hits.uv[0]) @ np.array([hits.tangent[0], hits.bitangent[0]])
    np.testing.assert_allclose(moved, hits.position[1:] - hits.position[0], atol=1e-4)
    world = hits.local_position @ matrix_of(shape).T + shape.translate
    np.testing.assert_allclose(world, hits.position, atol=1e-5)


@pytest.mark.parametrize("copies", [1, 100])
def test_a_smooth_mesh_has_the_normals_of_its_sphere_and_lifts_shadows_clear_of_it(copies):
    outward = unit(np.random.default_rng(0).normal(size=(500, 3)))
    geometry = among_all(replace(BALL, scale=(-2, 2, 2), rotate=(10, 20, 30)), copies)
    hits = cast(geometry, 5 * outward, -outward, "details")
    assert hits.entering.all()
    np.testing.assert_allclose(hits.normal, outward, atol=1e-5)
    assert (np.linalg.norm(hits.position, axis=1) < 2).all()
    lifted = np.linalg.norm(hits.position + hits.shadow_lift, axis=1)
    assert ((lifted > 2) & (lifted < 2.1)).all()
    inside = cast(geometry, (0, 0, 0), outward, "details")
    np.testing.assert_allclose(inside.normal, -outward, atol=1e-5)
    assert not inside.shadow_lift.any()


def test_a_stretched_mesh_has_the_normals_of_its_ellipsoid_and_one_lift_whether_copied_or_instanced():
    outward, scale = unit(np.random.default_rng(0).normal(size=(500, 3))), np.array([-3, 0.5, 1])
    copied, instanced = (
        cast(among_all(replace(BALL, scale=tuple(scale)), copies), 5 * outward, -outward, "details")
        for copies in (1, 100)
    )
    for hits in (copied, instanced):
        np.testing.assert_allclose(hits.normal, unit(outward / scale**2), atol=1e-4)
    assert copied.shadow_lift.any(axis=1).all()
    np.testing.assert_allclose(copied.shadow_lift, instanced.shadow_lift, atol=1e-5)
