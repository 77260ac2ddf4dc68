"""Stratified sampling of a prefiltered sky, which a few hundred rays can do without noise.

Each ray of an irradiance probe stands for one cell of a panorama. It points where the cell's light is
concentrated, so at a sun, and on a miss it brings back the mean of the whole cell. A ray that mirrors or
glass have turned would find a sun only by luck, so it sees the sun's light spread over the sky. A hit
that samples the sky as a light sees the true one, and so do the rays that its BSDF sends.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, light_of, packed
from pipeline.scheduler.baked.irradiance_lookup import MAP_ROWS
from pipeline.scheduler.baked.lat_long import cell_of, corner_directions, directions_at
from pipeline.scheduler.baked.lobes import cosine_lobe, glossy_lobe
from pipeline.scheduler.kernel_dispatch import KERNEL
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import SLOTS
from vsl.channels import RayKind
from vsl.lanes import (
    Array,
    Float,
    Int,
    Pointer,
    Record,
    VaryingBool,
    VaryingInt,
    Vec,
    active,
    address,
    dot,
    is_nonzero,
    masked,
    routine,
    select,
    when,
)
from vsl.types import Stage

# Steps from pole to pole: close enough that the sun's disc cannot fall between them.
_FINE_ROWS = 432
# So many of the brightest cells are sampled again, so many times as closely, if they hold a sun.
_MOST_SUNS, _CLOSER = 4, 5
# A cell is taken for a sun if it is this many times as bright as most.
_SUNNY = 8
_STRAIGHT = 0.99999


class SkyCell(Record):
    direction: Vec
    mean: Vec
    spread: Vec


class CoarseSky(Record):
    rows: Int
    cells: Array[SkyCell]
    # The kernel that this sky stands in for.
    background: Pointer


@routine
def _coarse_background(thread: Thread, frame: Frame, mask: VaryingBool, bindings: VaryingInt) -> None:
    sky, direction = CoarseSky(thread.world.baked.sky), frame.rays.direction
    kind, bounce, root = frame["Ray:Kind"], frame.bounce, thread.root
    has_bounced = (bounce.density > 0) & is_nonzero(bounce.origin - root.bounce.origin)
    is_sampled = (kind == RayKind.SCATTER) | has_bounced
    with masked(mask):
        with when(is_sampled):
            KERNEL.call(sky.background, thread, frame, active(), bindings)
        with when(~is_sampled):
            cell = sky.cells[cell_of(sky.rows, direction)]
            is_straight = dot(direction, root.rays.direction) > _STRAIGHT
            frame["Surface:Illumination"] = select(is_straight, cell.mean, cell.spread)
            # Probes sample emitters, but not the sky.
            bounce.density = Float(0)


class Sky:
    """`lobes` turns the light along each of `directions` into irradiance at each corner of the maps."""

    def __init__(self, tracer: BatchTracer, rows: int, eye: np.ndarray) -> None:
        self._tracer, self.rows, self._eye = tracer, rows, eye
        cells = np.arange(2 * rows * rows)
        # Four samples to a side make a cell a whole number of packets.
        side = 4 * math.ceil(_FINE_ROWS / rows / 4)
        self.means, self.directions = self._measure(cells, side)
        brightness = np.abs(self.means).max(axis=1)
        ceiling = _SUNNY * np.quantile(brightness, 0.75)
        brightest = np.argsort(-brightness, kind="stable")[:_MOST_SUNS]
        self.suns = brightest[brightness[brightest] > ceiling]
        if len(self.suns):
            self.means[self.suns], self.directions[self.suns] = self._measure(self.suns, side * _CLOSER)

        down, around = np.divmod(cells, 2 * rows)
        self.shares = packed(-np.diff(np.cos(np.arange(rows + 1) * math.pi / rows))[down] / (4 * rows))
        even = directions_at(rows, self._centers(down, side), around + 0.5)
        self._shapes = [cosine_lobe, *[glossy_lobe] * ("prefiltered_radiance" in tracer.engine.lookups)]
        # Scaled so that an even sky gives exactly its own brightness.
        self.lobes = self.weights(self.directions) * self.shares / (self.weights(even) @ self.shares)[:, None]
        excess = self.means - np.minimum(self.means, ceiling)
        self._spread = (
            self.means - excess + 4 * (np.maximum(even @ self.directions.T, 0) * self.shares) @ excess
        )

    def weights(self, directions: np.ndarray) -> np.ndarray:
        """By lobe and corner of a map, and then by direction."""
        cosines = np.maximum(corner_directions(MAP_ROWS) @ directions.swapaxes(-1, -2), 0)
        return np.concatenate([shape(cosines) for shape in self._shapes], axis=-2)

    def _centers(self, down: np.ndarray, side: int) -> np.ndarray:
        """How far down the centre of area of each cell lies."""
        steps = down[:, None] + (np.arange(side) + 0.5) / side
        return np.average(steps, axis=1, weights=np.sin(steps * math.pi / self.rows))

    def _measure(self, cells: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's mean, and the direction of its centre of light."""
        each, within = side * side, (np.arange(side) + 0.5) / side
        down, around = (steps[:, None] + within for steps in np.divmod(cells, 2 * self.rows))

        def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
            some = slice(rays.start // each, rays.stop // each)
            return self._eye, directions_at(self.rows, down[some, :, None], around[some, None, :]).reshape(
                -1, 3
            )

        chunks = self._tracer.send(BakeQuery.SKY, len(cells) * each, aim, light_of, each)
        light = np.concatenate(chunks).reshape(len(cells), side, side, 3)
        areas = np.sin(down * math.pi / self.rows)
        areas /= side * areas.sum(axis=1, keepdims=True)
        means = np.einsum("cd,cdk->ck", areas, np.ones(side, np.float32) @ light)
        weights = (np.abs(light) @ np.ones(3, np.float32) + 1e-20) * areas[:, :, None]
        center = (np.average(steps, 1, weights.sum(axis)) for steps, axis in ((down, 2), (around, 1)))
        return packed(means), directions_at(self.rows, *center)

    @contextmanager
    def as_background(self) -> Iterator[None]:
        """Misses and `environment()` read this sky in place of the scene's shader."""
        engine = self._tracer.engine
        cells, record = packed(np.hstack([self.directions, self.means, self._spread])), CoarseSky.allocate()
        recipe = engine.shading.bindings[engine.shading.environment].recipe
        number = engine.program.slots[recipe][SLOTS[Stage.BACKGROUND]]
        if not number:
            yield
            return
        record[0] = self.rows, address(cells), engine.program.kernels[number].address()
        with (
            self._tracer.lending("sky", record),
            self._tracer.replacing(number, _coarse_background.address()),
        ):
            yield
