"""Baking the surface cache: six orthographic layered depth images (cards) of outgoing light."""

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, packed
from pipeline.rendering.bake.irradiance_grid import IrradianceGrid
from pipeline.rendering.bake.lattice import Lattice
from pipeline.rendering.bake.matte_shading import shading_as_matte
from pipeline.rendering.bake.region import Region
from pipeline.scheduler.baked.looked_up_hits import find_looked_up
from pipeline.scheduler.baked.surface_cache_lookup import Card, Cards
from pipeline.scheduler.world import Mode
from vsl.lanes import address

# Texels on each side beyond the region, as a share of the resolution.
_OUTER_SHARE = 1 / 8
# A surface seen more obliquely than this is looked up on another card, even with a bent normal.
_LEAST_COSINE = 0.2


def _bake_card(
    tracer: BatchTracer, lattice: Lattice, grid: IrradianceGrid, number: int
) -> tuple[np.ndarray, np.ndarray]:
    depth_axis, sign = number // 2, -1 if number % 2 else 1
    across = [(depth_axis + turn) % 3 for turn in (1, 2)]
    rows, columns = (lattice.nodes[axis] for axis in across)
    direction, reach = -sign * np.eye(3)[depth_axis], float(tracer.world.fields["reach"])

    def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
        row, column = np.divmod(np.arange(rays.start, rays.stop), len(columns))
        origins = np.empty((len(row), 3), np.float32)
        origins[:, across[0]], origins[:, across[1]] = rows[row], columns[column]
        origins[:, depth_axis] = np.median(lattice.nodes[depth_axis]) + sign * reach
        return origins, direction

    def consume(rays: slice, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kept = np.flatnonzero(sign * seen["normal"][:, depth_axis] > _LEAST_COSINE)
        seen = seen.take(kept[np.argsort(seen["ray"][kept], kind="stable")])
        light = seen["light"] + seen["color"] * grid.arriving(seen["position"], seen["normal"])
        layers = np.column_stack([seen["position"][:, depth_axis], light])
        return np.bincount(seen["ray"], minlength=rays.stop - rays.start), layers

    counts, layers = zip(*tracer.send(BakeQuery.PIERCE, len(rows) * len(columns), aim, consume), strict=True)
    starts = np.concatenate([[0], *counts]).cumsum().astype(np.int32)
    # Idle lanes read the first layer, so there must be one.
    return starts, packed(np.concatenate([*layers, np.zeros((1, 4), np.float32)]))


def bake_surface_cache(tracer: BatchTracer, region: Region, grid: IrradianceGrid) -> None:
    resolution = tracer.sizes.cache_resolution
    cell = (region.high - region.low).max() / resolution
    lattice = Lattice.over(region, cell, max(round(resolution * _OUTER_SHARE), 1))
    grid.bounce_diffusely()
    with shading_as_matte(tracer), tracer.with_rays(width=cell):
        arrays = [_bake_card(tracer, lattice, grid, number) for number in range(6)]
    cards, record = np.array([tuple(map(address, pair)) for pair in arrays], Card.dtype), Cards.allocate()
    hit_lookups = (find_looked_up.address(mode=Mode(sampling=tracer.engine.mode.sampling)),)
    record[0] = hit_lookups, address(lattice.axes), address(cards)
    tracer.publish(
        "surface_cache", record, cards, *lattice.arrays, *(each for pair in arrays for each in pair)
    )
