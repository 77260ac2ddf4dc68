"""Slips that newcomers make, and the first words of what they are told."""

import pytest

from pipeline.cli.main import run
from tests.support import ball, center, scene_of

MESH = '[[objects]]\nshape = "sphere"\n[[objects]]\nshape = "mesh"\nfile = "./gone.obj"'
CASES = [
    (MESH, "s.toml:5:8: error: cannot read", "gone.obj"),
    ('[render]\ninclude = ["a.vsl"]', "s.toml:2:1: error: [render] has no key", "above the first table"),
    ('[materials.a]\nuse = "Glow"\n[[post]]\nuse = "a"', "s.toml:4:7: error: 'use' takes a VSL", "an entry"),
    ('vsl = "const float X = lerp(0, 1, 0.5)"', "<vsl>:1:17: error: unknown function 'lerp'", "use 'mix'"),
]


@pytest.mark.parametrize("command", ["render", "check", "graph"])
@pytest.mark.parametrize(("text", "start", "words"), CASES)
def test_the_message(tmp_path, monkeypatch, capsys, command, text, start, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text(text)
    assert run([command, "s.toml"]) == 1
    said = capsys.readouterr().err
    assert said.startswith(start)
    assert words in said


def test_the_texture_letters_of_glsl_pick_components():
    vsl = "material M { surface properties { Surface:Illumination = fma((1, 2, 3).pts, 2, 1) } }"
    assert center(scene_of([ball("M")], vsl)).tolist() == [7, 5, 3]
