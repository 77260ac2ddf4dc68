import numpy as np
import pytest

from pipeline import render
from tests.rendering.bake.test_lookups import QUICK, SKIES, glowing
from tests.support import ball, scene_of, wall

# The floor is a speck in this region, so the probes see only what else is there.
ROOMY = QUICK | {"min": [-6, -6, -6], "max": [6, 6, 6], "cache_resolution": 64}
# From the camera at (-3, 4, 0), the floor's mirror direction at the origin.
MIRROR = np.array([0.6, 0.8, 0])
GLOSSY = ["Mirror", "Matte"]
TARGET = ball("red", tuple(5 * MIRROR), 0.5)


def look(objects=(), bake=(), sky="Compass", lights=(), **parameters):
    floor = {"shape": "disc", "radius": 0.01, "material": "floor"}
    materials = {"floor": {"use": "TracedReflections", **parameters}, "red": glowing([1, 0, 0])}
    tables = {"materials": materials, "environment": {"material": sky} if sky else {}, "lights": list(lights)}
    result = render(
        scene_of([floor, *objects], SKIES, position=(-3, 4, 0), bake=ROOMY | dict(bake), **tables)
    )
    return result.image[0, 0], result.rays["reflection"]


def test_a_miss_reads_the_environment_in_the_mirror_direction():
    light, rays = look(Roughness=0.49)
    np.testing.assert_allclose(light, MIRROR / 2 + 0.5, atol=1e-5)
    assert rays == 1


@pytest.mark.parametrize("roughness", [0.5, 0.9])
def test_from_the_threshold_up_no_ray_is_cast_and_the_lobe_is_about_the_mirror_direction(roughness):
    # A cosine lobe keeps two thirds of a linear sky's slope. With the view direction's sign wrong, it falls.
    light, rays = look(Roughness=roughness, RoughnessBlend=0.2, Prefiltered=False)
    np.testing.assert_allclose(light, MIRROR / 3 + 0.5, atol=0.01)
    assert rays == 0


@pytest.mark.parametrize("roughness", [0.5, 0.7, 1])
def test_a_baked_reflection_is_as_blurred_as_rough_metal(roughness):
    def picture(samples, **material):
        tables = {"materials": {"it": material}, "environment": {"material": "Compass"}, "bake": ROOMY}
        scene = scene_of([ball("it", radius=0.01)], SKIES, fov=0.12, **tables)
        return render(scene, size=[4, 4], samples=samples).image

    baked = picture(4, use="TracedReflections", Roughness=roughness)
    np.testing.assert_allclose(
        baked, picture(1024, use="RoughMetal", color=1, roughness=roughness), atol=0.025
    )


@pytest.mark.parametrize(
    ("roughness", "traced"), [(0.1, 1), (0.2, 1), (0.3, 0.75), (0.4, 0.5), (0.55, 0.125)]
)
def test_the_fade_is_linear(roughness, traced):
    cosine = {"sky": "Half", "Prefiltered": False}
    light, rays = look(Roughness=roughness, RoughnessThreshold=0.6, RoughnessBlend=0.4, **cosine)
    rough, _ = look(Roughness=1, **cosine)
    np.testing.assert_allclose(rough, (1 + MIRROR[1]) / 2, atol=0.015)
    np.testing.assert_allclose(light, traced + (1 - traced) * rough, atol=1e-4)
    assert rays == 1


def test_nothing_within_max_distance_is_a_miss():
    np.testing.assert_allclose(look([TARGET], MaxDistance=4.6)[0], [1, 0, 0])
    np.testing.assert_allclose(look([TARGET], MaxDistance=4.4)[0], MIRROR / 2 + 0.5, atol=1e-5)


def test_a_miss_can_read_a_probe():
    light, _ = look([TARGET], {"probes": [list(MIRROR)]}, MaxDistance=1, UseProbe=True)
    np.testing.assert_allclose(light, [1, 0, 0], atol=1e-5)


def test_bias_starts_the_ray_above_what_lies_close():
    pebble = ball("red", tuple(0.1 * MIRROR), 0.02)
    np.testing.assert_allclose(look([pebble])[0], [1, 0, 0])
    np.testing.assert_allclose(look([pebble], Bias=0.2)[0], MIRROR / 2 + 0.5, atol=1e-5)


def test_the_cache_has_the_sky_light_that_recursion_into_a_matte_surface_lacks():
    ceiling = {"shape": "disc", "center": list(5 * MIRROR), "radius": 1, "material": "Matte"}
    np.testing.assert_allclose(look([ceiling], HitLighting=0)[0], 0)
    np.testing.assert_allclose(
        look([ceiling], HitLighting=1)[0], 0.8 * np.array([1 / 2, 1 / 6, 1 / 2]), atol=0.01
    )


@pytest.mark.parametrize(("fov", "expected"), [(170, 0.25), (40, 1)])
def test_screen_colour_is_used_only_where_the_camera_sees_the_hit(fov, expected):
    vsl = """material Shy {
        surface properties { Surface:Color = 0; Surface:Illumination = Ray:Kind == CAMERA ? 0.25 : 1 }
    }"""
    objects = [{"shape": "plane", "material": "floor"}, wall(-4, "Shy")]
    materials = {"floor": {"use": "TracedReflections", "HitLighting": 2}}
    scene = scene_of(
        objects, vsl, position=(0, 3, 3), fov=fov, materials=materials, bake=QUICK | {"screen_size": 512}
    )
    np.testing.assert_allclose(render(scene).image, expected, atol=1e-4)


@pytest.mark.parametrize("lighting", [0, 1, 2])
def test_fog_lies_once_on_the_reflected_ray_however_its_hit_is_lit(lighting):
    objects = [{"shape": "plane", "material": "floor"}, wall(-4, "Emitter")]
    materials = {
        "floor": {"use": "TracedReflections", "HitLighting": lighting},
        "fog": {"use": "Fog", "color": 0.25, "density": [0, 0.1, 0.2]},
    }
    tables = {"materials": materials, "render": {"medium": "fog"}, "bake": QUICK | {"screen_size": 512}}
    image = render(scene_of(objects, position=(0, 3, 3), fov=170, **tables)).image
    np.testing.assert_allclose(image[0, 0], 0.25 + 0.75 * np.exp(-np.array([0, 0.1, 0.2]) * 7 * 2**0.5), 1e-3)


def test_facing_reflectors_that_read_the_cache_cast_one_ray():
    materials = {"cached": {"use": "TracedReflections", "HitLighting": 1}}
    scene = scene_of([wall(0, "cached"), wall(6, "cached", -1)], materials=materials, bake=QUICK)
    assert render(scene).rays["reflection"] == 1


@pytest.mark.parametrize("material", ["Glass", "Mirror", "TracedReflections"])
@pytest.mark.parametrize("mode", [1, 2])
def test_lossless_surfaces_are_not_black_in_a_cached_reflection(material, mode):
    target = ball("it", tuple(5 * MIRROR), 0.5)
    floor = {"shape": "disc", "radius": 0.01, "material": "floor"}
    it = {"use": material} | ({"tint": 1} if material == "Mirror" else {})
    materials = {"floor": {"use": "TracedReflections", "HitLighting": mode}, "it": it}
    tables = {"materials": materials, "environment": {"color": 1}, "bake": ROOMY}
    image = render(scene_of([floor, target], position=(-3, 4, 0), **tables)).image
    np.testing.assert_allclose(image, 1, 0.02)


def test_a_probe_within_a_ball_goes_on_where_the_rays_stop():
    vsl = """material Plane { surface properties {
        Surface:Color = 0
        Surface:Illumination = Surface:Position / (length(Surface:Position) + 1) + 1
    } }"""

    def picture(**parameters):
        tables = {
            "materials": {"it": {"use": "TracedReflections", **parameters}},
            "render": {"size": [24, 24]},
        }
        objects = [{"shape": "plane", "material": "Plane"}, ball("it", (0, 1, 0))]
        bake = {"probes": [[0, 1, 0]], "probe_size": 128}
        return render(scene_of(objects, vsl, (0, 1, 5), (0, 0.55, 0), 8, bake=bake, **tables)).image

    np.testing.assert_allclose(picture(MaxDistance=0.8, UseProbe=True), picture(), atol=0.01)


@pytest.mark.parametrize("lookup", [{"HitLighting": 1}, {"MaxDistance": 0.01, "UseProbe": True}])
def test_a_mirror_takes_no_light_from_a_glowing_room(lookup):
    """Walls that give off 1 and pass on half come to 2, whatever lossless thing stands among them."""
    vsl = """material Glowing {
        surface properties { Surface:Color = 0.5; Surface:Illumination = 1 }
        surface finishing { Surface:Illumination += 0.5 * irradiance(Surface:Position, Surface:Normal) }
    }"""
    objects = [ball("Glowing", radius=6), ball("it", radius=4)]
    tables = {"materials": {"it": {"use": "TracedReflections", **lookup}}, "bake": ROOMY | {"bounces": 16}}
    np.testing.assert_allclose(render(scene_of(objects, vsl, (0, 0, 5), **tables)).image, 2, rtol=0.02)


def test_a_rough_ball_over_fine_squares_looks_as_it_does_over_their_mean():
    def picture(floor):
        materials = {"it": {"use": "TracedReflections", "Roughness": 0.5}, "floor": floor}
        objects = [{"shape": "plane", "material": "floor"}, ball("it", (0, 2, 0))]
        tables = {
            "materials": materials,
            "render": {"size": [16, 16], "ambient": 1},
            "environment": {"color": 1},
        }
        return render(scene_of(objects, position=(0, 2, 5), look_at=(0, 2, 0), fov=15, **tables)).image

    squares = picture({"use": "Checker", "size": 0.3})
    np.testing.assert_allclose(squares, picture({"use": "Checker", "color": 0.45, "other": 0.45}), rtol=0.01)


@pytest.mark.parametrize(
    ("wall_material", "lighting", "is_shaded"),
    [("Matte", 0, True), ("Matte", 1, False), (GLOSSY, 1, True), (GLOSSY, 2, False), ("mixed", 1, True)],
)
def test_a_hit_is_shaded_only_if_no_table_has_its_light(wall_material, lighting, is_shaded):
    materials = {
        "floor": {"use": "TracedReflections", "HitLighting": lighting},
        "mixed": {"use": "Mix", "a": "Matte", "b": "Mirror", "amount": 0.5},
    }
    objects = [{"shape": "plane", "material": "floor"}, wall(-4, wall_material)]
    lights = [{"type": "distant", "direction": [0, 0, -1]}]
    # A second bounce would bring the wall its own light, off the floor.
    tables = {"materials": materials, "lights": lights, "bake": QUICK | {"screen_size": 256, "bounces": 1}}
    result = render(scene_of(objects, position=(0, 3, 3), fov=170, **tables))
    assert result.rays["shadow"] == is_shaded
    np.testing.assert_allclose(result.image, 0.4 if wall_material == "mixed" else 0.8, rtol=0.05)
