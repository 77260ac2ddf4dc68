"""Light sampling, BSDF sampling and MIS all give the closed form, for every kind of light."""

import math

import numpy as np
import pytest

from pipeline import render
from pipeline.rendering.film import Window
from pipeline.rendering.renderer import Renderer
from tests.materials.helpers import box, floor, globe, picture, sun, use
from tests.scheduler.lit_floor import grid, lit, panel, sheet, square, under_disc, under_square
from tests.support import ball, scene_of

VSL = """
material Quarters { surface properties {
    Surface:Color = 0
    Surface:Emission = (Surface:Position.x > 0 ? 2 : 0, Surface:Position.x > 0 && Surface:Position.z > 0 ? 4 : 0, 1)
} }
material Cap { background { Surface:Illumination = 0.1 + 9 * pow(max(Ray:Direction.y, 0), 16) } }
"""  # noqa: E501
UP = (0, 2, 0)
MESH = grid(72)
DRILL = {"shape": "cylinder", "base": (0, 0, 0), "top": (0, 4, 0), "radius": 0.5}
# Each is centred above the origin, with its form factor.
EMITTERS = {
    "near square": ([sheet(None, 1, 0.2)], under_square(1, 0.2)),
    "far square": ([sheet(None, 1, 6)], under_square(1, 6)),
    "box": ([box(None, (-1, 2, -1), (1, 3, 1))], under_square(1, 2)),
    "mirrored box": ([box(None, (-1, 2, -1), (1, 3, 1), scale=(-1, 1, 1))], under_square(1, 2)),
    "room": ([box(None, (-1, -1, -1), (1, 3, 1))], 1),
    "instances": (
        [MESH | {"translate": (x, 2, 0), "scale": (0.5, 1, x * 2)} for x in (-0.5, 0.5)],
        under_square(1, 2),
    ),
    "sphere": ([ball(None, UP)], 1 / 4),
    "dome": ([ball(None, UP, 5)], 1),
    "disc": ([{"shape": "disc", "center": UP}], under_disc(1, 2)),
    "cone": ([{"shape": "cone", "base": UP, "top": (0, 1, 0)}], under_disc(1, 2)),
    "tube": (
        [{"shape": "cylinder", "base": (0, 1, 0), "top": (0, 3, 0), "capped": False}],
        under_disc(1, 1) - under_disc(1, 3),
    ),
    "ellipsoid": (
        [ball(None) | {"scale": (1.5, 0.5, 1.5), "translate": UP}],
        under_disc(1.5, math.sqrt(3.75)),
    ),
    "csg": (
        [{"shape": "csg", "operation": "difference", "parts": [{"shape": "sphere", "center": UP}, DRILL]}],
        1 / 4 - under_disc(0.5, 2 + math.sqrt(0.75)),
    ),
    "plane": ([floor(None, 2)], 1),
}


def by_each_strategy(objects, **tables):
    """Light sampling alone, as at the last hit; the BSDF's alone; both; and a surface with no BSDF."""
    hidden = [each | {"light": False} for each in objects]
    tables["samples"] = 16384
    return {
        "light": lit("bsdf", objects, render={"depth": 1}, **tables),
        "bsdf": lit("bsdf", hidden, **tables),
        "mis": lit("bsdf", objects, **tables),
        "matte": lit("matte", objects, **tables),
    }


@pytest.mark.parametrize("material", ["Emitter", "Quarters"])
@pytest.mark.parametrize("name", EMITTERS)
def test_an_emitter_gives_its_form_factor(name, material):
    objects, expected = EMITTERS[name]
    for strategy, light in by_each_strategy(
        [each | {"material": material} for each in objects], vsl=VSL
    ).items():
        assert light == pytest.approx(expected, rel=0.03 if name == "far square" else 0.015), strategy


@pytest.mark.parametrize("name", ["near square", "sphere", "ellipsoid", "box"])
def test_the_far_side_of_a_half_opaque_emitter_shines_through(name):
    objects, form_factor = EMITTERS[name]
    veiled = [each | {"material": "veil"} for each in objects]
    veil = use("Principled", color=0, ior=1, emission=1, opacity=0.5)
    for strategy, light in by_each_strategy(veiled, materials={"veil": veil}).items():
        share = 0.5 if name == "near square" else 0.75
        assert light == pytest.approx(share * form_factor, rel=0.03), strategy


def test_a_room_that_glows_and_scatters_is_a_geometric_series():
    walls = {"m": use("Principled", color=0.5, ior=1, emission=1)}
    for room in (ball("m", radius=9), ball("m") | {"scale": (7, 8, 9)}, globe("m", scale=9)):
        assert picture([room], 8, materials=walls, render={"samples": 128}).mean() == pytest.approx(
            2, rel=0.01
        )


def test_a_closed_mesh_lights_what_is_inside_it_and_outside():
    mesh = globe("Emitter", smooth=False)
    assert lit("bsdf", [mesh]) == pytest.approx(1, rel=0.01)
    lights = by_each_strategy([mesh | {"translate": UP}])
    assert np.array(list(lights.values())) == pytest.approx(lights["bsdf"][0], rel=0.015)


@pytest.mark.parametrize("material", ["bsdf", "matte"])
@pytest.mark.parametrize("depth", [1, 8])
@pytest.mark.parametrize("height", [0.02, 1, 50])
def test_an_area_light_gives_its_form_factor_near_and_far(material, depth, height):
    light = lit(material, lights=[panel(1, height)], samples=1024, render={"depth": depth})
    assert light == pytest.approx(under_square(1, height), rel=0.005)


@pytest.mark.parametrize("material", ["bsdf", "matte"])
def test_a_size_keeps_a_lights_power_and_softens_its_shadow(material):
    lamp = {"type": "point", "position": UP, "color": 4, "radius": 1}
    half = sheet("black", 5, 0.5, translate=(5, 0, 0))
    for light in (lamp, lamp | {"type": "spot", "look_at": (0, 0, 0), "angle": 80}, sun() | {"angle": 40}):
        assert lit(material, lights=[light]) == pytest.approx(1, rel=0.005)
        shaded = lit(material, [half], lights=[light], materials={"black": use("Matte", color=0)})
        assert shaded == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize(
    "entry", [use("RoughMetal", roughness=0.4), use("Principled", coat=1, roughness=0.2)]
)
def test_a_glossy_surface_sees_an_area_light_as_it_sees_an_emitter(entry):
    tables = {"materials": {"m": entry}, "angle": 30, "samples": 16384}
    expected = lit("m", [sheet("Emitter", 1, 1, light=False)], **tables)
    assert lit("m", [sheet("Emitter", 1, 1)], **tables) == pytest.approx(expected, rel=0.015)
    assert lit("m", lights=[panel(1, 1)], **tables) == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("material", ["bsdf", "matte"])
def test_the_light_tree_adds_up_to_all_of_its_lights(material):
    random = np.random.default_rng(1)
    places, colors = random.uniform((-4, -1, -4), (4, 3, 4), (60, 3)), random.uniform(0, 3, (60, 3))
    lights = [
        {"type": "point", "position": place, "color": color}
        for place, color in zip(places.tolist(), colors.tolist(), strict=True)
    ]
    expected = places[:, 1].clip(0) / np.linalg.norm(places, axis=1) ** 3 @ colors
    tiles = [panel(0.2, 1) | {"corner": (x * 0.4 - 1, 1, z * 0.4 - 1)} for x in range(5) for z in range(5)]
    away = {"type": "spot", "position": UP, "direction": (0, 1, 0), "color": 100}
    light = lit(material, lights=[*lights, *tiles, away, sun()], samples=16384)
    assert light == pytest.approx(expected + under_square(1, 1) + 1, rel=0.01)


def test_a_mirror_shows_one_of_many_area_lights():
    tiles = [panel(0.2, 1, color=x + 30) | {"corner": (x * 0.4 - 0.2, 1, -0.2)} for x in range(-10, 10)]
    mirror = {"m": use("RoughMetal", color=1, roughness=0)}
    assert lit("m", lights=tiles, angle=math.degrees(math.atan(0.8)), materials=mirror) == pytest.approx(56)


def test_a_shaded_sky_gives_its_integral_by_each_strategy():
    sky, expected = {"material": "Cap"}, 0.1 + 9 * 2 / 18
    for material, light, depth in (
        ("bsdf", None, 1),
        ("bsdf", None, 8),
        ("bsdf", False, 8),
        ("matte", True, 8),
    ):
        environment = sky if light is None else sky | {"light": light}
        found = lit(material, vsl=VSL, environment=environment, render={"depth": depth})
        assert found == pytest.approx(expected, rel=0.01)


def test_pixels_do_not_depend_on_threads_or_tiles():
    materials = {
        "paint": use("Principled", coat=1, transmission=0.5, opacity=0.7),
        "wax": use("Principled", subsurface=1),
        "fog": use("LitFog", density=0.5),
    }
    objects = [
        floor("PathDiffuse", -1),
        *(ball(name, (x, 0, 0), 0.7) for x, name in zip((-1, 0, 1), materials, strict=True)),
        {"shape": "rectangle", **square(1, 2), "material": "Quarters"},
    ]
    tables = {"lights": [panel(1, 1.5)], "environment": {"material": "Cap"}, "materials": materials}
    scene = scene_of(objects, VSL, render={"size": [48, 40], "samples": 3}, **tables)
    image = render(scene, threads=1).image
    assert np.isfinite(image).all()
    assert np.array_equal(render(scene, threads=3).image, image)
    assert np.array_equal(Renderer(scene).render_window(Window(7, 13, 42, 30)).picture, image[13:30, 7:42])


@pytest.mark.parametrize("light", [panel(0.5, 2.999), {"type": "point", "position": (0, 2.999, 0)}])
def test_a_ceiling_just_behind_a_light_casts_no_shadow_on_a_smooth_mesh(light):
    tables = {"lights": [light], "camera": {"position": (0, 2.5, 2), "look_at": (0, 0.5, 0)}}
    bare, roofed = (picture([globe("Matte"), *roof], **tables) for roof in ([], [floor("Matte", 3)]))
    assert bare[8:16, 8:16].min() > 0
    assert (roofed[8:16, 8:16] == bare[8:16, 8:16]).all()


SKY_VSL = """
void paint(out color value) { value = 0.5 }
material Painted : Mirror { surface properties { default(); paint(Surface:Color) } }
material Patchy : Mirror {
    surface properties { Surface:Reflection = 0.1; if (Surface:Position.x > 5) Surface:Color = 0 }
}
material Glossy { surface properties { Surface:Color = 0; Surface:Specular = 1 } }
material OwnLight {
    surface properties { Surface:Color = 0 }
    surface illumination { Surface:Illumination += Light:Illumination }
}
"""


@pytest.mark.parametrize(
    ("material", "takes_light"),
    [
        *((name, False) for name in ("Glass", "Mirror", ["Glass", "OneBranch"])),
        *((name, True) for name in ("Painted", "Patchy", "Glossy", "OwnLight", ["Mirror", "Matte"])),
    ],
)
def test_the_sky_is_sampled_only_if_a_surface_can_take_its_light(material, takes_light):
    def lit_by(light):
        sky = {"color": 1, "light": light}
        return scene_of([ball(material)], SKY_VSL, environment=sky, render={"samples": 64})

    assert Renderer(lit_by(True)).mode.sampling == takes_light
    assert (render(lit_by(True)).image > render(lit_by(False)).image).all() == takes_light
