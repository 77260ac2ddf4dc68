"""A ray's t_min must never pass over a surface, and so must change no picture."""

import numpy as np
import pytest
from msgspec.structs import replace

from pipeline import Box, Instances, Mesh, Sphere, render
from pipeline.geometry import Bvh, build
from pipeline.geometry.clearance import clearance
from pipeline.geometry.packets import Rays
from pipeline.rendering import features
from pipeline.rendering.renderer import Renderer
from pipeline.scheduler.world import Need
from tests.geometry.tracing import cast, globe, leave, unit
from tests.support import scene_of
from vsl.lanes import WIDTH, Array, Bool, Int, VaryingFloat, count, routine


@routine
def _look_up(bvh: Bvh, hits: Array[Rays], cosines: Array[VaryingFloat], total: Int) -> None:
    for index in count(0, total):
        is_hit: Bool = hits[index].primitive >= 0
        cosines[index] = clearance(bvh, hits[index], is_hit, cosines[index])


def clearances(geometry, hits, directions):
    geometry.prepare_clearances()
    rays = Rays.allocate(len(directions) // WIDTH)
    rays["primitive"] = hits.primitive.reshape(-1, WIDTH)
    outward = hits.geometric_normal * np.where(hits.entering, 1, -1)[:, None]
    values = np.sum(outward * directions, axis=1).astype(np.float32)
    _look_up.native()(geometry.address, rays, values, len(rays))
    return values


def lumpy(rng, roughness, radius=1.0, **options):
    vertices, faces = globe(14)
    # The same offset for the vertices that coincide at a pole.
    lumps = np.sin(vertices @ rng.normal(size=(3, 6)) * 9).mean(axis=1, keepdims=True)
    return Mesh(vertices=vertices * radius * (1 + roughness * lumps), faces=faces, **options)


def soup(rng):
    corners = rng.uniform(-1, 1, (600, 1, 3)) + rng.normal(size=(600, 3, 3)) * rng.choice(
        [0.01, 0.1], (600, 3, 1)
    )
    return Mesh(vertices=corners.reshape(-1, 3), faces=np.arange(1800).reshape(-1, 3))


def beads(rng):
    places = unit(rng.normal(size=(150, 3))) * rng.uniform(0.9, 1.1, (150, 1))
    return [Sphere(center=tuple(at), radius=0.04, scale=(1, 1 + n % 2 / 9, 1)) for n, at in enumerate(places)]


SCENES = {
    "smooth": lambda rng: [lumpy(rng, 0.02)],
    "crumpled": lambda rng: [lumpy(rng, 0.9)],
    "thin shell": lambda rng: [lumpy(rng, 0), lumpy(rng, 0, 0.999)],
    "crossing": lambda rng: [lumpy(rng, 0.1), lumpy(rng, 0.1)],
    "soup": lambda rng: [soup(rng), lumpy(rng, 0.1)],
    "solids": lambda rng: [lumpy(rng, 0.1), *beads(rng)],
    "walls": lambda rng: [lumpy(rng, 0.1), Box(min=(-9, -0.9, -9), max=(9, 9, 0.8))],
}


def check(geometry, rng, scale=1.0, place=0.0):
    """Gives the share of rays that have a clearance."""
    starts = rng.normal(size=(20_000, 3)) * 0.6
    hits = cast(geometry, place + scale * starts, unit(rng.normal(size=starts.shape)))
    directions = unit(rng.normal(size=starts.shape))
    side = np.sign(np.sum(directions * hits.geometric_normal, axis=1, keepdims=True))
    following, sure = leave(geometry, hits, directions, side), clearances(geometry, hits, directions)
    assert following.hit.sum() > 3000
    assert (sure <= following.distance + 2 * hits.ray_offset)[following.hit].all()
    return (sure[hits.hit] > 0).mean()


@pytest.mark.parametrize(("scale", "place"), [(1, 0), (1e-4, 0), (1e4, 0), (1, 30)])
@pytest.mark.parametrize("name", SCENES)
def test_no_ray_meets_anything_within_its_clearance(name, scale, place):
    rng = np.random.default_rng(0)
    shapes = [
        replace(shape, scale=tuple(np.multiply(shape.scales, scale)), translate=(place,) * 3)
        for shape in SCENES[name](rng)
    ]
    assert check(build(shapes), rng, scale, place) > (0.5 if name == "smooth" else 0)


def test_clearances_are_measured_again_after_a_move():
    rng = np.random.default_rng(0)
    still, mover = [lumpy(rng, 0.02), *beads(rng) * 20], lumpy(rng, 0.1, 0.95, translate=(9, 0, 0))
    geometry = build([mover, *still], 1, [0])
    before = check(geometry, rng)
    assert geometry.move([replace(mover, translate=(0, 0, 0)), *still])
    assert check(geometry, rng) < before


def test_under_a_ceiling_the_clearance_is_its_height():
    grid = np.arange(21 * 21).reshape(21, 21)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    vertices = np.stack([grid % 21, 0 * grid, grid // 21], -1).reshape(-1, 3).astype(float)
    geometry = build([Mesh(vertices=vertices, faces=faces, translate=(0, y, 0)) for y in (0, 0.4)])
    origins = np.random.default_rng(0).uniform((3, 0.2, 3), (17, 0.2, 17), (WIDTH * 8, 3))
    hits, up = cast(geometry, origins, [0, -1, 0]), np.tile([0, 1.0, 0], (len(origins), 1))
    above, below = (clearances(geometry, hits, up * sign) for sign in (1, -1))
    assert ((above > 0.85 * 0.4) & (above <= 0.4)).all()
    assert (below > 1).all()


VSL = """
material Displaced : Glass { ray setup { Traced Ray:Origin += Traced Ray:Direction * 0.1 } }
material Bent : Glass { ray setup { Traced Ray:Direction += Surface:Position * 0.7 } }
material Holed : Glass {
    surface properties { default(); Surface:Opacity = saturate(0.5 + 4 * Surface:Position.x) }
}
material Peeking : Glass {
    surface finishing {
        if (trace(Surface:Position * 0.95, -Surface:Normal, 0.2))
            Surface:Illumination += 0.2 * Traced Ray:Illumination
    }
}
"""
MATERIALS = {
    "mixed": {"use": "Mix", "a": "Glass", "b": "RoughMetal"},
    "milk": {"use": "Glass", "absorption": [0.1, 0.5, 2]},
    "fog": {"use": "Cloud", "radius": 9, "density": 1},
}


def glass_scene(material, inner="PathDiffuse", **settings):
    """A glass shell, with things that nearly touch it on either side."""
    rng = np.random.default_rng(1)
    bead = Sphere(radius=0.1, scale=(1, 2, 1), material="Glass")
    objects = [
        lumpy(rng, 0.3, material=material, smooth=True),
        lumpy(rng, 0.1, 0.85, material=inner),
        Instances(object=bead, transforms=unit(rng.normal(size=(30, 3)))),
        {"shape": "plane", "point": [0, -0.95, 0], "material": "Matte"},
    ]
    return scene_of(
        objects,
        VSL,
        (0, 1, 4),
        materials=MATERIALS,
        lights=[{"type": "point", "position": [1, 4, 2], "color": 20}],
        environment={"color": 0.5},
        render={"size": [40, 30], "samples": 4, "depth": 6, **settings},
    )


def has_clearance(scene):
    return bool(Renderer(scene).world.fields["needs"] & Need.CLEARANCE)


@pytest.mark.parametrize(
    ("material", "inner"),
    [
        *((name, "Mirror") for name in ("milk", "Displaced", "Bent", "Holed", "Peeking", "mixed")),
        (["Glass", "OneBranch"], "Water"),
        ("FrostedGlass", "PathDiffuse"),
        ("Glass", "fog"),
    ],
)
def test_pictures_are_the_same_with_it(monkeypatch, material, inner):
    scene = glass_scene(material, inner)
    assert not has_clearance(scene)
    without = render(scene)
    for limit in ("_SAMPLES_FOR_CLEARANCE", "_FINE_MESH"):
        monkeypatch.setattr(features, limit, 0)
    assert has_clearance(scene)
    result = render(scene)
    assert result.rays == without.rays and result.rays["refraction"] > 1000
    assert np.array_equal(result.image, without.image)


def test_a_telephoto_picture_is_the_same_with_it(monkeypatch):
    vertices, faces = globe(40)
    ball = Mesh(vertices=vertices, faces=faces, material="Glass")
    scene = scene_of([ball], position=(0, 900, 4000), fov=0.03, render={"size": [64, 64], "depth": 5})
    without = render(scene)
    monkeypatch.setattr(features, "_SAMPLES_FOR_CLEARANCE", 0)
    assert has_clearance(scene) and render(scene).rays == without.rays


@pytest.mark.parametrize(
    ("rings", "material", "settings", "is_measured"),
    [
        (40, "Glass", {}, True),
        (12, "Glass", {}, False),
        (40, "Mirror", {}, False),
        (40, "Glass", {"samples": 16}, False),
        (40, "Glass", {"shutter": 0.5}, False),
        (40, "Glass", {"region": [0, 0, 20, 20]}, False),
    ],
)
def test_it_is_measured_only_for_fine_glass_meshes_with_many_rays(rings, material, settings, is_measured):
    vertices, faces = globe(rings)
    ball = Mesh(vertices=vertices, faces=faces, material=material)
    scene = scene_of([ball], render={"size": [100, 100], "samples": 256, **settings})
    assert has_clearance(scene) == is_measured
