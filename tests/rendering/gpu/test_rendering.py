"""Each way of asking for --device cuda, on the emulated device, against the same on the CPU."""

import numpy as np
import pytest

from benchmarks.studio_client import connected, running_studio
from pipeline import load, render, render_frames
from pipeline.rendering.gpu.gpu_renderer import GpuRenderer, connection
from pipeline.tools.cli.main import run
from tests.support import ball, scene_of, wall
from vsl.diagnostics import UserError

pytestmark = pytest.mark.usefixtures("emulated")


def assert_alike(gpu, cpu):
    assert cpu.image.std() > 0.01 and gpu.rays == cpu.rays
    np.testing.assert_allclose(gpu.image, cpu.image, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"samples": 130},
        {"region": [5, 3, 17, 12]},
        {"samples": 64, "noise": 0.02},
        {"samples": 4, "shutter": 1},
    ],
    ids=["plain", "more samples than a launch takes", "region", "adaptive", "motion blur"],
)
def test_render(small, settings):
    assert_alike(render(small, device="cuda", **settings), render(small, **settings))


def test_frames(small):
    gpu, cpu = (
        [result for _, result in render_frames(small, [1, 2], device=each)] for each in ("cuda", "cpu")
    )
    assert cpu[0].rays != cpu[1].rays
    for pair in zip(gpu, cpu, strict=True):
        assert_alike(*pair)


def test_the_command_line(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(["render", str(small), "--device", "cuda", "-o", "still.npy"]) == 0
    np.testing.assert_allclose(np.load("still.npy"), render(small).image, atol=1e-5)


def test_the_studio(small, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with running_studio(small, "--device", "cuda") as address, connected(address) as client:
        before = client.finished()["pixels"]
        after = client.change("edit", values=[[["materials", "ball", "level"], 0.25]])["pixels"]
    assert 0 < after[8, 12, 2] < before[8, 12, 2]


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["trace", "--pixel", "1,1"], "trace does not run on the GPU"),
        (["render", "--cluster", "local"], "--cluster does not run on the GPU"),
        (
            ["dump", "--channels", "Cryptomatte:Object", "-o", "a.exr"],
            "Cryptomatte is not recorded on the GPU",
        ),
    ],
)
def test_what_does_not_run_there_is_refused_by_name(small, words, name, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run([*words, str(small), "--device", "cuda"]) in (1, 2)
    assert name in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_an_unknown_device(small):
    with pytest.raises(ValueError, match="'device' must be 'cpu' or 'cuda', not 'gpu'"):
        render(small, device="gpu")


def test_a_nan_is_traced_to_its_line(small):
    scene = load(small, ["ball.level=-1"])
    gpu, cpu = ([str(each) for each in render(scene, device=device).warnings] for device in ("cuda", "cpu"))
    assert gpu == cpu and "sqrt(sum)" in "".join(gpu)


def test_an_endless_loop_is_a_located_error_and_spoils_nothing(small):
    with pytest.raises(UserError, match=r"(?s)this loop had not ended.*for \(int i"):
        render(load(small, ["ball.turns=1"]), device="cuda")
    assert_alike(render(small, device="cuda"), render(small))


HALL_VSL = """
material Air { surface properties {
    Surface:Color = 0; Surface:Transparency = 1; Surface:Refraction = 1; Volume:Priority = -1
} }
material Wall { surface properties { Surface:Color = 0; Surface:Reflection = 1; Surface:Illumination = 1 } }
"""


def hall_of_mirrors(shells):
    """A ray enters each shell at every bounce. The room outranks them, so they cost no depth."""
    room = ball(["Air", "Filled"], radius=20)
    objects = [room, wall(-9, "Wall"), wall(9, "Wall", -1)]
    objects += [ball("Air", radius=radius) for radius in np.linspace(1, 3, shells)]
    vsl = HALL_VSL + "material Filled { surface properties { Volume:Priority = 1 } }"
    return scene_of(objects, vsl, fov=1e-5, render={"depth": 128, "threshold": 0})


def test_a_trapped_ray_may_enter_media_at_every_bounce():
    assert render(hall_of_mirrors(3), device="cuda").image == pytest.approx(128)


@pytest.mark.parametrize(("shells", "limit"), [(9, "2,048 entries into media"), (300, "inside 256 media")])
def test_too_many_media_are_a_located_error(shells, limit):
    with pytest.raises(UserError, match=rf"<vsl>:2:.*{limit}"):
        render(hall_of_mirrors(shells), device="cuda")


def test_progress_is_heard_and_a_render_can_be_cancelled(small):
    renderer, shares = GpuRenderer(load(small, ["render.size=[200,200]", "render.samples=65536"])), []

    def progress(share):
        shares.append(share)
        if share > 0:
            renderer.cancel()

    assert 0 < renderer.render_window(progress=progress).rays["camera"] < 200 * 200 * 65536 // 10
    assert shares == sorted(shares)


def test_a_process_that_has_ended_is_an_error_and_is_started_again(small):
    renderer = GpuRenderer(load(small))
    connection().child.end()
    with pytest.raises(UserError, match="the process that drives the GPU ended"):
        renderer.render_window()
    assert_alike(render(small, device="cuda"), render(small))
