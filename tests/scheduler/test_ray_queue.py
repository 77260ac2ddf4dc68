"""Rays that wait in the queue must give the very pixels that recursion gives."""

import numpy as np
import pytest

from pipeline import render
from pipeline.rendering.film import FilmRecord
from pipeline.rendering.renderer import Renderer
from pipeline.scheduler.world import Mode
from tests.support import scene_of

VSL = """
channel float Ray:Bounces

material Counting : PathDiffuse {
    surface properties {
        default()
        float seen = Ray:Bounces / 3 + Camera:Pixel.x / 7 + Camera:Lens.x + Surface:Footprint
        Surface:Color *= 1 - 0.1 * fract(seen)
    }
    ray setup { Ray:Bounces += 1 }
}
material Varnished : PathDiffuse {
    surface properties { default(); Surface:Color *= 0.6; Surface:Reflection = 0.3 }
}
material Tinted : PathDiffuse {
    surface finishing { Surface:Illumination *= (1, 0.5, 0.5) }
}
material Veil : PathDiffuse {
    surface properties { default(); Surface:Opacity = Surface:Position.y > 0 ? 0.6 : 1 }
}
material Shifted {
    camera { default(); Ray:Origin += Camera:Right * Camera:Pixel.y * 0.01 }
}
"""
MATERIALS = {
    "lamp": {"use": "Emitter", "color": 9},
    "amber": {"use": "Glass", "absorption": [0.1, 0.5, 2]},
    "both": {"use": "Mix", "a": "Glass", "b": "Veil"},
    "cloud": {"use": "Cloud", "radius": 9, "density": 1},
    "white": {"use": "PathDiffuse", "color": 1},
}
NAMES = ["Counting", "Varnished", "Tinted", "Veil", "Glass", "FrostedGlass", "RoughMetal", *MATERIALS]


def scene(seed, **settings):
    rng = np.random.default_rng(seed)
    balls = [
        {"shape": "sphere", "center": rng.uniform(-1.5, 1.5, 3).tolist(), "radius": 0.7, "material": name}
        for name in NAMES * 2
    ]
    return {
        "vsl": VSL,
        "materials": MATERIALS,
        "objects": [*balls, {"shape": "plane", "point": [0, -2, 0], "material": "Counting"}],
        "lights": [{"type": "area", "corner": [0, 4, 0], "u": [1, 0, 0], "v": [0, 0, 1], "color": 20}],
        "environment": {"color": 0.5},
        "camera": {"position": [0, 1, 6], "look_at": [0, 0, 0], "aperture": 0.1, "material": "Shifted"},
        "render": {"size": [37, 21], "seed": seed, **settings},
    }


def by_recursion(monkeypatch, scene):
    make = FilmRecord.__init__

    def without_queue(film, *arguments):
        make(film, *arguments)
        assert film.fields["rays_may_wait"]
        film.fields["rays_may_wait"] = 0

    with monkeypatch.context() as patch:
        patch.setattr(FilmRecord, "__init__", without_queue)
        return render(scene)


@pytest.mark.parametrize(
    "settings", [{"samples": 1}, {"samples": 6, "depth": 4}, {"samples": 48, "refraction_depth": 3}]
)
@pytest.mark.parametrize("seed", range(2))
def test_a_jumble_of_materials(monkeypatch, seed, settings):
    queued, recursed = render(scene(seed, **settings)), by_recursion(monkeypatch, scene(seed, **settings))
    assert queued.rays["scatter"] > queued.rays["camera"] / 2
    assert queued.rays == recursed.rays
    assert np.array_equal(queued.image, recursed.image)


def test_paths_too_long_for_the_queue_go_on_by_recursion(monkeypatch):
    room = scene(0, samples=2)
    room["objects"] = [*room["objects"][: len(NAMES)], {"shape": "sphere", "radius": 30, "material": "white"}]
    queued = render(room)
    assert queued.rays["scatter"] > 30 * queued.rays["camera"]
    assert np.array_equal(queued.image, by_recursion(monkeypatch, room).image)


WHITTED_VSL = """
material Dimming { ray termination { Surface:Illumination *= 0.5 } }
material Silvered : Dimming {
    surface properties { Surface:Color = 0; Surface:Reflection = 0.85; Surface:Transparency = 0.1 }
}
material Reddening { secondary ray { Surface:Illumination += Traced Ray:Illumination.x * Traced Ray:Weight } }
material Squaring { surface finishing { Surface:Illumination *= Surface:Illumination } }
material Peeking {
    surface finishing {
        if (trace(Surface:Position, Surface:Normal, 0.2)) Surface:Illumination = sqrt(Traced Ray:Illumination)
    }
}
material Steering { ray setup { Traced Ray:Weight *= 1 - 0.3 * saturate(Surface:Illumination) } }
"""
CLEAR = [
    "Glass",
    "amber",
    "Water",
    "Silvered",
    *(["Glass", name] for name in ("Dimming", "Reddening", "Squaring")),
]


def glass_scene(materials, **settings):
    places = np.random.default_rng(0).uniform(-1.5, 1.5, (2 * len(materials), 3)).tolist()
    balls = [
        {"shape": "sphere", "center": place, "radius": 0.7, "material": material}
        for place, material in zip(places, materials * 2, strict=True)
    ]
    return scene(0, **settings) | {
        "vsl": WHITTED_VSL,
        "materials": {"amber": MATERIALS["amber"]},
        "objects": [*balls, {"shape": "plane", "point": [0, -2, 0], "material": "Matte"}],
        "lights": [{"type": "point", "position": [0, 4, 2], "color": 20}],
        "camera": {"position": [0, 1, 6], "look_at": [0, 0, 0]},
    }


@pytest.mark.parametrize("extra", ["Matte", "Peeking", ["Glass", "Steering"]])
@pytest.mark.parametrize(
    "settings",
    [
        {"samples": 1},
        {"samples": 16, "refraction_depth": 5},
        {"samples": 8, "threshold": 0.08},
        {"samples": 1, "depth": 9, "threshold": 0},
    ],
)
def test_both_rays_of_glass_among_shaders_that_look_at_their_light(monkeypatch, extra, settings):
    glass = glass_scene([*CLEAR, extra], **settings)
    queued, recursed = render(glass), by_recursion(monkeypatch, glass)
    assert queued.rays["refraction"] > queued.rays["camera"] / 2
    assert queued.rays == recursed.rays
    assert np.array_equal(queued.image, recursed.image)


def test_ray_trees_too_large_for_the_queue_go_on_by_recursion(monkeypatch):
    glass = glass_scene(["Glass", "amber"] * 6, samples=1, depth=18, threshold=0)
    queued = render(glass)
    assert queued.rays["refraction"] > 40 * queued.rays["camera"]
    assert np.array_equal(queued.image, by_recursion(monkeypatch, glass).image)


def test_the_light_as_a_channel_is_the_whole_light():
    result = render(scene(0, samples=4), channels=["Surface:Illumination"])
    np.testing.assert_allclose(result.channels["Surface:Illumination"], result.image, rtol=1e-5)


def test_a_ray_whose_hit_may_be_left_unlit(monkeypatch):
    vsl = """
    material Thrifty : Mirror {
        surface properties {
            default()
            Surface:Color = 0.1 * surface_cache(Surface:Position, Surface:Normal)
        }
        ray setup { Traced Ray:HitLighting = 1 }
    }
    """
    room = scene(0, samples=1) | {"vsl": vsl, "materials": {}, "camera": {"position": [0, 1, 4]}}
    room["objects"] = [
        {"shape": "sphere", "material": "Thrifty"},
        {"shape": "plane", "point": [0, -1, 0], "material": "Matte"},
    ]
    assert np.array_equal(render(room).image, by_recursion(monkeypatch, room).image)


@pytest.mark.parametrize("samples", [1, 4])
def test_many_small_mirrors(monkeypatch, samples):
    places = np.random.default_rng(0).uniform(-1.5, 1.5, (400, 3)).tolist()
    materials = ["Mirror", "Matte", ["Mirror", "Squaring"], ["Mirror", "Dimming"]] * 100
    beads = glass_scene([], samples=samples, depth=5) | {
        "objects": [
            {"shape": "sphere", "center": place, "radius": 0.15, "material": material}
            for place, material in zip(places, materials, strict=True)
        ]
    }
    assert Renderer(scene_of(**beads)).mode == Mode(mirrors=True)
    queued, recursed = render(beads), by_recursion(monkeypatch, beads)
    assert queued.rays == recursed.rays and queued.rays["reflection"] > queued.rays["camera_hits"] / 2
    assert np.array_equal(queued.image, recursed.image)
