"""Which lights reach which materials, and the rules by which no light is counted twice or lost."""

import math

import numpy as np
import pytest

from pipeline import render
from tests.materials.helpers import WHITE_SKY, box, floor, fresnel, picture, seen, sun, use
from tests.scheduler.lit_floor import lit, panel, sheet, under_square
from tests.support import ball, scene_of, wall

VSL = """
import "lobes.vsl"
channel float Surface:Height
material Even { background { Surface:Illumination = 1 } }
material Glows { surface properties { Surface:Color = 0; Surface:Illumination = 1 } }
material Gathers {
    param bool only_right = false
    surface properties { Surface:Color = 0.5 }
    surface finishing {
        if (only_right && Surface:Position.x < -1) return
        trace(Surface:Position, cosine_direction(Surface:Normal), 0.5)
        Surface:Illumination += 0.5 * Traced Ray:Illumination
    }
}
material Coat { surface finishing {
    trace(Surface:Position, reflect(Ray:Direction, Surface:Normal), 0.25)
    Surface:Illumination = mix(Surface:Illumination, Traced Ray:Illumination, 0.25)
} }
material Shiny { surface properties {
    Surface:Color = 0.5; Surface:Specular = 1; Surface:Shininess = 2; Surface:Reflection = 0.25
} }
material Flat { surface illumination { Surface:Illumination += Light:Illumination * 0.5 } }
material Direct { surface scattering { add_diffuse(Surface:Normal, 0.5, 1) } }
material Steered {
    ray setup { if (Traced Ray:Kind == SCATTER) Traced Ray:Direction = (0, 1, 0) }
    secondary ray { Surface:Illumination = Traced Ray:Height }
}
material High { surface properties { Surface:Height = Surface:Position.y } }
"""
SQUARE = under_square(1, 1)


@pytest.fixture(scope="module")
def skies(tmp_path_factory):
    """Images: one that is white, and one with a sun 45 degrees up; and the light of that on a floor."""
    folder, image = tmp_path_factory.mktemp("skies"), np.ones((64, 128, 3), np.float32)
    np.save(folder / "white.npy", image)
    image *= 0.1
    image[15:17, 31:33] += 1000
    np.save(folder / "sunny.npy", image)
    sunlight = 1000 * 4 * (math.pi / 64) ** 2 * 0.5 / math.pi
    return str(folder / "white.npy"), str(folder / "sunny.npy"), 0.1 + sunlight


@pytest.mark.parametrize(("material", "takes_plain_sky"), [("bsdf", 1), ("matte", 0), ("Gathers", 1)])
def test_each_kind_of_light_reaches_each_kind_of_material_once(skies, material, takes_plain_sky):
    def light(objects=(), **tables):
        return lit(material, objects, vsl=VSL, **tables)

    assert light(environment={"image": skies[0]}) == pytest.approx(1, rel=0.005)
    assert light([sheet("Emitter", 1, 1)]) == pytest.approx(SQUARE, rel=0.01)
    for sky in (WHITE_SKY, {"material": "Even"}):
        assert light(environment=sky) == pytest.approx(takes_plain_sky, abs=0.005)
        assert light(environment=sky | {"light": True}) == pytest.approx(1, rel=0.005)
    assert light(lights=[panel(1, 1), sun()]) == pytest.approx(SQUARE + 1, rel=0.005)
    # These are not sampled, so only rays find them.
    assert light([sheet("Glows", 1, 1)]) == pytest.approx(SQUARE * takes_plain_sky, rel=0.01)
    assert light([sheet("Emitter", 1, 1, light=False)]) == pytest.approx(SQUARE * takes_plain_sky, rel=0.01)
    assert light(environment={"image": skies[0], "light": False}) == pytest.approx(takes_plain_sky, abs=0.005)


@pytest.mark.parametrize("material", ["bsdf", "matte"])
@pytest.mark.parametrize("rotation", [0, 100])
def test_the_sun_of_an_image_is_found_in_few_samples_and_casts_a_shadow(skies, material, rotation):
    tables = {"environment": {"image": skies[1], "rotation": rotation}, "samples": 256}
    assert lit(material, **tables) == pytest.approx(skies[2], rel=0.02)
    roof = {"shape": "disc", "center": (0, 1, 0), "radius": 2, "material": "black"}
    assert lit(material, [roof], materials={"black": use("Matte", color=0)}, **tables) == pytest.approx(
        0.02, abs=0.005
    )


def test_an_imported_model_is_lit_by_a_sky_image(skies, tmp_path):
    (tmp_path / "m.mtl").write_text("newmtl white\nKd 1 1 1\n")
    (tmp_path / "m.obj").write_text("mtllib m.mtl\nusemtl white\nv -1 -1 0\nv 1 -1 0\nv 0 1 0\nf 1 2 3\n")
    model = {"shape": "mesh", "file": str(tmp_path / "m.obj")}
    light = seen([model], fov=1, environment={"image": skies[0]}, render={"samples": 1024})
    assert light == pytest.approx(1, rel=0.02)


def test_gathering_is_decided_for_each_hit():
    tables = {"vsl": VSL, "materials": {"m": use("Gathers", only_right=True)}, "render": {"samples": 256}}
    image = picture([wall(0, "m"), wall(9, "Emitter")], size=4, **tables)
    assert image == pytest.approx(0.5, rel=0.03)


def test_in_a_list_the_bsdf_wins_and_a_traced_coat_still_sees_emitters():
    light = lit(["bsdf", "Coat"], [sheet("Emitter", 1, 1)], vsl=VSL, angle=10)
    assert light == pytest.approx(0.75 * SQUARE + 0.25 / 0.5, rel=0.01)


def test_a_principled_coat_shows_an_area_light():
    paint = {"m": use("Principled", color=0, ior=1, coat=1)}
    for tables in ({"lights": [panel(1, 1)]}, {"objects": [sheet("Emitter", 1, 1)]}):
        assert lit("m", materials=paint, angle=1, **tables) * 0.5 == pytest.approx(0.04, rel=0.01)


def test_a_surface_that_reflects_takes_no_highlight_from_what_its_ray_shows(skies):
    tables = {"vsl": VSL, "angle": 10}
    assert lit("Shiny", [sheet("Emitter", 1, 1)], **tables) == pytest.approx(SQUARE + 0.5, rel=0.01)
    assert lit("Shiny", environment={"image": skies[0]}, **tables) == pytest.approx(1.5, rel=0.01)


def test_an_emitter_goes_through_a_surfaces_own_illumination_shader():
    """With no cosine, a dome gives twice the light."""
    assert lit("Flat", [ball("Emitter", radius=5)], vsl=VSL) == pytest.approx(2, rel=0.01)


def test_ambient_lights_only_the_diffuse_albedo():
    for entry, share in (
        (use("PathDiffuse", color=0.5), 1),
        (use("RoughMetal"), 0),
        (use("Principled", color=0.5, metallic=0.25), 0.75),
    ):
        assert lit("m", materials={"m": entry}, samples=1, render={"ambient": 1}) == pytest.approx(share)


def test_the_default_illumination_does_not_run_beside_a_bsdf():
    assert lit("bsdf", lights=[sun()], samples=1) == pytest.approx(1)


def test_a_bsdf_that_is_never_sampled_loses_no_direct_light():
    assert lit("Direct", vsl=VSL, lights=[panel(1, 1)]) == pytest.approx(SQUARE, rel=0.005)
    assert lit("Direct", [sheet("Emitter", 1, 1)], vsl=VSL) == pytest.approx(SQUARE, rel=0.005)
    assert lit("Direct", vsl=VSL, environment=WHITE_SKY) == pytest.approx(1, rel=0.005)


@pytest.mark.parametrize("limit", [{"depth": 1}, {"threshold": 0.9}])
def test_a_termination_shader_does_not_add_the_sky_again(skies, limit):
    for sky, expected in ((WHITE_SKY, 1), ({"image": skies[1]}, skies[2])):
        light = lit(["bsdf", "SkyTermination"], environment=sky, render=limit)
        assert light == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("limit", [{"reflection_depth": 0}, {"refraction_depth": 0}, {"depth": 1}])
def test_a_limit_on_one_kind_of_ray_counts_no_light_twice(limit):
    tables = {"materials": {"m": use("Principled", color=1, metallic=0.5)}, "angle": 40, "render": limit}
    assert lit("m", environment=WHITE_SKY, **tables) * 0.5 == pytest.approx(1, rel=0.02)
    assert lit("m", [ball("Emitter", (0, 1, 0), 5)], **tables) * 0.5 == pytest.approx(1, rel=0.02)


def test_a_scattered_ray_is_steered_and_read_by_shaders():
    assert lit(["bsdf", "Steered"], [sheet("High", 0.01, 3)], vsl=VSL, samples=4) * 0.5 == pytest.approx(3)


def test_glossy_rays_count_against_the_reflection_limit_and_diffuse_ones_do_not():
    tables = {"vsl": VSL, "materials": {"metal": use("RoughMetal")}, "render": {"reflection_depth": 0}}
    assert lit("bsdf", [sheet("Glows", 1, 1)], **tables) == pytest.approx(SQUARE, rel=0.01)
    assert lit("metal", [sheet("Glows", 1, 1)], angle=10, **tables) == pytest.approx(0)


def test_a_threshold_of_0_leaves_the_roulette_of_scattered_rays_on():
    settings = {"samples": 256, "threshold": 0, "depth": 100}
    materials = {"m": use("PathDiffuse", color=0.5)}
    lamp = {"type": "point", "position": (0, 0, 0), "falloff": False}
    result = render(scene_of([ball("m", radius=9)], materials=materials, lights=[lamp], render=settings))
    assert result.image == pytest.approx(1, rel=0.03)
    assert result.rays["scatter"] < 256 * 5


@pytest.mark.parametrize("glass", ["Glass", "clear", "FrostedGlass0"])
def test_light_through_a_window_counts_once_and_has_no_noise(glass):
    """A small lamp is seen head-on, and the black floor sends nothing back."""
    materials = {
        "clear": use("Principled", color=1, transmission=1, roughness=0),
        "FrostedGlass0": use("FrostedGlass", roughness=0),
        "dim": use("PathDiffuse", color=0.005),
    }
    window = box(glass, (-50, 0.5, -50), (50, 0.51, 50))
    tables = {"materials": materials, "samples": 64}
    expected = 0.01 * under_square(0.1, 2) * (1 - fresnel(1, 1, 1.5)) ** 2
    assert lit("dim", [window, sheet("Emitter", 0.1, 2)], **tables) == pytest.approx(expected, rel=0.01)
    assert lit("dim", [window], lights=[panel(0.1, 2)], **tables) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("glass", ["Glass", "FrostedGlass"])
def test_a_white_floor_under_a_glass_ball_stays_white_in_a_furnace(glass):
    tables = {"materials": {"white": use("PathDiffuse", color=1)}, "environment": WHITE_SKY}
    assert lit("white", [ball(glass, (0, 1.2, 0))], **tables) * 0.5 == pytest.approx(1, rel=0.02)


def test_rough_glass_blocks_the_shadow_rays_of_surfaces_that_scatter():
    frosted = [ball("FrostedGlass", (0, 2, 0), 0.5)]
    tables = {"lights": [sun()], "render": {"depth": 1}, "samples": 1}
    assert lit("bsdf", frosted, **tables) == pytest.approx(0)
    assert lit("matte", frosted, **tables) == pytest.approx(0.96**2)


def test_the_light_that_a_frosted_pane_passes_reaches_the_floor():
    """Light sampling at the pane agrees with finding the lamp by chance."""
    pane, lamp = box("FrostedGlass", (-1, 0.5, -1), (1, 0.6, 1)), sheet("Emitter", 1, 1)
    expected = lit("bsdf", [pane, lamp | {"light": False}], samples=16384)
    assert lit("bsdf", [pane, lamp], samples=16384) == pytest.approx(expected, rel=0.02)
    assert lit("bsdf", [pane], lights=[panel(1, 1)], samples=16384) == pytest.approx(expected, rel=0.02)


def test_a_point_light_glints_on_frosted_glass():
    """Head-on, GGX gives F / (4 pi alpha^2), and a light of 1 is an irradiance of pi."""
    light = seen([floor("FrostedGlass")], position=(0, 5, 0), lights=[sun()], render={"depth": 1})
    assert light == pytest.approx(0.04 / (4 * 0.09**2), rel=0.01)


@pytest.mark.parametrize(
    "shape", [{"shape": "sphere"}, {"shape": "sphere", "scale": [1, 2, 3]}, {"shape": "box"}]
)
def test_a_translucent_shell_that_glows_is_lit_by_its_far_wall_and_not_by_itself(shape):
    """Half of the far wall's glow comes through. That wall has only the black sky behind it."""
    vsl = """
    import "lobes.vsl"
    material Lantern {
        surface properties { Surface:Emission = 1; Surface:Translucent = true }
        surface scattering { add_diffuse(-Surface:Normal, 0.5, 1) }
        scatter sampling { sample_diffuse(-Surface:Normal, random2()) }
    }
    """
    light = seen([shape | {"material": "Lantern"}], vsl=vsl, fov=1, render={"samples": 4096})
    assert light == pytest.approx(1.5, rel=0.01)
