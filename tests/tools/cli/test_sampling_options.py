from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
from PIL import Image

from pipeline import load, read_image, render, write_image
from pipeline.tools.cli.main import run

SCENE = """
render = { size = [24, 16], samples = 64 }
environment.color = [0.1, 0.5, 3]
objects = [{ shape = "sphere" }]
"""
OPTIONS = ["--noise", "0.02", "--region", "3,2,20,15", "--denoise", "--view", "ACES", "--bits", "16"]


@pytest.fixture(autouse=True)
def _scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.toml").write_text(SCENE)


def test_stills_frames_and_python_agree():
    assert run(["render", "a.toml", "-o", "still.png", *OPTIONS]) == 0
    for _ in range(2):
        assert run(["render", "a.toml", "-o", "f#.png", "--frames", "1", "--resume", *OPTIONS]) == 0
    scene = load("a.toml")
    scene.post.append({"use": "Denoise"})
    write_image("own.png", render(scene, noise=0.02, region=(3, 2, 20, 15)).image, view="aces", bits=16)
    still, frame, own = (np.array(Image.open(name)) for name in ("still.png", "f1.png", "own.png"))
    assert own.shape == (13, 17, 3) and (still == own).all() and (frame == own).all()
    assert Path("still.png").read_bytes()[24] == Path("f1.png").read_bytes()[24] == 16


@pytest.mark.parametrize("more", [[], ["--channels", "Surface:Distance"]])
def test_an_exr_of_a_region_lies_in_its_place_in_the_whole_picture(more):
    options = ["render", "a.toml", "--samples", "1", *more]
    assert run([*options, "-o", "whole.exr"]) == 0
    assert run([*options, "-o", "part.exr", "--region", "3,2,20,15"]) == 0
    spec = oiio.ImageBuf("part.exr").spec()
    assert (spec.x, spec.y, spec.width, spec.height) == (3, 2, 17, 13)
    assert (spec.full_x, spec.full_y, spec.full_width, spec.full_height) == (0, 0, 24, 16)
    assert (read_image("part.exr")[2:15, 3:20] == read_image("whole.exr")[2:15, 3:20]).all()
    with pytest.raises(ValueError, match="'region'"):
        write_image("part.exr", np.zeros((2, 2)), size=(24, 16), region=(3, 2, 20, 15))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--region", "1,2,3"], "expected left,top,right,bottom"),
        (["--region", "0,0,25,16"], "--region:1:1: error: 'region' must be the left"),
        (["--region", "0,0,25,16"], "a part of the 24x16 picture, but is [0, 0, 25, 16]\n    0,0,25,16\n"),
        (["--noise", "0"], "noise"),
        (["--seconds", "nan"], "seconds"),
        (["--view", "filmy"], "--view:1:1: error: there is no view 'filmy'"),
        (["--set", "view=filmy"], "--set:1:1: error: there is no view 'filmy'"),
        (["--ocio", "no such.ocio"], "no such.ocio"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(capsys, options, message):
    assert run(["render", "a.toml", *options]) == 2
    assert message in capsys.readouterr().err and not Path("a.png").exists()
