import numpy as np
import pytest

from examples.gallery import DOCS, NAMES, page
from pipeline import load, read_image, render
from tests.support import EXAMPLES

ACROSS = 8


def test_the_page_is_current():
    assert (DOCS / "gallery.md").read_text("utf-8") == page(), "run: python -m examples.gallery --page-only"


def blocks(image):
    """The mean of each of 8x8 blocks, with highlights clipped as in a saved picture."""
    rows = np.array_split(np.minimum(image[..., :3], 1), ACROSS)
    return np.array(
        [[cell.mean(axis=(0, 1)) for cell in np.array_split(row, ACROSS, axis=1)] for row in rows]
    )


@pytest.mark.parametrize("name", NAMES)
def test_each_picture_is_what_its_example_renders(name):
    """A small render is compared, so this notices a stale picture and not a subtle change."""
    scene, shown = load(EXAMPLES / f"{name}.toml"), read_image(DOCS / "images" / f"{name}.jpg")
    width, height = scene.render.size
    assert shown.shape[:2] == (height, width)
    for glow in (entry for entry in scene.post if "radius" in entry):
        glow["radius"] *= 72 / height
    result = render(scene, size=[round(72 * width / height), 72], samples=4)
    assert not result.warnings
    assert np.abs(blocks(result.image) - blocks(shown)).mean() < 0.1 * blocks(shown).mean()
