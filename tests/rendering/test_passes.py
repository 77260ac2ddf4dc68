import subprocess
import sys

import numpy as np
import pytest

from pipeline import UserError, render
from pipeline.rendering.image_passes import run_passes
from pipeline.rendering.renderer import Renderer
from tests.support import ball, scene_of, wall

SPECKLED = """
channel float Surface:Wear
material Speckled { surface properties {
    vec2 pixel = floor(Camera:Pixel)
    Surface:Illumination = (hash(pixel), hash(pixel + 0.3), 4 * hash(pixel + 0.6))
    Surface:Wear = hash(pixel + 0.9)
} }
material Spark { surface properties {
    Surface:Illumination = floor(Camera:Pixel) == floor(Camera:Size / 2) ? 1001 : 0
} }
"""


def speckled(post, vsl="", size=(53, 9), material="Speckled"):
    return scene_of([wall(0, material)], SPECKLED + vsl, post=post, render={"size": size})


def before_and_after(scene):
    result = render(scene)
    return result.channels["Surface:Illumination"], result.image


def shifted(image, dx, dy):
    rows, columns = np.indices(image.shape[:2])
    return image[np.clip(rows + dy, 0, len(image) - 1), np.clip(columns + dx, 0, image.shape[1] - 1)]


@pytest.mark.parametrize(("dx", "dy"), [(0, 0), (1, 0), (-3, 2), (20, -1), (2**31 - 1, -(2**31))])
def test_neighbours_come_from_the_pass_before_and_are_clamped(dx, dy):
    vsl = """material Shift { param int dx = 0, dy = 0
        image processing {
            Image:Illumination = 9
            Image:Illumination = neighbor(Image:Illumination, dx, dy)
    } }"""
    before, after = before_and_after(speckled([{"use": "Shift", "dx": dx, "dy": dy}] * 2, vsl))
    assert (after == shifted(shifted(before, dx, dy), dx, dy)).all()


def test_each_pixel_may_pick_its_own_neighbour():
    vsl = """material Flip { image processing {
        vec2 way = Image:Size - 1 - 2 * Image:Pixel
        if (Image:Pixel.x > 4) Image:Illumination = neighbor(Image:Illumination, int(way.x), int(way.y))
    } }"""
    before, after = before_and_after(speckled([{"use": "Flip"}], vsl))
    assert (after[:, 5:] == before[::-1, ::-1][:, 5:]).all()
    assert (after[:, :5] == before[:, :5]).all()


def test_channels_last_from_pass_to_pass():
    vsl = """channel int Image:Count
    channel bool Image:Worn
    material Mark { image processing {
        repeat_pass(3); Image:Count += Image:Pass + 1; Image:Worn = Image:Wear > 0.5 && Image:Hit } }
    material Show { param color tint = 0
        image processing { Image:Illumination = Image:Worn ? tint * Image:Count : 0 } }"""
    scene = speckled([{"use": "Mark"}, {"use": "Exposure"}, {"use": "Show", "tint": "Image:Distance"}], vsl)
    channels = render(scene, channels="Surface:Wear,Surface:Distance,Image:Count,Image:Worn").channels
    worn = channels["Surface:Wear"] > 0.5
    assert (channels["Image:Count"] == 6).all()
    assert np.array_equal(channels["Image:Worn"], worn)
    result = render(scene)
    assert list(result.channels) == ["Surface:Illumination"]
    assert (result.image[..., 1] == worn * channels["Surface:Distance"] * 6).all()


@pytest.mark.parametrize(
    ("call", "runs"),
    [("", 1), ("repeat_pass(-1)", 1), ("repeat_pass(passes)", 3), ("repeat_pass(int(Image:Pixel.x))", 52)],
)
def test_only_a_call_repeats_a_pass(call, runs):
    vsl = f"""channel int Image:Count
    material P {{ param int passes = 3; image processing {{ Image:Count += passes; {call} }} }}"""
    assert (
        render(speckled([{"use": "P"}], vsl), channels="Image:Count").channels["Image:Count"] == 3 * runs
    ).all()


def test_random_numbers_and_the_sky_do_not_depend_on_threads():
    vsl = "material Grain { image processing { Image:Illumination = random() * environment((0, 1, 0)) } }"
    scene = speckled([{"use": "Grain"}], vsl, (300, 100))
    scene.environment = {"color": 2}
    one, three = (render(scene, threads=threads).image for threads in (1, 3))
    assert (one == three).all()
    assert (one.mean(), one.std()) == pytest.approx((1, 3**-0.5), abs=0.02)


def test_passes_can_run_again_on_the_same_render():
    renderer = Renderer(speckled([{"use": "Exposure", "stops": 2, "tint": [1, 0.5, 1]}]))
    rendered = renderer.render_window()
    for _ in range(2):
        assert (run_passes(renderer, rendered).picture == rendered.picture * [4, 2, 4]).all()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"use": "Endless"}, r"<vsl>:\d+:\d+: error: this loop had not ended"),
        ({"use": "Matte"}, "has no 'image processing' shader"),
        ({"use": "Glow", "radious": 1}, "did you mean 'radius'"),
        ({"use": "Again"}, "may run 1,024 passes, counting repeats, but this makes 1,025"),
        ({"use": "Exposure", "stops": "Surface:Wear"}, "cannot read Surface:Wear"),
        ({}, "expected 'use'"),
    ],
)
def test_errors_in_passes(entry, message):
    vsl = """
    material Endless { image processing { while (Image:Illumination.r >= 0) Image:Illumination += 1 } }
    material Again { image processing { repeat_pass(Image:Pass + 2) } }"""
    with pytest.raises(UserError, match=message):
        render(speckled([entry], vsl))


def test_a_warm_render_with_new_values_parses_nothing():
    script = """if True:
        import sys
        from pipeline import Scene, render
        render(Scene(render={"size": [8, 8]}, post=[{"use": "Glow", "radius": float(sys.argv[1])}]))
        print("lark" in sys.modules)"""
    said = [subprocess.check_output([sys.executable, "-c", script, radius], text=True) for radius in "37"]
    assert said[1] == "False\n"


def test_tone_mapping():
    before, after = before_and_after(speckled([{"use": "ToneMap", "exposure": 1, "white": 4}]))
    np.testing.assert_allclose(after, np.minimum(2 * before / (1 + 2 * before) * 1.25, 1), rtol=1e-5)


@pytest.mark.parametrize("radius", [3, 12, 60])
def test_glow_is_a_bell_curve_that_keeps_its_light(radius):
    scene = speckled([{"use": "Glow", "radius": radius, "strength": 1}], size=(151, 151), material="Spark")
    before, after = before_and_after(scene)
    halo = (after - before)[..., 0]
    bell = np.exp(-0.5 * (np.arange(-75, 76) / (radius / 3)) ** 2)
    expected = 1000 * np.outer(bell, bell) / bell.sum() ** 2
    assert halo.sum() == pytest.approx(1000, rel=1e-4)
    assert abs(halo - expected).max() < 0.06 * expected.max()


def test_glow_leaves_dim_light_alone():
    before, after = before_and_after(speckled([{"use": "Glow", "threshold": 5, "radius": 1e30}]))
    assert (before == after).all()


@pytest.mark.parametrize("hides_sky", [True, False])
def test_depth_fog(hides_sky):
    post = [{"use": "DepthFog", "color": 0.5, "density": 0.2, "start": 1, "hides_sky": hides_sky}]
    image = render(scene_of([ball("Emitter")], post=post, render={"size": [5, 5]})).image
    assert image[2, 2, 0] == pytest.approx(0.5 + 0.5 * np.exp(-0.2 * 3))
    assert image[0, 0, 0] == 0.5 * hides_sky


@pytest.mark.parametrize("width", [0, 1, 2, 5])
def test_outlines_have_their_width(width):
    right = {
        "shape": "rectangle",
        "corner": [0, -9, 1],
        "u": [9, 0, 0],
        "v": [0, 18, 0],
        "material": "Emitter",
    }
    scene = scene_of(
        [wall(0, "Emitter"), right], post=[{"use": "Outline", "width": width}], render={"size": [20, 8]}
    )
    for row in render(scene).image[..., 0]:
        assert np.flatnonzero(row == 0).tolist() == list(range(10 - (width + 1) // 2, 10 + width // 2))
