"""MirrorBlend and Phong."""

import numpy as np
import pytest
from pytest import approx

from pipeline import render
from tests.materials.helpers import cos, floor, from_angle, seen, sun, use
from tests.support import ball, scene_of, wall

COLOR, SKY = np.array([0.8, 0.3, 0.1]), np.array([0.1, 0.2, 0.9])
OUTDOORS = {"lights": [sun()], "environment": {"color": SKY.tolist()}}


@pytest.mark.parametrize("depth", [1, 5])
@pytest.mark.parametrize(("r", "angle"), [(0.15, 80), (0.3, 0), (0.7, 60), (0.95, 30)])
def test_mirror_blend_and_its_background_at_the_depth_limit(r, angle, depth):
    share = r + (1 - r) * (1 - cos(angle)) ** 3
    materials = {"m": use("MirrorBlend", color=COLOR.tolist(), reflectivity=r)}
    result = seen([floor("m")], materials=materials, render={"depth": depth}, **OUTDOORS, **from_angle(angle))
    assert result == approx(COLOR * (1 - share) + SKY * share, abs=1e-5)


@pytest.mark.parametrize("entry", [use("MirrorBlend", reflectivity=0), use("Phong", specular=0)])
def test_no_reflectivity_casts_no_ray_even_at_the_rim(entry):
    result = render(scene_of([floor("m")], materials={"m": entry}, **OUTDOORS, **from_angle(85)))
    assert result.image[0, 0] == approx([0.8] * 3)
    assert result.rays["reflection"] == result.rays["refraction"] == result.rays["terminated"] == 0


@pytest.mark.parametrize(("r", "t"), [(0.25, 0), (1, 0), (0, 0.4), (0, 1), (0.25, 0.4)])
def test_phong_blends_towards_reflection_then_refraction(r, t):
    below = np.array([0.0, 1, 0.5])
    materials = {
        "m": use("Phong", color=COLOR.tolist(), specular=0.5, shininess=8, reflectiveness=r, transparency=t),
        "below": use("Emitter", color=below.tolist()),
    }
    result = seen([floor("m"), floor("below", -1)], materials=materials, **OUTDOORS, **from_angle(20))
    local = COLOR + 0.5 * cos(20) ** 8
    assert result == approx((local * (1 - r) + SKY * r) * (1 - t) + below * t, abs=1e-5)


def test_phong_blends_at_each_boundary():
    materials = {"m": use("Phong", color=COLOR.tolist(), transparency=0.6, ior=1.4)}
    result = seen(
        [ball("m")], materials=materials, render={"ambient": 1}, environment={"color": SKY.tolist()}
    )
    assert result == approx(0.4 * COLOR + 0.6 * (0.4 * COLOR + 0.6 * SKY), abs=1e-5)


def test_reflection_depth_leaves_refractions_alone():
    materials = {"m": use("Phong", color=0, reflectiveness=0.5, transparency=0.5)}
    panes = [wall(-z, "m") for z in range(4)]
    settings = {"reflection_depth": 0, "threshold": 0}
    result = render(scene_of(panes, materials=materials, render=settings, environment={"color": 1}))
    assert (result.rays["reflection"], result.rays["refraction"]) == (0, 4)
    assert result.image[0, 0] == approx([0.5**4] * 3)
