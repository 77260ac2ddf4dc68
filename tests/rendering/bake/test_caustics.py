import numpy as np
import pytest

from pipeline import render
from tests.support import ball, scene_of

FLOOR = {"shape": "plane", "material": "white"}
POINT = {"type": "point", "position": [0, 4, 0], "color": 16}
SUN = {"type": "distant", "direction": [0, -1, 0]}
PANE = {"shape": "box", "min": [-2, 3, -2], "max": [2, 3.01, 2], "material": "glass"}
# The camera is under the glass, and does not see it.
FROM_ABOVE = {"position": (0, 1, 0), "fov": 60}
SHEET = "material Sheet { surface properties { Surface:Color = 0; Surface:Transparency = (0.5, 0.25, 1) } }"


def shot(
    objects, light, caustics=True, side=16, photons=60_000, glass=(), fog=(), vsl="", settings=(), **view
):
    materials = {"white": {"use": "Matte", "color": 1}, "glass": {"use": "Glass", **dict(glass)}}
    materials["fog"] = {"use": "Fog", "color": 0, **dict(fog)}
    tables = {
        "render": {"caustics": caustics, "size": [side, side], **dict(settings)},
        "bake": {"photons": photons},
    }
    scene = scene_of(
        [FLOOR, *objects], vsl, materials=materials, lights=[light], **tables, **(view or FROM_ABOVE)
    )
    result = render(scene, channels=["Surface:Position"])
    return result.image, result.channels["Surface:Position"]


def direct(light, points):
    to_light = np.array(light["position"]) - points
    distance = np.linalg.norm(to_light, axis=-1, keepdims=True)
    return light["color"] * to_light[..., 1:2] / distance ** (3 if light.get("falloff", True) else 1)


def transmitted(cosine, ior=1.5):
    """Through two parallel faces, after any number of reflections between them."""
    inside = np.sqrt(1 - (1 - cosine**2) / ior**2)
    s = (cosine - ior * inside) / (cosine + ior * inside)
    p = (ior * cosine - inside) / (ior * cosine + inside)
    reflectance = (s**2 + p**2) / 2
    return (1 - reflectance) / (1 + reflectance)


@pytest.mark.parametrize("falloff", [True, False])
def test_a_mirror_adds_the_light_of_the_virtual_lamp(falloff):
    mirror = {
        "shape": "rectangle",
        "corner": [2, 0, -2],
        "u": [0, 0, 4],
        "v": [0, 4, 0],
        "material": "Mirror",
    }
    lamp = POINT | {"falloff": falloff}
    image, points = shot([mirror], lamp)
    virtual = direct(lamp | {"position": [4, 4, 0]}, points)
    np.testing.assert_allclose((image - direct(lamp, points)) / virtual, 1, atol=0.03)


def test_a_spot_light_keeps_its_cone_in_a_mirror():
    mirror = {"shape": "plane", "point": [0, 5, 0], "normal": [0, -1, 0], "material": "Mirror"}
    spot = POINT | {"type": "spot", "direction": [0, 1, 0], "angle": 20, "blend": 0}
    image, points = shot([mirror], spot, side=32, position=(0, 3, 0), fov=90)
    radius, edge = np.hypot(points[..., 0], points[..., 2]), 6 * np.tan(np.radians(20))
    ratio = image / direct(POINT | {"position": [0, 6, 0]}, points)
    np.testing.assert_allclose(ratio[radius < 0.85 * edge], 1, atol=0.03)
    assert ratio[radius > 1.15 * edge].max() < 0.01


def test_a_caustic_has_a_sharp_edge():
    strip = {"shape": "box", "min": [0, 3, -1], "max": [1, 3.01, 1], "material": "glass"}
    image, points = shot([strip], SUN, side=200, position=(0, 2, 0), fov=20)
    np.testing.assert_allclose(image[points[..., 0] < -0.04], 1, atol=0.02)
    np.testing.assert_allclose(image[points[..., 0] > 0.04], transmitted(1), atol=0.04)


def test_a_pane_passes_its_fresnel_share_once():
    image, points = shot([PANE], POINT)
    cosine = 4 / np.linalg.norm(points - POINT["position"], axis=-1, keepdims=True)
    np.testing.assert_allclose(image / direct(POINT, points) / transmitted(cosine), 1, atol=0.02)


def test_a_pane_passes_slanting_sunlight_and_absorbs_by_beers_law():
    slab = PANE | {"min": [-6, 2, -2], "max": [2, 2.5, 2]}
    image, _ = shot([slab], SUN | {"direction": [3**0.5, -1, 0]}, glass={"absorption": [0, 1, 2]})
    inside = np.sqrt(1 - 0.75 / 1.5**2)
    reflectance = (1 - transmitted(0.5)) / (1 + transmitted(0.5))
    kept = np.exp(-np.array([0, 1, 2]) * 0.5 / inside)
    expected = 0.5 * (1 - reflectance) ** 2 * kept / (1 - (reflectance * kept) ** 2)
    np.testing.assert_allclose(image / expected, 1, atol=0.03)


@pytest.mark.parametrize(
    ("medium", "density", "falloff", "to_sun"),
    [("fog", 0.1, 0, 0), ("fog", 0.1, 2, 0.5), ("fog", 0.002, 0.002, 500), (None, 0.1, 0, 2)],
)
def test_fog_dims_the_suns_photons_as_it_does_its_shadow_rays(medium, density, falloff, to_sun):
    bank = [] if medium else [{"shape": "plane", "point": [0, 2, 0], "material": "fog"}]
    fog = {"density": density, "falloff": falloff}
    image, _ = shot([PANE, *bank], SUN, fog=fog, settings={"medium": medium}, position=(0, 1, 0), fov=10)
    to_camera = (1 - np.exp(-falloff)) / falloff if falloff else 1
    np.testing.assert_allclose(image, transmitted(1) * np.exp(-density * (to_sun + to_camera)), rtol=0.02)


@pytest.mark.parametrize(("depth", "slope"), [(1, 1), (40, 1), (1, 4), (2000, 0)])
def test_calm_water_lights_the_floor_evenly_to_the_horizon(depth, slope):
    water = {"shape": "plane", "point": [0, depth, 0], "material": "glass"}
    view = {"position": (0, 0.8, 6), "look_at": (0, 0, 0), "settings": {"reflection_depth": 0}}
    image, _ = shot([water], SUN | {"direction": [slope, -1, 0]}, side=96, photons=200_000, **view)
    cosine = 1 / np.hypot(slope, 1)
    through_one_face = 2 * transmitted(cosine) / (1 + transmitted(cosine))
    np.testing.assert_allclose(image[32:], cosine * through_one_face, rtol=0.05)


@pytest.mark.parametrize("light", [SUN, POINT | {"position": [0, 30, 0], "color": 900}])
def test_a_bead_that_is_tiny_in_the_region_still_gets_photons(light):
    bead = {"shape": "box", "min": [0.02, 2, 0.02], "max": [0.14, 2.001, 0.14], "material": "glass"}
    tables = {"render": {"caustics": True, "size": [32, 32]}, "lights": [light]}
    tables["materials"] = {"white": {"use": "Matte", "color": 1}, "glass": {"use": "Glass"}}
    view = {"position": (0.08, 1, 0.08), "look_at": (0.08, 0, 0.08), "fov": 1}
    image = render(scene_of([FLOOR, bead], bake={"min": [-50] * 3, "max": [50] * 3}, **view, **tables)).image
    np.testing.assert_allclose(image, transmitted(1), rtol=0.03)


def test_a_thin_sheet_is_left_to_shadow_rays():
    sheet = {"shape": "plane", "point": [0, 2, 0], "material": "Sheet"}
    image, points = shot([sheet], POINT, vsl=SHEET)
    np.testing.assert_allclose(image, direct(POINT, points) * [0.5, 0.25, 1], rtol=1e-5)


def test_an_area_light_still_shines_through_glass():
    lamp = {"type": "area", "corner": [0, 4, 0], "u": [1, 0, 0], "v": [0, 0, 1]}
    materials = {"white": {"use": "Matte"}, "glass": {"use": "Glass"}}
    scene = scene_of([FLOOR, PANE], materials=materials, lights=[lamp, POINT | {"color": 0}], **FROM_ABOVE)
    without = render(scene).image
    assert without.min() > 0
    np.testing.assert_allclose(render(scene, caustics=True).image, without, rtol=1e-6)


def test_diffuse_bounces_carry_no_photons():
    ceiling = {"shape": "plane", "point": [0, 5, 0], "material": "PathDiffuse"}
    np.testing.assert_array_equal(shot([ceiling], POINT)[0], shot([ceiling], POINT, caustics=False)[0])


def test_path_tracing_bounces_the_photons_of_each_lamp_in_an_integrating_sphere():
    vsl = """material Bulb {
        surface properties { Surface:Color = 0; Surface:Transparency = 1; Surface:Refraction = 1.2 }
    }"""
    scene = scene_of(
        [ball("wall", radius=2), ball("Bulb", radius=0.2)],
        vsl,
        position=(0, 0, -1),
        look_at=(0, 0, -2),
        materials={"wall": {"use": "PathDiffuse", "color": 0.75}},
        lights=[{"type": "point", "position": [0, 0, 0], "color": color} for color in ([4, 0, 0], [0, 8, 0])],
        render={"caustics": True, "size": [32, 32], "samples": 16},
        bake={"min": [-2, -2, -2], "max": [2, 2, 2]},
    )
    # Three quarters of the light has bounced.
    expected = np.array([1, 2, 0]) * 0.75 / (1 - 0.75)
    np.testing.assert_allclose(render(scene).image.mean(axis=(0, 1)), expected, rtol=0.02)


def test_a_ball_lens_gathers_the_light_that_it_takes_from_its_shadow():
    # With no reflection, and an index so near 1 that every ray reaches the floor in view.
    vsl = """material Lens {
        surface properties { Surface:Color = 0; Surface:Transparency = 1; Surface:Refraction = 1.1 }
    }"""
    view = {"position": (0, 1.5, 0), "fov": 2 * np.degrees(np.arctan(2))}
    image, _ = shot([ball("Lens", (0, 2.6, 0), 0.5)], SUN, side=128, vsl=vsl, settings={"samples": 4}, **view)
    assert image.max() > 10
    assert image[64, 56, 0] < 0.5
    gained = (image[..., 0] - 1).sum() * (6 / 128) ** 2
    assert abs(gained) < 0.02 * np.pi * 0.5**2


@pytest.mark.parametrize("glass", [{"use": "Diamond", "ior": 1.5}, {"use": "FrostedGlass", "roughness": 0.1}])
def test_dispersing_and_rough_glass_pass_white_light(glass):
    image, _ = shot([PANE], SUN, glass=glass)
    np.testing.assert_allclose(image.mean(axis=(0, 1)), transmitted(1), rtol=0.02)


def test_ray_setup_steers_photons():
    vsl = """material Prism {
        surface properties { Surface:Color = 0; Surface:Transparency = 1; Surface:Eta = 1 }
        ray setup { Traced Ray:Direction = (1, -1, 0); Traced Ray:Weight = (1, 0.5, 0) }
    }"""
    window = {"shape": "disc", "center": [-2, 2, 0], "radius": 1.2, "material": "Prism"}
    np.testing.assert_allclose(shot([window], SUN, vsl=vsl)[0] / [2, 1.5, 1], 1, atol=0.02)


def test_a_lamp_inside_a_glass_ball_loses_nothing():
    image, points = shot([ball("glass", POINT["position"], 0.5)], POINT)
    np.testing.assert_allclose(image / direct(POINT, points), 1, atol=0.03)


@pytest.mark.parametrize("scale", [1e-4, 1e6])
def test_caustics_are_the_same_at_any_scale(scale):
    lamp = {"type": "point", "position": [0, 4 * scale, 0], "color": 16 * scale**2}
    image, _ = shot([PANE | {"scale": scale}], lamp, position=(0, scale, 0), fov=60)
    np.testing.assert_allclose(image, shot([PANE], POINT)[0], rtol=0.03)


def test_a_thin_rod_along_an_axis_spreads_the_light_that_meets_it():
    rod = {"shape": "cylinder", "base": [0, 2, -3], "top": [0, 2, 3], "radius": 0.05, "material": "Mirror"}
    image, points = shot([rod], SUN, photons=100_000, position=(1.5, 1, 0), look_at=(1.5, 0, 0), fov=60)
    turns = np.linspace(0.01, 1.5, 2000)
    starts = 0.05 * np.cos(turns / 2)
    ends = starts + (2 + 0.05 * np.sin(turns / 2)) * np.tan(turns)
    expected = np.interp(points[..., 0], ends, -np.gradient(starts, ends))
    np.testing.assert_allclose((image[..., 0] - 1) / expected, 1, atol=0.05)


def test_the_dim_light_around_a_focus_has_no_ripples():
    """The ball stretches the lattice of photons. Its rows would bend the light's curve twice as much."""
    view = {"position": (2.6, 0.8, 0), "look_at": (2.6, 0, 0), "fov": 60}
    light = np.log(shot([ball("glass", (0, 1, 0))], SUN | {"direction": [1.8, -1, 0]}, side=64, **view)[0])
    assert np.abs(light[:, 4:] + light[:, :-4] - 2 * light[:, 2:-2]).mean() < 0.007
