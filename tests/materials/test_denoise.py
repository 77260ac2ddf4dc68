import numpy as np
import pytest

from pipeline import render
from tests.support import scene_of, wall

# Light with a known mean: the colour, times a step across the wall, times noise whose mean is 1.
VSL = """
material Grainy {
    param float grain = 1
    param float contrast = 0
    param float step = 0
    surface properties {
        Surface:Color = 0.5 + contrast * sign(sin(Surface:Position.x * 8) * sin(Surface:Position.y * 8))
        float u = fract(random() * 4099.7 + random() * 1021.3)
        float light = Surface:Position.x > 0 ? 1 + step : 1
        Surface:Illumination = Surface:Color * light * (1 + grain * (2 * u - 1))
    }
}
material Pane {
    param float mirror = 0
    surface properties { Surface:Color = 0; Surface:Reflection = mirror; Surface:Transparency = 1 - mirror }
}
"""
DENOISE = [{"use": "Denoise"}]
VIEWS = {
    "direct": [wall(0, "grainy")],
    "through glass": [wall(2, "glass"), wall(0, "grainy")],
    "in a mirror": [wall(3, "mirror"), wall(6, "grainy", -1)],
}


def picture(view="direct", post=(), samples=16, settings=None, **parameters):
    materials = {
        "grainy": {"use": "Grainy", **parameters},
        "glass": {"use": "Pane"},
        "mirror": {"use": "Pane", "mirror": 1},
    }
    scene = scene_of(VIEWS[view], VSL, materials=materials, post=list(post))
    return render(scene, size=(64, 48), samples=samples, **settings or {}).image


@pytest.mark.parametrize("view", VIEWS)
def test_noise_goes_and_a_texture_fainter_than_it_stays(view):
    clean, noisy = picture(view, contrast=0.03, grain=0), picture(view, contrast=0.03)
    denoised = picture(view, DENOISE, contrast=0.03)
    assert np.mean((denoised - clean) ** 2) < np.mean((noisy - clean) ** 2) / 8
    assert np.polyfit(clean.ravel(), denoised.ravel(), 1)[0] == pytest.approx(1, abs=0.05)
    assert denoised.mean() == pytest.approx(0.5, rel=0.02)


def test_a_shadows_edge_stays_sharp():
    columns = picture(post=DENOISE, step=3, settings={"filter": "box"}).mean(axis=(0, 2))
    assert np.delete(columns, [31, 32]) == pytest.approx([0.5] * 31 + [2] * 31, abs=1.5 / 20)
    # Nine tenths of the step still lie between two neighbouring pixels.
    assert columns[32] - columns[31] > 0.9 * 1.5


def test_fireflies_do_not_grow_into_squares():
    vsl = """material Specks { surface properties {
        float u = fract(random() * 4099.7 + random() * 1021.3)
        Surface:Illumination = u < 0.0003 ? 10000 : u
    } }"""
    noisy, denoised = (
        render(scene_of([wall(0, "Specks")], vsl, post=post), size=(64, 48), samples=16, filter="box").image
        for post in ([], DENOISE)
    )
    is_firefly = noisy > 100
    assert is_firefly[..., 0].sum() > 5
    assert denoised[~is_firefly].max() < 1


def test_a_picture_without_noise_is_left_alone():
    given = {"grain": 0, "step": 0.1, "settings": {"filter": "box"}}
    assert picture(post=DENOISE, **given) == pytest.approx(picture(**given), abs=1e-5)


def test_it_runs_first_wherever_it_is_listed():
    brighter = picture(post=[{"use": "Exposure", "stops": 2}, *DENOISE])
    assert brighter == pytest.approx(4 * picture(post=DENOISE), rel=1e-5)


@pytest.mark.parametrize(
    "settings", [{"samples": 1}, {"samples": 256, "settings": {"noise": 0.1, "region": (9, 9, 50, 40)}}]
)
def test_with_other_ways_of_sampling(settings):
    assert picture(post=DENOISE, **settings).var() < picture(**settings).var() / 8
