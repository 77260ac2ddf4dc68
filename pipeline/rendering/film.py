"""The film: how samples fill a packet, and the arrays that they end in."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.rendering.aovs import Recorded
from pipeline.rendering.pixel_filter import sample_places
from pipeline.scene.settings import Render
from pipeline.scheduler.accumulation import BLOCKS, TOTAL_ROWS, Output, Pixels, store_block
from pipeline.scheduler.tile_loop import BAND, TILE_BLOCKS, Film
from vsl.lanes import WIDTH, address, aligned_zeros
from vsl.types import Type


class Window(NamedTuple):
    """Pixels from (left, top) up to, and not including, (right, bottom)."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def on_grid(self, width: int, height: int | None = None) -> "Window":
        """Grown to whole cells of that size."""
        left, top, right, bottom = self
        height = height or width
        return Window(
            left - left % width, top - top % height, right + -right % width, bottom + -bottom % height
        )

    def within(self, other: "Window") -> "Window":
        return Window(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def slices_in(self, outer: "Window") -> tuple[slice, slice]:
        """Its rows and columns in the pixels of a larger window."""
        return np.s_[
            self.top - outer.top : self.bottom - outer.top, self.left - outer.left : self.right - outer.left
        ]


def begin_film_routines(settings: Render, recorded: Sequence[Recorded]) -> None:
    """Those of a film that takes all the samples, so that LLVM can work on them beside the scheduler."""
    group = math.gcd(settings.samples, WIDTH)
    for has_outputs in {False, bool(recorded)}:
        store_block.code(group=group, has_outputs=has_outputs)


class FilmRecord:
    """`samples` are those to take. One batch of several has a mask of the pixels that are still `wanted`."""

    def __init__(
        self,
        window: Window,
        samples: range,
        settings: Render,
        recorded: Sequence[Recorded],
        wanted: np.ndarray | None = None,
    ) -> None:
        group = math.gcd(len(samples), WIDTH)
        self.rounds = len(samples) // group
        block_width, block_height = BLOCKS[group]
        tile_width, tile_height = block_width * TILE_BLOCKS, block_height * TILE_BLOCKS
        first_x, first_y = window.left // tile_width, window.top // tile_height
        across, down = -(-window.right // tile_width) - first_x, -(-window.bottom // tile_height) - first_y
        pixel, in_pixel = np.divmod(np.arange(WIDTH), group)
        taken = sample_places(settings)[samples.start : samples.stop].reshape(self.rounds, group, 2)
        self._places = np.ascontiguousarray(taken[:, in_pixel].transpose(0, 2, 1), np.float32)
        padded = window.on_grid(block_width, block_height)
        left, top, right, _ = padded
        self._window, self._padded, self._crop = window, padded.shape, window.slices_in(padded)
        self._tile = tile_width, tile_height
        if wanted is not None:
            # A block's first pixel speaks for it, even from outside the window.
            self._wanted = self._pixels_for(Type.INT)
            self._wanted[:] = 1
            self._wanted[self._crop] = wanted
        self._picture = self._pixels_for(Type.VEC3)
        self._recorded = [(each, self._pixels_for(each.channel.type)) for each in recorded]
        self._outputs = np.array(
            [
                (each.source, each.blend, each.channel.type.size, address(pixels))
                for each, pixels in self._recorded
            ],
            Output.dtype,
        )
        self._pixels = np.array(
            [
                (
                    address(self._picture),
                    address(self._outputs),
                    len(recorded),
                    right - left,
                    self.rounds,
                    wanted is None,
                )
            ],
            Pixels.dtype,
        )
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
            "pixels": address(self._pixels),
            "store_block": store_block.address(group=group, has_outputs=bool(recorded)),
            "store_picture": store_block.address(group=group, has_outputs=False),
            "rays_may_wait": -all(each.channel.name != "Surface:Illumination" for each in recorded),
            "wanted": 0 if wanted is None else address(self._wanted),
            "origin_x": left,
            "origin_y": top,
        }
        for name, value in values.items():
            self.fields[name] = value

    @property
    def share_taken(self) -> float:
        return min(1.0, float(self.fields["next_tile"] / self.fields["tile_count"]))

    def pixels_taken(self) -> np.ndarray | None:
        """A mask of the pixels whose tiles threads have taken; None if that is all."""
        if self.share_taken == 1:
            return None
        (left, top, right, bottom), (width, height) = self._window, self._tile
        rows, columns = np.arange(top, bottom) // height, np.arange(left, right) // width
        rows, columns = (rows - rows[0])[:, None], columns - columns[0]
        tops = rows - rows % BAND
        heights = np.minimum(rows[-1] + 1 - tops, BAND)
        tiles = tops * self.fields["tiles_across"] + columns * heights + rows - tops
        return tiles < self.fields["next_tile"]

    @property
    def corner(self) -> tuple[int, int]:
        return self._window[:2]

    def _pixels_for(self, type: Type) -> np.ndarray:
        shape = self._padded if type.size == 1 else (*self._padded, type.size)
        kind = np.int32 if type in (Type.BOOL, Type.INT) else np.float32
        return aligned_zeros(math.prod(shape), kind).reshape(shape)

    def new_totals(self) -> np.ndarray:
        """Room for one thread to add up rounds of samples."""
        return aligned_zeros(WIDTH * TOTAL_ROWS * len(self._recorded), np.int32)

    @property
    def picture(self) -> np.ndarray:
        return np.ascontiguousarray(self._picture[self._crop])

    def channels(self) -> dict[str, np.ndarray]:
        return {
            each.channel.name: pixels[self._crop] != 0
            if each.channel.type is Type.BOOL
            else pixels[self._crop]
            for each, pixels in self._recorded
        }
