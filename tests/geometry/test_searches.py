from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from pipeline.geometry import build, closest, occluded
from pipeline.geometry.packets import Hint, surface_key
from pipeline.shapes import Box, Cone, Cylinder, Disc, Mesh, Plane, Rectangle, Sphere
from tests.geometry.brute_force import nearest
from tests.geometry.tracing import bundles, cast, globe, unit
from vsl.lanes import Target, compiling_for

TIGHT, LOOSE = 0.002, 0.3


def jumble(rng, size=1.0):
    """Every shape but the distance field, some stretched or mirrored, half of them clear."""
    vertices, faces = globe(3)

    def vector():
        return tuple(rng.uniform(-0.3, 0.3, 3))

    def radius():
        return rng.uniform(0.05, 0.2)

    shapes = [Plane(point=(0, -8, 0), normal=(0.1, 1, 0))]
    for _ in range(8):
        shapes += [
            Sphere(center=vector(), radius=radius()),
            Disc(center=vector(), normal=vector(), radius=radius()),
            Rectangle(corner=vector(), u=vector(), v=vector()),
            Box(min=(-0.1, -0.2, 0), max=(radius(), radius(), radius())),
            Cylinder(base=vector(), top=vector(), radius=radius(), capped=rng.random() < 0.5),
            Cone(base=vector(), top=vector(), radius=radius(), top_radius=rng.choice([0, radius()])),
            Mesh(vertices=vertices * radius(), faces=faces),
        ]
    return [
        replace(
            shape,
            material=("solid", "clear")[number % 2],
            scale=tuple(size * rng.choice([-1, 1], 3) * rng.uniform(0.5, 1.5, rng.choice([1, 3]))),
            rotate=tuple(rng.uniform(-180, 180, 3)),
            translate=tuple(size * rng.uniform(-1, 1, 3)),
        )
        for number, shape in enumerate(shapes)
    ]


@pytest.mark.parametrize("spread", [TIGHT, LOOSE])
@pytest.mark.parametrize("decade", [-8, -4, 0, 4, 8])
def test_closest_hits_agree_with_brute_force(decade, spread):
    rng, size = np.random.default_rng(decade + 8), 10.0**decade
    shapes = jumble(rng, size)
    origins, directions = bundles(rng, 125, size, spread)
    hits = cast(build(shapes), origins, directions)
    distances, ids, normals = nearest(shapes, origins, directions)
    assert hits.object_id.tolist() == ids.tolist()
    assert len(set(ids)) > 15
    met = ids > 0
    cosines = (normals * directions).sum(axis=1)[met]
    # Across the surface, not along the ray, so that grazing rays are held to the same standard.
    assert (abs((hits.distance[met] - distances[met]) * cosines) < 2e-6 * (distances[met] + 10 * size)).all()
    assert (hits.entering[met] != 0).tolist() == (cosines < 0).tolist()
    np.testing.assert_allclose(hits.normal[met], -np.sign(cosines)[:, None] * normals[met], atol=2e-3)


@pytest.mark.parametrize("spread", [TIGHT, LOOSE])
@pytest.mark.parametrize("hint", [-7, 0, 30, 2**31 - 1])
def test_shadows_agree_with_brute_force_whatever_the_hint(hint, spread):
    rng = np.random.default_rng(1)
    shapes = jumble(rng)
    geometry = build(shapes)
    geometry.set_opaque([binding == "solid" for binding in geometry.bindings])
    origins, directions = bundles(rng, 125, 1, spread)
    farthest = rng.choice([2, 4, np.inf], 125).repeat(16)
    hints = Hint.allocate()
    hints["leaf"] = hint
    shadows = cast(geometry, origins, directions, "occluded", farthest, hint=hints)
    blocked, crossed = (nearest(shapes[first::2], origins, directions)[0] < farthest for first in (0, 1))
    assert (shadows.blocked != 0).tolist() == blocked.tolist()
    assert (shadows.crossed != 0).tolist() == (crossed & ~blocked).tolist()
    assert (shadows.distance == farthest).all()


@pytest.mark.parametrize("clusters", [2, 3, 5, 16])
def test_shadow_rays_that_start_in_clusters_agree_with_brute_force(clusters):
    rng = np.random.default_rng(clusters)
    shapes = jumble(rng)[2:]
    geometry = build(shapes)
    geometry.set_opaque([binding == "solid" for binding in geometry.bindings])
    starts = rng.uniform(-1, 1, (200, 1, 3)) + rng.normal(0, 0.2, (200, clusters, 3))
    origins = starts[:, rng.integers(clusters, size=16)] + rng.normal(0, TIGHT, (200, 16, 3))
    origins = origins.reshape(-1, 3).astype(np.float32)
    to_light, mask = [3, 30, 5] - origins, rng.random(len(origins)) < 0.9
    directions, farthest = unit(to_light).astype(np.float32), np.linalg.norm(to_light, axis=1)
    shadows = cast(geometry, origins, directions, "occluded", farthest, mask)
    blocked, crossed = (nearest(shapes[first::2], origins, directions)[0] < farthest for first in (0, 1))
    assert 0.02 < blocked.mean() < 0.98
    assert (shadows.blocked != 0).tolist() == (mask & blocked).tolist()
    assert (shadows.crossed != 0).tolist() == (mask & crossed & ~blocked).tolist()


def test_touching_passes_through_one_object():
    rng = np.random.default_rng(2)
    shapes = jumble(rng)
    geometry, (origins, directions) = build(shapes), bundles(rng, 40, 1, LOOSE)
    hits = cast(geometry, origins, directions)
    first, keys = (
        hits.object_id,
        surface_key(SimpleNamespace(object_id=hits.object_id, binding=hits.binding.astype(int))),
    )
    behind = cast(geometry, origins, directions, "touching", ignored=keys.astype(np.int32))
    distances = np.array([nearest([shape], origins, directions)[0] for shape in shapes])
    distances[first[first > 0] - 1, np.flatnonzero(first)] = np.inf
    expected = np.where(np.isfinite(distances).any(axis=0), distances.argmin(axis=0) + 1, 0)
    assert behind.object_id.tolist() == expected.tolist()


def test_a_ray_meets_the_same_thing_in_any_packet_even_among_twins():
    rng = np.random.default_rng(3)
    geometry, (origins, directions) = build(jumble(rng) * 3), bundles(rng, 400, 1, TIGHT)
    order = rng.permutation(len(origins))
    together, apart = cast(geometry, origins, directions), cast(geometry, origins[order], directions[order])
    for field in ("primitive", "distance", "position", "normal", "ray_offset"):
        assert (getattr(together, field)[order] == getattr(apart, field)).all()


@pytest.mark.parametrize("share", [0.1, 0.4])
def test_divergent_rays_in_a_coherent_packet_agree_with_brute_force(share):
    rng = np.random.default_rng(5)
    shapes, (origins, directions) = jumble(rng), bundles(rng, 125, 1, TIGHT)
    strays = rng.random(len(origins)) < share
    directions[strays] = bundles(rng, 125, 1, LOOSE)[1][strays]
    expected = nearest(shapes, origins, directions)[1]
    assert cast(build(shapes), origins, directions).object_id.tolist() == expected.tolist()


@pytest.mark.parametrize("spread", [TIGHT, LOOSE])
def test_idle_lanes_are_left_alone_and_senseless_rays_miss(spread):
    rng = np.random.default_rng(4)
    geometry, (origins, directions) = build(jumble(rng)), bundles(rng, 100, 1, spread)
    expected = cast(geometry, origins, directions, farthest=50)
    role = rng.integers(0, 12, len(origins))
    directions[role == 0], directions[role == 1], origins[role == 2] = np.nan, 0, np.inf
    origins[role == 3], directions[role == 4] = np.nan, np.inf
    mask = rng.random(len(origins)) < 0.7
    hits = cast(geometry, origins, directions, farthest=50, mask=mask)
    assert hits.object_id.tolist() == np.where(mask & (role > 4), expected.object_id, 0).tolist()
    assert (hits.primitive[~mask] == 12345678).all()
    assert (hits.distance[~hits.hit] == 50).all()
    assert not hits.position[~hits.hit].any()
    shadows = cast(geometry, origins, directions, "occluded", farthest=50, mask=mask)
    assert (shadows.blocked != 0).tolist() == hits.hit.tolist()


@pytest.mark.parametrize("axis", range(3))
def test_packets_that_fan_out_around_an_axis(axis):
    rng = np.random.default_rng(axis)
    shapes, forward = jumble(rng), np.eye(3)[axis]
    origins = (rng.uniform(-1, 1, (100, 3)) - 30 * forward).repeat(16, axis=0).astype(np.float32)
    directions = unit(forward + rng.uniform(-0.008, 0.008, origins.shape)).astype(np.float32)
    geometry, ids = build(shapes), nearest(shapes, origins, directions)[1]
    assert cast(geometry, origins, directions).object_id.tolist() == ids.tolist()
    assert (cast(geometry, origins, directions, "occluded").blocked != 0).tolist() == (ids > 0).tolist()


@pytest.mark.parametrize("cpu", ["x86-64-v2", "x86-64-v4"])
def test_searches_compile_for_another_processor(cpu):
    features = build([Sphere(), Box()]).features
    with compiling_for(Target("x86_64-unknown-linux-gnu", cpu)):
        assert all(query.code(features=features).object_file[18] == 62 for query in (closest, occluded))


@pytest.mark.parametrize("spread", [0.001, 0.01, 0.02])
def test_frustum_culling_loses_nothing_among_large_and_small_triangles(spread):
    rng = np.random.default_rng(5)
    sizes = 10 ** rng.uniform(-2, 0, (400, 1, 1))
    corners = 3 * rng.normal(size=(400, 1, 3)) + sizes * rng.normal(size=(400, 3, 3))
    floor = Rectangle(corner=(-9, 0, 9), u=(18, 0, 0), v=(0, 0, -18))
    geometry = build([floor, Mesh(vertices=corners.reshape(-1, 3), faces=np.arange(1200).reshape(-1, 3))])
    origins, directions = bundles(rng, 3000, 1, spread)
    # Half of the packets skim the floor.
    origins[:24000, 1] *= 0.01
    directions[:24000] = unit(directions[:24000] * (1, 0, 1) + rng.normal(size=(24000, 3)) * spread / 2)
    farthest = rng.uniform(1, 20, 3000).repeat(16) * (1 + rng.normal(size=48000) * spread)
    order = rng.permutation(48000)
    for query, field in (("closest", "primitive"), ("occluded", "blocked")):
        together = cast(geometry, origins, directions, query, farthest)
        apart = cast(geometry, origins[order], directions[order], query, farthest[order])
        assert (getattr(together, field)[order] == getattr(apart, field)).all()
    assert 0.1 < (together.blocked != 0).mean() < 0.9
