"""Display encoding: from linear pixels with premultiplied alpha to the levels that a screen shows.

8-bit levels get an ordered dither, which hides banding. Its thresholds keep clear of 0 and 1, so a value
that is a whole level stays that level.
"""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipeline.io.images import srgb

# A rank-1 lattice near the R2 sequence. Each row and column holds every threshold, and it compresses well.
_PERIOD, _ACROSS, _DOWN = 37, 28, 21
# In 256ths of a level.
_MARGIN = 16


class Encoding(NamedTuple):
    """How a picture is stored. These are the keys of [render] with the same names."""

    view: str | None = None
    ocio: str | os.PathLike[str] | None = None
    bits: int | None = None
    dither: bool = True
    # Where the pixels lie in a larger picture. Only EXR can say so.
    size: tuple[int, int] | None = None
    region: tuple[int, int, int, int] | None = None

    @property
    def is_half(self) -> bool:
        return self.bits in (8, 16)

    def transform(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """From linear light to the display's signal; None for plain sRGB. Raises UserError."""
        if self.view is None and self.ocio is None:
            return None
        from pipeline.io.images.view_transform import view_transform

        return view_transform(self.view, self.ocio)


PLAIN = Encoding()


def color_of(pixels: np.ndarray) -> np.ndarray:
    """Without alpha, which for premultiplied pixels is the picture over black."""
    return pixels[..., : 1 if pixels.shape[2] < 3 else 3]


def display_levels(
    pixels: np.ndarray, encoding: Encoding = PLAIN, top: int = 0, depth: int = 8
) -> np.ndarray:
    """Levels of 8 or 16 bits, with straight alpha if there is any. `top` is the first row's number."""
    color = color_of(pixels)
    if color.shape == pixels.shape:
        return _color_levels(pixels, encoding, top, depth)
    alpha = _clipped(pixels[..., -1:])
    with np.errstate(over="ignore"):
        levels = _color_levels(color / np.where(alpha > 0, alpha, 1), encoding, top, depth)
    return np.concatenate([levels, (alpha * (2**depth - 1) + 0.5).astype(levels.dtype)], axis=2)


def _clipped(values: np.ndarray) -> np.ndarray:
    return np.minimum(np.fmax(values, 0), 1)


def _color_levels(linear: np.ndarray, encoding: Encoding, top: int, depth: int) -> np.ndarray:
    transform = encoding.transform()
    if depth == 16:
        signal = _clipped(transform(linear)) if transform else srgb.encode(_clipped(linear))
        return (signal * 65535 + 0.5).astype(np.uint16)
    fine = (
        (_clipped(transform(linear)) * (255 * 256)).astype(np.uint16)
        if transform
        else srgb.fine_levels(linear)
    )
    height, width, parts = fine.shape
    fine += _thresholds(width, parts)[np.arange(top, top + height) % _PERIOD] if encoding.dither else 128
    fine >>= 8
    return fine.astype(np.uint8)


@lru_cache(maxsize=2)
def _thresholds(width: int, parts: int) -> np.ndarray:
    """The same for each component, so that grey stays grey."""
    ranks = (np.arange(_PERIOD)[:, None] * _DOWN + np.arange(width) * _ACROSS) % _PERIOD
    steps = np.linspace(_MARGIN, 256 - _MARGIN, _PERIOD).astype(np.uint16)
    return np.repeat(steps[ranks][..., None], parts, axis=2)
