"""`channelray preview`."""

import numpy as np
import pytest
from pytest import approx

from pipeline.cli.main import run

OWN = """
material Red { param float level = 1; surface finishing { Surface:Illumination = (level, 0, 0) } }
material Green { background { Surface:Illumination = (0, 5, 0) } }
material Blue { light properties { Light:Illumination = (0, 0, 9) } }
material Flat { param float level = 1; image processing { Image:Illumination = level } }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.vsl").write_text(OWN)
    (tmp_path / "one.vsl").write_text('import "glass.vsl"\n' + OWN.strip().splitlines()[0])
    return tmp_path


def preview(*words):
    assert run(["preview", *words, "--size", "32x24", "--samples", "1", "-o", "out.npy"]) == 0
    return np.load("out.npy")


def test_a_stock_material_is_written_under_its_name(folder):
    assert run(["preview", "Glass", "--size", "16x12", "--samples", "1"]) == 0
    assert (folder / "Glass.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["own.vsl:Red", "one.vsl"])
def test_a_surface_goes_on_the_ball_and_takes_its_parameters(name):
    assert preview(name, "--set", "level=0.25")[10, 16] == approx([0.25, 0, 0])


def test_other_materials_go_where_their_shaders_run():
    assert preview("own.vsl:Green")[0, 0] == approx([0, 5, 0])
    red, _, blue = preview("own.vsl:Blue")[-1, 4]
    assert blue > 20 * red
    assert preview("own.vsl:Flat", "--set", "level=3") == approx(3)


def test_keys_with_a_dot_change_the_scene():
    assert preview("own.vsl:Red", "--set", "materials.preview.level=2")[10, 16] == approx([2, 0, 0])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["Glas"], "did you mean 'Glass'"),
        (["own.vsl"], "Red, Green, Blue, Flat"),
        (["own.vsl:Rde"], "did you mean 'Red'"),
        (["gone.vsl"], "gone.vsl"),
        (["Glass", "--set", "iro=2"], "no parameter 'iro'"),
    ],
)
def test_mistakes_are_explained(capsys, folder, words, message):
    assert run(["preview", *words]) in (1, 2)
    assert message in capsys.readouterr().err
    assert not list(folder.glob("*.png"))
