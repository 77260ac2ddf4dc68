"""Environment images and the procedural sky."""

import numpy as np
import OpenImageIO as oiio
import pytest
from pytest import approx

from pipeline import UserError, load, render, write_image
from tests.support import ball, center, scene_of

MAP = np.random.default_rng(4).random((4, 8, 3)).astype(np.float32) * 1e5
DIRECTIONS = np.random.default_rng(5).normal(size=(20, 3))
DIRECTIONS /= np.linalg.norm(DIRECTIONS, axis=1, keepdims=True)


@pytest.fixture
def image(tmp_path):
    write_image(tmp_path / "sky.exr", MAP)
    return str(tmp_path / "sky.exr")


def seen(direction, vsl="", **environment):
    return center(scene_of([], vsl, (0, 0, 0), tuple(direction), environment=environment))


def expected(direction):
    x, y, z = direction
    u, v = np.arctan2(z, x) / (2 * np.pi) + 0.5, np.arcsin(y) / np.pi + 0.5
    rows = [[np.interp(u * 8 - 0.5, range(8), row[:, c], period=8) for row in MAP] for c in range(3)]
    return [np.interp((1 - v) * 4 - 0.5, range(4), column) for column in rows]


def test_the_mapping(image):
    for direction in DIRECTIONS:
        assert seen(direction, image=image) == approx(expected(direction), rel=1e-4)


@pytest.mark.parametrize("z", [-1e-9, 0, 1e-9])
def test_the_seam_is_the_mean_of_the_end_columns(image, z):
    assert seen((-1, 0, z), image=image) == approx(MAP[1:3, [0, -1]].mean(axis=(0, 1)), rel=1e-5)


def test_each_pole_shows_only_its_own_row(tmp_path):
    write_image(tmp_path / "rows.exr", np.ones((4, 8, 3)) * np.array([1, 2, 3, 4])[:, None, None])
    assert seen((0, 1, 0), image=str(tmp_path / "rows.exr")) == approx([1] * 3)
    assert seen((0, -1, 0), image=str(tmp_path / "rows.exr")) == approx([4] * 3)


@pytest.mark.parametrize("rotation", [90, -270, 360_090])
def test_rotation_turns_it_as_it_would_an_object(image, rotation):
    x, y, z = DIRECTIONS[0]
    turned = seen((z, y, -x), image=image, rotation=rotation, intensity=0.5)
    assert turned * 2 == approx(expected((x, y, z)), rel=1e-4)


def test_a_background_shader_reads_the_image(image):
    vsl = "material Opposite { background { Surface:Illumination = environment(-7 * Ray:Direction) } }"
    assert seen(DIRECTIONS[1], vsl, image=image, material="Opposite") == approx(
        expected(-DIRECTIONS[1]), rel=1e-4
    )


def test_a_mirror_shows_it(image):
    scene = scene_of([ball("Mirror")], environment={"image": image})
    assert center(scene) == approx(expected((0, 0, 1)), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "stored", "value"), [("a.hdr", np.float32(12), 12), ("a.png", np.uint8(128), 0.21586)]
)
def test_other_formats(tmp_path, name, stored, value):
    assert oiio.ImageBuf(np.full((4, 8, 3), stored)).write(str(tmp_path / name))
    assert seen((1, 2, 3), image=str(tmp_path / name)) == approx([value] * 3, rel=1e-4)


@pytest.mark.parametrize("keep", [None, 0, 0.7])
def test_a_missing_or_cut_short_image_is_named(tmp_path, image, keep):
    whole = (tmp_path / "sky.exr").read_bytes()
    if keep is not None:
        (tmp_path / "bad.exr").write_bytes(whole[: int(len(whole) * keep)])
    (tmp_path / "s.toml").write_text('[environment]\nimage = "bad.exr"\n')
    with pytest.raises(UserError, match=r"s\.toml:2:.*bad\.exr"):
        render(load(tmp_path / "s.toml"), size=[1, 1])


def test_the_procedural_sky():
    sun = np.array([1, 0.5, 0.5]) / 1.5**0.5
    for direction in [*DIRECTIONS[:5], sun, np.array([0.8, 0.36, 0.48])]:
        t, glow = (direction[1] + 1) / 2, max(direction @ sun, 0) ** 128
        color = np.array([[0.8, 0.9, 1], [0.3, 0.5, 0.9], [1, 0.9, 0.7]]).T @ (1 - t, t, glow)
        assert seen(direction, material="Sky") == approx(color, rel=1e-4)
