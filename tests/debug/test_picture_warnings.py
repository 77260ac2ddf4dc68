"""Mistakes that spoil a picture, which both a render and `check` warn of."""

import json
import subprocess
import sys

import pytest

import materials
from pipeline import render
from pipeline.debug import check_files

LIT = "environment = { color = 1 }"
SPLIT = "surface properties { Surface:Reflection = 0.3; Surface:Transparency = 0.6 }"
MIRROR = "surface properties { Surface:Reflection = 0.3 }"
BY_REFLECTION = "Surface:Illumination += Traced Ray:Illumination * Surface:Reflection"


@pytest.fixture
def write(tmp_path):
    def scene(material="Matte", vsl="", rest=LIT):
        path = tmp_path / "scene.toml"
        objects = f'objects = [{{ shape = "sphere", material = {json.dumps(material)} }}]'
        path.write_text(f"{objects}\nvsl = '''\n{vsl}'''\nrender = {{ size = [4, 4], samples = 1 }}\n{rest}")
        return path

    return scene


def messages(path, *overrides):
    return [each.message for each in check_files([path], overrides)]


def command(*words):
    code = "import sys; from pipeline.tools.cli.main import main; sys.exit(main())"
    line = [sys.executable, "-X", "importtime", "-c", code, *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("properties", "body", "warns"),
    [
        (SPLIT, BY_REFLECTION, True),
        (SPLIT, "color c = Traced Ray:Illumination; Surface:Illumination += Surface:Transparency * c", True),
        (SPLIT, f"if (Traced Ray:Kind == REFLECTION) {BY_REFLECTION}", True),
        (SPLIT, f"{BY_REFLECTION} * Traced Ray:Weight", False),
        (SPLIT, "default(); Surface:Illumination += 0.1 * Surface:Reflection", False),
        (MIRROR, BY_REFLECTION, False),
    ],
)
def test_secondary_rays_weighted_by_the_surface(write, properties, body, warns):
    found = check_files([write("M", f"material M {{ {properties}\nsecondary ray {{ {body} }} }}")])
    assert [(each.where.line, "Traced Ray:Weight" in each.notes[0]) for each in found] == [(4, True)] * warns


@pytest.mark.parametrize(("more", "warns"), [("", True), ("Image:Illumination *= Image:Color", False)])
def test_image_color_is_not_the_picture(write, more, warns):
    vsl = f"material P {{ image processing {{ Image:Color = 1 - Image:Color; {more} }} }}"
    found = check_files([write(vsl=vsl, rest=f'{LIT}\npost = [{{ use = "P" }}]')])
    assert [each.notes for each in found] == [("the picture is Image:Illumination",)] * warns


LAYERS = """
material Darken { surface properties { Surface:Color *= 0.5 } }
material Top { surface properties { if (Surface:Position.y > 0) Surface:Color = 1 } }
material Leaves { surface properties { if (Surface:Position.y > 0) return; Surface:Color = 1 } }
material Shine { surface properties { Surface:Specular = Surface:Color } }
"""


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ("Checker Plastic", "'Plastic' always replaces the Surface:Color that 'Checker' writes"),
        ("Checker Marble", "'Marble' always replaces the Surface:Color that 'Checker' writes"),
        ("Matte Glass", "'Glass' always replaces the Surface:Color that 'Matte' writes"),
        ("Metal Matte", "'Matte' adds diffuse light to all that 'Metal' reflects"),
        ("Glass Plastic", "'Plastic' adds diffuse light to all that 'Glass' reflects"),
        ("Mirror Matte", "'Matte' adds diffuse light to all that 'Mirror' reflects"),
        ("Mirror Principled", "'Principled' adds diffuse light to all that 'Mirror' reflects"),
        ("Mirror Imported", "'Imported' adds diffuse light to all that 'Mirror' reflects"),
        ("Glass Principled", "'Principled' adds diffuse light to all that 'Glass' reflects"),
        ("Principled Mirror", "'Mirror' always replaces the Surface:Color that 'Principled' scatters"),
        *((f"Principled {later}", None) for later in ("Checker", "Cutout", "Bump")),
        ("Glass Metal", "'Metal' adds its own rays to all that 'Glass' reflects"),
        ("RoughMetal PathDiffuse", "'PathDiffuse'"),
        *((layers, None) for layers in ("Plastic Checker", "Matte Checker", "Glass Checker", "Bump Metal")),
        *((f"Checker {later}", None) for later in ("Darken", "Top", "Leaves", "Shine Matte")),
    ],
)
def test_lists(write, layers, expected):
    found = check_files([write(layers.split(), LAYERS)])
    assert [(each.where.line, expected in each.message) for each in found] == [(1, True)] * bool(expected)


@pytest.mark.parametrize(
    ("color", "warns"), [("0.7", False), ("[0, 0.8, 0]", True), ("Surface:Normal", False)]
)
@pytest.mark.parametrize("paint", ["Matte", "Imported"])
def test_a_mirror_under_a_matte_is_judged_by_its_values(write, paint, color, warns):
    entries = f'materials = {{ gloss = {{ use = "Mirror", tint = 0.3 }}, paint = {{ use = "{paint}" }} }}'
    path = write(["Bump", "gloss", "paint"], rest=f"{LIT}\n{entries}")
    assert len(messages(path, f"materials.paint.color={color}")) == warns


@pytest.mark.parametrize(
    ("material", "overrides", "warns"),
    [
        *((name, [], True) for name in ("Matte", "Glass", "Imported", "PathDiffuse")),
        ("Emitter", [], False),
        ("e", ['materials.e={use="Emitter",color=0}'], True),
        ("e", ['materials.e={use="Emitter",color="Surface:Normal"}'], False),
        ("e", ['materials.e={use="Imported",emission=1}'], False),
        ("Matte", ["render.ambient=0.1"], False),
        ("Matte", ["environment.material=Sky"], False),
        ("Matte", ["environment.color=1", "environment.intensity=0"], True),
    ],
)
def test_nothing_gives_light(write, material, overrides, warns):
    expected = ["the picture is black, since nothing in the scene gives light"] * warns
    assert messages(write(material, rest=""), *overrides) == expected


def test_a_warm_render_warns_as_check_does_without_the_compiler(write, tmp_path):
    path = write(["Checker", "M"], f"material M {{ {SPLIT}\nsecondary ray {{ {BY_REFLECTION} }} }}", rest="")
    path.write_text(path.read_text().replace('"M"]', '"Matte", "M"]'))
    expected = sorted(map(str, check_files([path])))
    assert len(expected) == 3
    assert sorted(map(str, render(path).warnings)) == expected
    warm = command("render", path, "-o", tmp_path / "out.png")
    assert warm.returncode == 0
    assert all(each in warm.stderr for each in expected)
    assert " lark" not in warm.stderr


def test_a_mode_refuses_other_values(write):
    vsl = """const int FAST = 4
    material M { param int mode = one_of(FAST, -1); surface properties { Surface:Illumination = mode } }"""
    path = write("m", vsl, 'materials.m = { use = "M" }')
    assert render(path).image.max() == 4
    assert messages(path, "materials.m.mode=-1") == []
    assert messages(path, "materials.m.mode=0") == ["'mode': expected one of -1, 4, not 0"]
    assert messages(write("M", vsl.replace("param int", "param float")))[0].startswith("'one_of' takes")


def test_check_takes_set(write):
    checked = command("check", write(), "--set", 'materials.m={use="TracedReflections",HitLighting=3}')
    assert checked.returncode == 2
    assert "'HitLighting': expected one of 0, 1, 2, not 3" in checked.stderr


def test_stock_files_raise_no_false_alarm():
    assert check_files(materials.FOLDER.glob("*.vsl")) == []


def test_a_function_may_make_light_from_its_argument(write):
    vsl = """void glow(float amount) { amount *= 2; Surface:Illumination = amount }
    material M { surface properties { glow(1) } }"""
    assert messages(write("M", vsl, rest="")) == []
