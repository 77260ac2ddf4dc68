import itertools
import math

import numpy as np
import pytest

from pipeline import UserError, render
from pipeline.rendering import progressive
from pipeline.rendering.film import FilmRecord, Window
from pipeline.rendering.pixel_filter import sample_places
from pipeline.rendering.renderer import Renderer
from pipeline.scene.settings import Render
from pipeline.tools.cluster.windows import joined, windows
from tests.support import scene_of

VSL = """
channel color Surface:Paint
material Sky {
    param float edge = 0
    param float grain = 0
    param float bad_below = -1
    background {
        // A hash is not stratified, so the error is that of independent samples.
        float u = fract(random() * 4099.7 + random() * 1021.3)
        Surface:Illumination = Camera:Pixel.x < edge ? 0 : 1 + grain * (2 * u - 1)
        Surface:Illumination += 0 * sqrt(u - bad_below)
        Surface:Paint = Surface:Illumination
    }
}
material Place {
    image processing {
        Image:Illumination += (Image:Pixel / Image:Size, neighbor(Image:Pixel, 0, 0).y + random())
    }
}
"""
FACTS = ["Image:Samples", "Image:Variance", "Surface:Paint", "Diagnostic:Rays"]


def sky(edge=-9, grain=0, bad_below=-1, post=(), **settings):
    return scene_of(
        vsl=VSL,
        materials={"sky": {"use": "Sky", "edge": edge, "grain": grain, "bad_below": bad_below}},
        environment={"material": "sky"},
        render={"size": [42, 38], **settings},
        post=list(post),
    )


@pytest.mark.parametrize("stopping", [{}, {"seconds": 1e6}])
def test_an_edge_follows_the_filters_integral(stopping):
    centers = np.arange(8) + 0.5
    smooth = render(sky(edge=4.2, size=[8, 1], samples=256, **stopping)).image[0, :, 0]
    assert smooth == pytest.approx(
        [(1 + math.erf((x - 4.2) / 0.4 / 2**0.5)) / 2 for x in centers], abs=1 / 256
    )
    box = render(sky(edge=4.2, size=[8, 1], samples=256, filter="box", **stopping)).image[0, :, 0]
    assert box == pytest.approx(np.clip(centers + 0.5 - 4.2, 0, 1), abs=1 / 256)


def test_a_single_sample_goes_through_the_centre():
    assert sample_places(Render(samples=1, noise=0.1)).tolist() == [[0.5, 0.5]]


def test_every_batch_of_an_adaptive_render_is_stratified():
    places = sample_places(Render(samples=512, noise=0.1, filter="box"))
    for batch in progressive._growing(512, 1):
        for bits in range(len(batch).bit_length()):
            strata = places[batch] * [1 << bits, len(batch) >> bits] // 1
            assert len(np.unique(strata, axis=0)) == len(batch)


def test_pixels_stop_at_the_error_that_was_asked_for():
    result = render(sky(edge=20, grain=1, samples=4096, noise=0.04, filter="box"), channels=FACTS)
    samples, noisy = result.channels["Image:Samples"], result.image[:, 20:]
    assert (samples[:, :20] == 16).all() and samples.sum() == result.rays["camera"]
    # A uniform deviate of this range has a variance of 1/3.
    assert samples[:, 20:].mean() == pytest.approx(1 / 3 / 0.04**2, rel=0.25)
    assert noisy.std() == pytest.approx(0.04, rel=0.15) and noisy.mean() == pytest.approx(1, abs=0.005)
    assert (result.channels["Diagnostic:Rays"] == samples).all()
    assert result.channels["Surface:Paint"] == pytest.approx(result.image, abs=1e-6)


@pytest.mark.parametrize("samples", [2, 7, 16])
def test_variance_is_that_of_the_mean_and_changes_no_pixel(samples):
    scene = sky(grain=1, samples=samples)
    result = render(scene, channels=FACTS)
    assert result.channels["Image:Variance"].mean() == pytest.approx(1 / 3 / samples, rel=0.1)
    assert result.image == pytest.approx(render(scene).image, abs=1e-6)


def test_adaptive_pixels_depend_on_neither_threads_nor_windows():
    scene = sky(edge=13, grain=1, samples=101, noise=0.07, region=[3, 5, 41, 38])
    whole = render(scene, threads=1, region=None).image
    assert (render(scene, threads=3).image == whole[5:, 3:41]).all()
    renderer, region = Renderer(scene), Window(3, 5, 41, 38)
    parts = {window: renderer.render_window(window) for window in windows(region, 4)}
    assert len(parts) == 4 and (joined(region, parts).picture == whole[5:, 3:41]).all()


@pytest.mark.parametrize("ticks", [1e-9, 12, 25, 40])
def test_a_picture_that_runs_out_of_time_is_whole(monkeypatch, ticks):
    monkeypatch.setattr(progressive, "perf_counter", itertools.count().__next__)
    result = render(sky(size=[200, 150], samples=4096, seconds=ticks), channels=FACTS, threads=1)
    samples = result.channels["Image:Samples"]
    assert (result.image == 1).all() and samples.sum() == result.rays["camera"]
    assert 1 <= samples.min() <= samples.max() <= min(2 * samples.min(), 64)
    assert (samples.max() > 1) == (ticks > 1)


def test_bad_samples_are_left_out_of_batches():
    rendered = Renderer(sky(bad_below=0.5, samples=64, seconds=1e6)).render_window()
    assert (rendered.picture == 1).all() and rendered.bad_sample.total > 64


def test_a_region_is_that_part_of_the_picture_after_the_passes_too():
    scene = sky(grain=1, samples=4, post=[{"use": "Place"}])
    assert (render(scene, region=(5, 7, 30, 19)).image == render(scene).image[7:19, 5:30]).all()


@pytest.mark.parametrize("region", [[0, 0, 43, 38], [5, 5, 5, 9], [0, 9, 4, 3]])
def test_a_region_must_lie_in_the_picture(region):
    with pytest.raises(UserError, match="a part of the 42x38 picture"):
        sky(region=region)


@pytest.mark.parametrize("turns", [1, 2, 3, 4])
def test_a_film_that_is_cut_short_knows_which_pixels_it_has(turns):
    scene = scene_of([], render={"size": [400, 400]}, environment={"color": 1})
    renderer, asked = Renderer(scene, threads=1), itertools.count()
    film = FilmRecord(Window(37, 45, 390, 395), range(1), scene.render, [])
    picture = renderer.trace_film(film, lambda: next(asked) >= turns, lambda: None).picture
    assert 0 < film.share_taken < 1
    assert (film.pixels_taken() == (picture[..., 0] == 1)).all()
