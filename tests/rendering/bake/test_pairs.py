"""Baking together with BSDFs, mixes, emitters, image skies and camera shaders."""

import numpy as np
import pytest

from pipeline import render, write_image
from tests.rendering.bake.test_caustics import POINT, SUN, transmitted
from tests.rendering.bake.test_lookups import FLOOR, QUICK, SKIES, glowing
from tests.support import ball, center, scene_of

SHOWN = """material Cached { surface properties {
    Surface:Color = 0
    if (Ray:Kind == CAMERA) Surface:Illumination = surface_cache((0.5, 0, 0), (0, 1, 0))
} }
material Below { surface properties {
    Surface:Color = 0
    if (Ray:Kind == CAMERA) Surface:Illumination = irradiance((0.5, 1, 0), (0, -1, 0))
} }
material Bounced {
    surface properties { Surface:Color = 1 }
    surface finishing { Surface:Illumination += irradiance(Surface:Position, Surface:Normal) }
}
material Veil { surface properties { Surface:Color = 0; Surface:Transparency = 0.5 } }
material Elsewhere { camera { Ray:Origin += (100, 0, 0) } }"""
MATERIALS = {
    "paint": {"use": "Principled", "color": 0.6, "roughness": 0.3},
    "path": {"use": "PathDiffuse", "color": 0.6},
    "shiny": {"use": "Plastic", "color": 0.6},
    "white": {"use": "Matte", "color": 1},
    "half metal": {"use": "Principled", "color": 0.6, "metallic": 0.5},
    "mixed": {"use": "Mix", "a": "paint", "b": "shiny", "amount": 0.5},
    "matte and path": {"use": "Mix", "a": "path", "b": "white", "amount": 0.25},
    "lamp": glowing(10_000),
}
BOX = {"min": [-1, -1, -1], "max": [1, 2, 1]}


def shown(show, floor, *objects, **tables):
    """What a speck in front of the camera looks up."""
    objects = [FLOOR | {"material": floor}, ball(show, (0, 1, 4), 0.001), *objects]
    view = {"position": (0, 1, 5), "look_at": (0, 1, 0)}
    return center(scene_of(objects, SHOWN, materials=MATERIALS, bake=QUICK | BOX, **view, **tables))


def sky_of(pixels, folder):
    write_image(folder / "sky.exr", pixels)
    return {"image": str(folder / "sky.exr")}


def sunny_sky():
    """Its irradiance on a floor is that of an even sky of 1, and all of it comes from one texel."""
    pixels, edges = np.zeros((64, 128, 3), np.float32), np.arange(65) * np.pi / 64
    pixels[16, 40] = 128 / np.diff(np.sin(edges) ** 2)[16]
    return pixels


@pytest.mark.parametrize(("floor", "albedo"), [("paint", 0.6), ("half metal", 0.3), ("mixed", 0.6)])
def test_the_cache_holds_the_diffuse_light_of_any_material_once(floor, albedo, tmp_path):
    lamp = ball("lamp", (3, 100, 0), 1)
    light = shown(
        "Cached", floor, lamp, lights=[SUN], environment=sky_of(np.ones((4, 8, 3), np.float32), tmp_path)
    )
    np.testing.assert_allclose(light, albedo * 3, rtol=0.03)


@pytest.mark.parametrize(("floor", "albedo"), [("path", 0.6), ("white", 1), ("matte and path", 0.7)])
def test_a_floor_passes_on_the_light_of_a_sun_in_an_image(floor, albedo, tmp_path):
    np.testing.assert_allclose(
        shown("Below", floor, environment=sky_of(sunny_sky(), tmp_path)), albedo, rtol=0.04
    )


@pytest.mark.parametrize(("sheet", "passed"), [("Veil", 0.5), ("Mirror", 0)])
def test_the_sky_reaches_the_cache_through_a_window_and_not_through_a_mirror(sheet, passed):
    roof = {"shape": "plane", "point": [0, 1.5, 0], "material": sheet}
    np.testing.assert_allclose(
        shown("Cached", "path", roof, environment={"color": 1}), 0.6 * passed, atol=0.02
    )


def test_a_tiny_emitter_lights_a_floor_evenly_and_in_full():
    objects = [FLOOR | {"material": "Lit"}, ball("lamp", (0, 100, 0), 1)]
    tables = {"materials": {"lamp": glowing(10_000)}, "bake": QUICK | BOX, "render": {"size": [8, 8]}}
    np.testing.assert_allclose(render(scene_of(objects, SKIES, (0, 3, 0.1), **tables)).image, 1, rtol=0.02)


@pytest.mark.parametrize("radius", [1, 6, 9, 90])
def test_an_emitter_counts_once_whether_hits_or_probes_sample_it(radius):
    objects = [
        FLOOR | {"material": "Bounced"},
        ball("lamp", (0, 100, 0), radius),
        ball("black", (5, -1, 0), 0.1),
    ]
    tables = {
        "materials": {"lamp": glowing((100 / radius) ** 2), "black": glowing(0)},
        "bake": QUICK | BOX,
        "render": {"samples": 16},
    }
    np.testing.assert_allclose(center(scene_of(objects, SHOWN, (0, 0.1, 1), fov=0.1, **tables)), 1, rtol=0.03)


@pytest.mark.parametrize(("place", "expected"), [(0, 0), (0.04, 1)])
def test_a_small_emitter_casts_a_shadow_that_is_finer_than_the_grid(place, expected):
    objects = [FLOOR | {"material": "Bounced"}, ball("lamp", (0, 100, 0), 1), ball("lamp", (0, 0.5, 0), 0.02)]
    objects[2]["material"], view = "black", ((place, 0.1, 1), (place, 0, 0))
    tables = {"materials": {"lamp": glowing(10_000), "black": glowing(0)}, "bake": QUICK | BOX}
    np.testing.assert_allclose(center(scene_of(objects, SHOWN, *view, **tables)), expected, atol=0.01)


def test_the_region_is_what_a_camera_shader_sees():
    objects = [FLOOR | {"material": "Lit"}, ball("black", (100, 1, 0)), ball("black", (0, 1, 0))]
    tables = {"environment": {"color": 1}, "materials": {"black": glowing(0)}, "render": {"size": [40, 30]}}
    scene = scene_of(
        objects, SKIES + SHOWN, (0, 3, 6), (0, 0.5, 0), 45, bake={"irradiance_probes": 6000}, **tables
    )
    scene.camera.material = "Elsewhere"
    result = render(scene, channels=["Surface:Position", "Surface:ObjectId"])
    distances = np.linalg.norm(result.channels["Surface:Position"] - [100, 1, 0], axis=-1)
    near = (result.channels["Surface:ObjectId"] == 1) & (distances < 2)
    assert abs(result.image[near, 0] - (1 - distances[near] ** -3)).mean() < 0.08


@pytest.mark.parametrize(
    ("floor", "albedo", "glass", "share"),
    [("path", 0.6, "clear", 1), ("matte and path", 0.7, "half clear", 0.5)],
)
def test_caustics_cross_a_mix_and_land_on_a_bsdf_under_a_camera_shader(floor, albedo, glass, share):
    pane = {"shape": "box", "min": [98, 3, -2], "max": [102, 3.01, 2], "material": glass}
    materials = MATERIALS | {"clear": {"use": "Principled", "color": 1, "transmission": 1, "roughness": 0}}
    materials |= {
        "black": glowing(0),
        "half clear": {"use": "Mix", "a": "Glass", "b": "black", "amount": 0.5},
    }
    tables = {"render": {"caustics": True, "size": [8, 8], "depth": 3}, "materials": materials}
    lamp = POINT | {"position": [100, 4, 0]}
    scene = scene_of([FLOOR | {"material": floor}, pane], SHOWN, (0, 1, 0), fov=20, lights=[lamp], **tables)
    scene.camera.material = "Elsewhere"
    np.testing.assert_allclose(render(scene).image.mean(), albedo * share**2 * transmitted(1), rtol=0.04)
