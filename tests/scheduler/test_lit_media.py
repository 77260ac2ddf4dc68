"""Media that scatter, against closed forms."""

import math

import numpy as np
import pytest

from pipeline import render
from tests.geometry.tracing import globe
from tests.materials.helpers import WHITE_SKY, box, seen, sun, use
from tests.support import ball, scene_of, wall

VSL = """material Ramp {
    surface properties { Surface:Color = 0; Surface:Transparency = 1 }
    volume { Volume:Scattering = 0.5 + 0.5 * Volume:Position.z }
}"""
SLAB = (-40, -40, -1), (40, 40, 1)


def through(objects, fog=None, samples=4096, render=None, materials=None, **tables):
    entries = {"fog": use("LitFog", **(fog or {}))} | (materials or {})
    settings = {"samples": samples, **(render or {})}
    return seen(objects, vsl=VSL, fov=0.001, materials=entries, render=settings, **tables)


@pytest.mark.parametrize("g", [-0.5, 0, 0.7])
def test_single_scattering_of_the_sun_in_a_slab(g):
    density = np.array([0.1, 0.5, 2])
    fog = {"density": density.tolist(), "color": 0.8, "anisotropy": g}
    light = through([box("fog", *SLAB)], fog, lights=[sun(direction=(0, 0, -1))], render={"volume_depth": 1})
    backwards = (1 - g * g) / (4 * math.pi * (1 + g) ** 3)
    assert light == pytest.approx(math.pi * 0.8 * backwards * (1 - np.exp(-4 * density)) / 2, rel=0.02)


def test_single_scattering_depends_on_optical_depth_alone():
    light = through([box("Ramp", *SLAB)], lights=[sun(direction=(0, 0, -1))], render={"volume_depth": 1})
    assert light == pytest.approx((1 - math.exp(-2)) / 8, rel=0.02)


def test_a_lamp_in_fog_has_a_halo_and_a_blocker_cuts_a_shaft_in_it():
    z = np.linspace(-5, 5, 2001)
    reach = np.hypot(z, 1)
    glow = 0.1 * np.exp(-0.1 * (5 - z + reach)) / (4 * reach**2)
    tables = {
        "fog": {"density": 0.1, "color": 1, "anisotropy": 0},
        "materials": {"black": use("Matte", color=0)},
        "render": {"medium": "fog", "volume_depth": 1},
        "lights": [{"type": "point", "position": (0, 1, 0)}],
    }
    assert through([wall(-5, "black")], **tables) == pytest.approx(np.trapezoid(glow, z), rel=0.01)
    shade = box("black", (-1, 0.4, 0), (1, 0.5, 9))
    assert through([wall(-5, "black"), shade], **tables) == pytest.approx(
        np.trapezoid(glow * (z < 0), z), 0.01
    )


@pytest.mark.parametrize("medium", ["fog", "Ramp", "cloud"])
def test_a_white_medium_vanishes_in_a_furnace_and_uses_no_depth(medium):
    tables = {"fog": {"density": [1, 2, 4], "color": 1}, "materials": {"cloud": use("Cloud", color=1)}}
    tables["render"] = {"depth": 1}
    assert through([ball(medium)], environment=WHITE_SKY, **tables) == pytest.approx(1, rel=0.03)
    assert through([ball(medium), ball("Emitter", radius=9)], **tables) == pytest.approx(1, rel=0.03)


def test_area_lights_all_round_a_white_fog_are_a_furnace():
    axes = np.eye(3)
    faces = [(axes[i], axes[i - 2], axes[i - 1]) for i in range(3)]
    lights = [
        {
            "type": "area",
            "corner": (6 * (side * n - u - v)).tolist(),
            "u": (12 * a).tolist(),
            "v": (12 * b).tolist(),
        }
        for n, u, v in faces
        for side, a, b in ((-1, u, v), (1, v, u))
    ]
    assert through([ball("fog")], {"density": 1, "color": 1}, lights=lights) == pytest.approx(1, rel=0.02)


def test_a_deep_medium_reflects_as_chandrasekhar_found():
    """Head-on under an even sky it is 1 - H(1) sqrt(1 - albedo), and H(1) is 1.8501 for an albedo of 0.9."""
    fog = {"density": 20, "color": 0.9, "anisotropy": 0}
    light = through([box("fog", *SLAB)], fog, samples=16384, environment=WHITE_SKY)
    assert light == pytest.approx(1 - 1.8501 * math.sqrt(0.1), rel=0.02)


def test_overlapping_lit_fogs_add():
    tables = {"lights": [sun(direction=(0, 0, -1))], "render": {"volume_depth": 1}}
    fog = {"density": 0.25, "color": 1, "anisotropy": 0}
    light = through([box("fog", *SLAB), box("fog", (-9, -9, -2), (9, 9, 0.5))], fog, **tables)
    assert light == pytest.approx((1 - math.exp(-2 * 0.25 * 4.5)) / 8, rel=0.02)


@pytest.mark.parametrize("radius", [0.002, 0.03])
def test_subsurface_comes_out_as_its_colour(radius):
    wax = use("Principled", color=[0.2, 0.5, 0.8], subsurface=1, subsurface_radius=radius, ior=1)
    light = through([box("wax", *SLAB)], materials={"wax": wax}, samples=16384, environment=WHITE_SKY)
    assert light == pytest.approx([0.2, 0.5, 0.8], abs=0.02)


def test_endless_lit_fog_leaves_the_sky():
    fog = {"use": "LitFog", "color": 0.5, "density": 1e-4}
    tables = {"environment": WHITE_SKY, "materials": {"fog": fog}, "render": {"medium": "fog", "samples": 64}}
    assert seen([ball("Matte", (0, 3, 0))], fov=1, **tables) == pytest.approx([1] * 3, rel=0.01)


@pytest.mark.parametrize("density", [0, 0.05, [0.2, 0.5, 1.5]])
def test_light_that_is_trapped_among_mirrors_does_not_multiply(density):
    """Roulette leaves 800 / depth deep rays for each unit of weight, and shallow walks add a little."""
    # The ball outside gives every case the same mode.
    objects = [ball("Glass", radius=2), box("Mirror", (-3, -3, -3), (3, 3, 6)), ball("LitFog", (0, 0, 9))]
    fog, settings = use("LitFog", color=1, density=density), {"samples": 32, "medium": "fog"}
    rays = render(scene_of(objects, materials={"fog": fog}, render=settings)).rays
    assert rays["reflection"] + rays["refraction"] < 32 * 2 * sum(800 / depth for depth in range(8, 128))


def test_fog_takes_no_shadow_lift_from_an_earlier_ray_on_a_smooth_mesh():
    vertices, faces = globe(6)
    smooth = {"shape": "mesh", "vertices": vertices, "faces": faces, "normals": vertices, "material": "Matte"}
    settings = {"size": [96, 64], "samples": 2, "medium": "fog"}
    tables = {"materials": {"fog": use("LitFog", density=0.2)}, "render": settings}
    scene = scene_of([smooth], lights=[{"type": "point", "position": (2, 3, 1)}], **tables)
    whole, part = (render(scene, threads=1, region=(left, 0, 96, 64)).image for left in (0, 48))
    assert np.array_equal(whole[:, 48:], part)
