import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import pipeline
from pipeline.tools.cli.main import run

SCENE = """
render = {size = [16, 12], samples = 1}
environment.color = [0, 0, 0.5]
materials.lamp = {use = "Emitter", color = [1, 0.5, 0]}
objects = [{shape = "sphere", material = "lamp"}]
"""
COMMAND = [sys.executable, "-m", "pipeline.tools.cli"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scenes").mkdir()
    (tmp_path / "scenes/ball.toml").write_text(SCENE)
    return tmp_path


def test_the_default_output_and_silence(capsys):
    assert run(["render", "scenes/ball.toml"]) == 0
    assert pipeline.read_image("ball.png")[6, 8] == pytest.approx([1, 0.5, 0], abs=0.004)
    assert capsys.readouterr() == ("", "")


def test_options_and_stats(folder):
    options = "--size 9x7 --threads 2 --set materials.lamp.color=3 --stats s.json -o a.npy"
    assert run(["render", "scenes/ball.toml", *options.split()]) == 0
    pixels, stats = np.load("a.npy"), json.loads((folder / "s.json").read_text())
    assert (pixels.shape, pixels[3, 4].tolist(), pixels[0, 0].tolist()) == ((7, 9, 3), [3, 3, 3], [0, 0, 0.5])
    assert (stats["rays"]["camera"], stats["rays"]["camera_hits"]) == (63, (pixels[..., 0] == 3).sum())
    assert set(stats["seconds"]) == {"load", "compile", "build", "render", "write"}


def test_stats_on_standard_output_join_what_is_there(capfd):
    os.write(1, b"[")
    assert run(["render", "scenes/ball.toml", "--stats", "/dev/stdout"]) == 0
    os.write(1, b"]")
    assert json.loads(capfd.readouterr().out)[0]["rays"]["camera"] == 16 * 12


def test_python_overrides_leave_the_scene_alone():
    scene = pipeline.load("scenes/ball.toml")
    pixels = pipeline.render(scene, size=(9, 7)).channels["Surface:Illumination"]
    assert (pixels.shape, pixels[3, 4].tolist(), scene.render.size) == ((7, 9, 3), [1, 0.5, 0], (16, 12))
    with pytest.raises(pipeline.UserError, match="did you mean 'depth'"):
        pipeline.render(scene, dept=3)
    scene.camera.fov = 0
    with pytest.raises(pipeline.UserError, match="'fov'"):
        pipeline.render(scene)


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        ("", 2, "COMMAND"),
        ("rendr", 2, "did you mean 'render'"),
        ("scenes/ball.toml", 2, "did you mean 'render scenes/ball.toml'"),
        ("render gone.toml", 1, "cannot read 'gone.toml'"),
        ("render scenes/ball.toml --size 12", 2, "such as 800x600"),
        ("render scenes/ball.toml --depth 999", 2, "from 1 to 256"),
        ("render scenes/ball.toml --threshold nan", 2, "finite"),
        ("render scenes/ball.toml --threads 0", 2, "above 0"),
        ("render scenes/ball.toml --set render.dept=1", 2, "did you mean 'depth'"),
        ("render scenes/ball.toml -o gone/a.png", 2, "does not exist"),
        ("render scenes/ball.toml -o a.png --stats a.png", 2, "two outputs"),
        ("render scenes/ball.toml --stats scenes/ball.toml", 2, "reads that file"),
    ],
)
def test_refusals(capsys, call, status, words):
    assert run(call.split()) == status
    assert words in capsys.readouterr().err
    assert os.listdir() == ["scenes"]


def test_the_default_output_never_replaces_a_texture(folder, capsys):
    (folder / "ball.png").write_text("precious")
    assert run(["render", "scenes/ball.toml", "--set", "materials.lamp.map=../ball.png"]) == 2
    assert (folder / "ball.png").read_text() == "precious"


def test_version(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out.startswith("channelray 0.")


def test_a_warm_render_imports_nothing_heavy():
    assert run(["render", "scenes/ball.toml"]) == 0
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "render", "scenes/ball.toml"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"lark", "rich", "OpenImageIO", "vsl.front", "vsl.tree", "vsl.back"}


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*COMMAND, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_a_terminal_shows_progress_and_ctrl_c_writes_nothing():
    screen, terminal = os.openpty()
    process = subprocess.Popen(
        [
            *COMMAND,
            "render",
            "scenes/ball.toml",
            "--size",
            "1000x1000",
            "--samples",
            "65536",
            "--threads",
            "1",
        ],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        # A shell starts background jobs with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    try:
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    finally:
        process.kill()
        os.close(screen)
    assert b"ball.toml" in shown
    assert os.listdir() == ["scenes"]


@pytest.mark.parametrize(
    ("finishing", "extras"),
    [
        ("", set()),
        ("trace(Surface:Position, Surface:Normal, 1)", {"custom"}),
        ("Surface:Illumination = reflection_probe(0, 1)", {"bake"}),
    ],
)
@pytest.mark.parametrize("command", ["render", "dump", "trace --pixel 8,6", "render --frames 1-2"])
def test_stats_have_fixed_keys_and_extras_that_are_not_zero(folder, command, finishing, extras):
    shader = f'vsl = "material Emitter {{ param color color; surface finishing {{ {finishing} }} }}"'
    (folder / "s.toml").write_text(shader + SCENE)
    assert run([*command.split(), "s.toml", "--stats", "s.json"]) == 0
    stats = json.loads((folder / "s.json").read_text())
    rays = {"camera", "camera_hits", "reflection", "refraction", "shadow", "terminated"}
    assert set(stats["rays"]) == rays | (extras & {"custom"})
    assert set(stats["seconds"]) == {"load", "compile", "build", "render", "write"} | (extras & {"bake"})


def test_a_render_says_once_where_to_see_prints(folder, capsys):
    (folder / "m.vsl").write_text(
        "void say() { print(1) }\n"
        "material Loud { surface properties { say() } surface finishing { print(2) } }"
    )
    (folder / "s.toml").write_text('include = ["m.vsl"]' + SCENE)
    assert run(["render", "s.toml"]) == 0
    assert capsys.readouterr() == ("", "")
    for _ in ("compiled", "cached"):
        assert run(["render", "s.toml", "--set", "objects.0.material=Loud"]) == 0
        out, said = capsys.readouterr()
        assert said.startswith("m.vsl:1:14: note: print() shows nothing")
        assert (out, said.count("channelray trace")) == ("", 1)


def test_short_forms_of_set():
    settings = ["depth=2", "lamp.color=3", "objects[0].radius=4"]
    scene = pipeline.load("scenes/ball.toml", settings)
    assert (scene.render.depth, scene.materials["lamp"]["color"], scene.objects[0].radius) == (2, 3, 4)


def test_a_word_for_a_colour_parameter_gives_one_plain_error(capsys):
    assert run(["render", "scenes/ball.toml", "--set", "materials.lamp.color=red"]) == 1
    expected = """--set:1:1: error: 'color': expected one number, three, or "#rrggbb", not 'red'\n"""
    assert capsys.readouterr().err.startswith(expected)


def test_an_npz_has_just_the_channels_asked_for(capsys):
    assert run(["dump", "scenes/ball.toml", "--channels", "surface:normal", "-o", "d.npz"]) == 0
    assert np.load("d.npz").files == ["Surface:Normal"]
    assert run(["dump", "scenes/ball.toml", "--channels", "Normal", "-o", "d.npz"]) == 2
    assert "did you mean 'Surface:Normal'?" in capsys.readouterr().err
