"""Setting up the film: how pixels and samples fill a packet, and the arrays that they end in."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipeline.engine.outputs import Recorded
from pipeline.scheduler.film import TILE_BLOCKS, Film, Output
from vsl.lanes import WIDTH, address
from vsl.types import Type

# The block of pixels in a packet, by the number of lanes that each pixel has.
_BLOCKS = {1: (4, 4), 2: (4, 2), 4: (2, 2), 8: (2, 1), 16: (1, 1)}
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Window(NamedTuple):
    """Pixels from (left, top) up to, and not including, (right, bottom)."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left


@lru_cache(maxsize=4)
def sample_places(samples: int) -> np.ndarray:
    """Points in a pixel, one in each row and column of a fine grid: a rotated grid, for four.

    Every pixel has the same, which keeps edges smooth. The first is the nearest to the centre, and any
    run of them is well spread.
    """
    column = np.arange(samples)
    mirrored = sum(((column >> bit & 1) << (15 - bit) for bit in range(16)), np.zeros_like(column))
    row = np.argsort(np.argsort(mirrored ^ 0x5555))
    places = (np.stack([column, row], axis=1) + 0.5) / samples
    places = places[np.argsort(np.argsort(column * _GOLDEN_RATIO % 1))]
    return np.roll(places, -int(np.argmin(((places - 0.5) ** 2).sum(axis=1))), axis=0)


class FilmRecord:
    """`samples` are those to take, out of the `total` that a pixel has."""

    def __init__(self, window: Window, samples: range, total: int, recorded: Sequence[Recorded]) -> None:
        group = math.gcd(len(samples), WIDTH)
        self.rounds = len(samples) // group
        block_width, block_height = _BLOCKS[group]
        tile_width, tile_height = block_width * TILE_BLOCKS, block_height * TILE_BLOCKS
        first_x, first_y = window.left // tile_width, window.top // tile_height
        across, down = -(-window.right // tile_width) - first_x, -(-window.bottom // tile_height) - first_y
        pixel, in_pixel = np.divmod(np.arange(WIDTH), group)
        taken = sample_places(total)[samples.start : samples.stop].reshape(self.rounds, group, 2)
        self._places = np.ascontiguousarray(taken[:, in_pixel].transpose(0, 2, 1), np.float32)
        self.picture = np.zeros((*window.shape, 3), np.float32)
        self._recorded = [(each, _pixels_for(each, window)) for each in recorded]
        parts = [
            (each.source + part * 4 * WIDTH, each.blend, each.channel.type.size, address(pixels) + 4 * part)
            for each, pixels in self._recorded
            for part in range(each.channel.type.size)
        ]
        self._outputs = np.array(parts, Output.dtype)
        self.array = Film.allocate()
        self.fields = self.array[0]
        values = {
            **window._asdict(),
            "lane_x": pixel % block_width,
            "lane_y": pixel // block_width,
            "lanes_per_pixel": group,
            "block_width": block_width,
            "block_height": block_height,
            "first_tile_x": first_x,
            "first_tile_y": first_y,
            "tiles_across": across,
            "tile_count": across * down,
            "first_sample": samples.start,
            "end_sample": samples.stop,
            "places": address(self._places),
            "picture": address(self.picture),
            "outputs": address(self._outputs),
            "output_count": len(parts),
        }
        for name, value in values.items():
            self.fields[name] = value

    @property
    def share_taken(self) -> float:
        return min(1.0, float(self.fields["next_tile"] / self.fields["tile_count"]))

    def channels(self) -> dict[str, np.ndarray]:
        return {
            each.channel.name: pixels != 0 if each.channel.type is Type.BOOL else pixels
            for each, pixels in self._recorded
        }


def _pixels_for(recorded: Recorded, window: Window) -> np.ndarray:
    type = recorded.channel.type
    shape = window.shape if type.size == 1 else (*window.shape, type.size)
    return np.zeros(shape, np.int32 if type in (Type.BOOL, Type.INT) else np.float32)
