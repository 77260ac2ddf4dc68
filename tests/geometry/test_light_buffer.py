"""A light buffer must give the BVH's answer for every ray, and settle most rays by itself."""

import numpy as np
import pytest

from pipeline import Camera, Cone, Disc, DistantLight, Mesh, PointLight, Rectangle, Scene, Sphere
from pipeline.geometry import build
from pipeline.geometry.light_buffer import occluded_by_buffer
from pipeline.geometry.light_buffer_builder import BuiltBuffer, hulls_of
from pipeline.geometry.packets import SHORT_OF_LIGHT, Hint
from pipeline.rendering import light_buffers
from pipeline.rendering.renderer import Renderer
from tests.geometry.tracing import cast, globe, unit


def clutter(rng, scale=1.0, place=0.0):
    """Every kind of primitive, large and small, over a floor. Its second material is clear."""

    def spot(spread=1):
        return tuple(place + scale * rng.uniform(-spread, spread, 3))

    corners = rng.uniform(-1, 1, (300, 1, 3)) + rng.normal(size=(300, 3, 3)) * rng.choice(
        [0.02, 0.2], (300, 3, 1)
    )
    corners[:20, :, 1] = corners[:20, :1, 1]
    objects = [
        Mesh(
            vertices=place + scale * corners.reshape(-1, 3),
            faces=np.arange(900).reshape(-1, 3),
            material="Mirror",
        ),
        Rectangle(
            corner=tuple(place + scale * np.array([-30, -1, -30])), u=(0, 0, 60 * scale), v=(60 * scale, 0, 0)
        ),
        Sphere(center=spot(8), radius=0.3 * scale),
    ]
    for number in range(40):
        base, material = spot(), "Glass" if number % 4 == 0 else "Mirror"
        top, radii = tuple(base + scale * rng.normal(size=3) * 0.2), scale * rng.uniform(0.002, 0.1, 4)
        objects += [
            Sphere(center=spot(), radius=radii[0], material=material),
            Cone(base=base, top=top, radius=radii[1], top_radius=radii[2], material=material),
            Disc(center=spot(), normal=tuple(rng.normal(size=3)), radius=radii[3]),
        ]
    return objects


def shadows(geometry, origins, light, is_distant):
    """Without the buffer and with it, and how many rays each sent through the BVH singly."""
    buffer = BuiltBuffer(hulls_of(geometry.flat), light, is_distant)
    hints = Hint.allocate(2)
    hints[1]["buffer"], hints[1]["read_buffer"] = (
        buffer.address,
        occluded_by_buffer.address(features=geometry.features),
    )
    origins = origins.astype(np.float32)
    to_light = np.broadcast_to(light, origins.shape) if is_distant else light - origins
    farthest = np.inf if is_distant else np.linalg.norm(to_light, axis=1) * SHORT_OF_LIGHT
    directions = to_light if is_distant else unit(to_light)
    results = [
        cast(geometry, origins, directions, "occluded", farthest, hint=hints[n : n + 1]) for n in (0, 1)
    ]
    return *results, hints["single_rays"]


@pytest.mark.parametrize("seed", range(24))
def test_a_buffer_gives_the_answers_of_the_bvh(seed):
    rng = np.random.default_rng(seed)
    scale, place = [(1, 0), (1e-4, 0), (1e4, 0), (1, 100)][seed % 4]
    geometry = build(clutter(rng, scale, place))
    geometry.set_opaque([binding != "Glass" for binding in geometry.bindings])
    # Among the objects, beside them, far off, and infinitely far.
    distance = [0.5, 2.5, 300, None][seed // 4 % 4]
    way = unit(abs(rng.normal(size=3))) if seed < 16 else np.array([0.0, 1, 0])
    light = (way if distance is None else place + scale * distance * way).astype(np.float32)
    starts = place + scale * rng.uniform(-2, 2, (1500, 1, 3))
    # Scattered points, tight packets, and points on the surfaces.
    scattered, tight = (
        place + scale * rng.uniform(-1.5, 1.5, (48_000, 3)),
        starts + scale * rng.normal(0, 0.003, (1500, 16, 3)),
    )
    hits = cast(geometry, scattered, unit(rng.normal(size=scattered.shape)))
    on_surfaces = (hits.position + hits.geometric_normal * hits.ray_offset[:, None])[hits.hit]
    origins = np.concatenate([scattered, tight.reshape(-1, 3), on_surfaces])
    plain, buffered, single_rays = shadows(geometry, origins, light, distance is None)
    assert 0.02 < (plain.blocked != 0).mean() < 0.98
    assert (plain.blocked == buffered.blocked).all() and (plain.crossed == buffered.crossed).all()
    assert single_rays[1] < (0.7 if distance == 0.5 else 0.4) * single_rays[0]


def test_rays_that_do_not_end_at_the_light_are_left_to_the_bvh():
    rng = np.random.default_rng(1)
    geometry, light = build(clutter(rng)), np.float32([1, 3, 2])
    buffer, hints = BuiltBuffer(hulls_of(geometry.flat), light, False), Hint.allocate()
    hints["buffer"], hints["read_buffer"] = (
        buffer.address,
        occluded_by_buffer.address(features=geometry.features),
    )
    origins = rng.uniform(-1, 1, (16_000, 3))
    to_light = light + rng.normal(size=origins.shape) * 10 ** rng.uniform(-5, 0, (len(origins), 1)) - origins
    farthest = np.linalg.norm(to_light, axis=1) * rng.choice([0.2, SHORT_OF_LIGHT, 5], len(origins))
    plain, buffered = (
        cast(geometry, origins, unit(to_light), "occluded", farthest, hint=each) for each in (None, hints)
    )
    assert (plain.blocked == buffered.blocked).all()


def test_large_primitives_that_all_overlap_get_a_coarse_grid():
    rng = np.random.default_rng(2)
    corners = rng.normal(size=(5000, 3, 3)) * [1, 0.01, 1]
    objects = [
        *clutter(rng)[2:6],
        Mesh(vertices=corners.reshape(-1, 3), faces=np.arange(15_000).reshape(-1, 3)),
    ]
    plain, buffered, _ = shadows(build(objects), rng.uniform(-4, 4, (4000, 3)), np.float32([0, 9, 0]), False)
    assert (plain.blocked == buffered.blocked).all()


@pytest.mark.parametrize("threads", [1, 3])
def test_a_render_builds_buffers_as_it_goes_and_its_picture_is_the_same(threads, monkeypatch):
    vertices, faces = globe(8)
    smooth = Mesh(vertices=vertices * 0.4, faces=faces, normals=vertices)
    lights = [PointLight(position=(2, 3, 1), color=(9, 9, 9)), DistantLight(direction=(1, -2, -1))]
    objects = [*clutter(np.random.default_rng(3)), smooth]
    scene = Scene(camera=Camera(position=(0, 0.5, 2.5), look_at=(0, 0, 0)), objects=objects, lights=lights)
    pictures = []
    for fewest, built in ((10**9, []), (0, [0, 1])):
        monkeypatch.setattr(light_buffers, "_FEWEST_RAYS", fewest)
        monkeypatch.setattr(light_buffers, "_FEWEST_SINGLE_RAYS_PER_PACKET", 0)
        renderer = Renderer(scene, threads=threads)
        pictures.append(renderer.render_window().picture)
        assert sorted(renderer.light_buffers.built) == built
    assert (pictures[0] == pictures[1]).all()


def test_a_cancelled_render_builds_no_more_buffers(monkeypatch):
    lights = [PointLight(position=(x, 3, 1)) for x in range(3)]
    camera = Camera(position=(0, 0.5, 2.5), look_at=(0, 0, 0))
    renderer = Renderer(
        Scene(camera=camera, objects=clutter(np.random.default_rng(3)), lights=lights), threads=1
    )

    def build_and_cancel(*arguments):
        renderer.cancel()
        return BuiltBuffer(*arguments)

    monkeypatch.setattr(light_buffers, "_FEWEST_RAYS", -(10**9))
    monkeypatch.setattr(light_buffers, "_FEWEST_SINGLE_RAYS_PER_PACKET", 0)
    monkeypatch.setattr(light_buffers, "BuiltBuffer", build_and_cancel)
    renderer.render_window()
    assert len(renderer.light_buffers.built) == 1
