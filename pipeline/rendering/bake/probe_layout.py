"""Where irradiance probes go: on a lattice over the region, and on a sparse, finer one where things touch.

In the wedge under a ball, light falls off within one coarse cell, and that cell's probes all lie outside it.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, packed
from pipeline.rendering.bake.lattice import Lattice
from pipeline.rendering.bake.region import Region
from pipeline.scheduler.baked.irradiance_lookup import LIFT
from pipeline.util.vectors import spread_over_sphere

OUTER_CELLS = 2
# To a node's 27 neighbours, itself among them.
STEPS = np.array(list(product((-1, 0, 1), repeat=3)))
# A coarse cell is cut into the first of these that adds no more than its share of probes.
_DIVISIONS = {4: 0.5, 3: 0.5, 2: 1.0}
_FLOOR_RAYS, _SEARCH_RAYS = 512, 32
# A floor stops this share of those rays, within this share of the region's size, at this cosine or more.
_FLOOR_SHARE, _FLAT, _LEVEL = 0.1, 5e-3, 0.999
# In coarse cells: the widest gap that counts, and how far from it the fine probes fade out.
_WIDEST_GAP, _FADE = 0.5, 0.75
# Over 1, so that the share does not dip between the points that were found.
_PLATEAU = 1.5
# The cosines between the two sides of a wedge. Parallel faces, as behind a picture, have no tip.
_WEDGE = -0.995, -0.3
# Shares of the way to that tip. A ball touches twice as far in.
_INWARDS = 0, 1, 2
# In cells. A round number would put a layer of probes in the very plane of a ceiling, to see both its sides.
_ABOVE_FLOOR = LIFT - 0.00731


class Level(NamedTuple):
    """By node: its probe's number, or -1; and how far that replaces the coarser level."""

    lattice: Lattice
    numbers: np.ndarray
    shares: np.ndarray


def _coarse_cell(region: Region, probes: int) -> float:
    """The smallest that makes no more than this many nodes."""
    sides = region.high - region.low
    cells = sides.max() / np.arange(1, probes // (2 * OUTER_CELLS + 2) ** 2 + 1)
    nodes = (np.ceil(sides / cells[:, None]) + 1 + 2 * OUTER_CELLS).prod(axis=1)
    return cells[max(np.searchsorted(nodes, probes, "right") - 1, 0)]


def _floors(tracer: BatchTracer, region: Region, rooms: np.ndarray) -> np.ndarray:
    """Along each axis, the place of the largest floor or wall that faces that way, or NaN."""
    origins = np.random.default_rng(0).uniform(region.low, region.high, (_FLOOR_RAYS, 3))
    floors, flat = np.full(3, np.nan), _FLAT * (region.high - region.low).max()
    for axis, up in enumerate(np.eye(3)):
        seen = tracer.hits(BakeQuery.FIND, origins, np.broadcast_to(-up, origins.shape))
        is_level = (seen["normal"][:, axis] > _LEVEL) & np.isin(seen["back_of"], rooms)
        heights = np.sort(seen["position"][is_level, axis].astype(float))
        heights = heights[heights > region.low[axis] - flat]
        counts = np.searchsorted(heights, heights + flat, "right") - np.arange(len(heights))
        if counts.max(initial=0) > _FLOOR_SHARE * _FLOOR_RAYS:
            floors[axis] = heights[counts.argmax() + counts.max() // 2]
    return floors


def _lattice(region: Region, floors: np.ndarray, cell: float, outer: int) -> Lattice:
    # A floor's light is read just above it. Probes any higher would miss the shade under what stands on it.
    return Lattice.over(region, cell, outer, floors + _ABOVE_FLOOR * cell)


def _points_in_wedges(tracer: BatchTracer, lattice: Lattice, rooms: np.ndarray) -> np.ndarray:
    """Points between the surfaces that the nodes see and any that face those across a narrow gap."""
    centers, ways = lattice.centers, spread_over_sphere(_SEARCH_RAYS)

    def meets_front(seen: np.ndarray, origins: np.ndarray, cells: float) -> np.ndarray:
        is_near = np.linalg.norm(seen["position"] - origins, axis=1) < cells * lattice.cell
        return (seen["hit"] != 0) & is_near & np.isin(seen["back_of"], rooms)

    def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
        node, way = np.divmod(np.arange(rays.start, rays.stop), _SEARCH_RAYS)
        return centers[node], ways[way]

    def near_surfaces(rays: slice, seen: np.ndarray) -> np.ndarray:
        return np.stack([seen["position"], seen["normal"]])[:, meets_front(seen, aim(rays)[0], 2)]

    chunks = tracer.send(BakeQuery.FIND, len(centers) * _SEARCH_RAYS, aim, near_surfaces, _SEARCH_RAYS)
    points, normals = np.concatenate(chunks, axis=1)
    if not len(points):
        return points
    facing = tracer.hits(BakeQuery.FIND, points + normals * (1e-3 * lattice.cell), normals)
    cosines = np.einsum("ni,ni->n", normals, facing["normal"])
    chosen = meets_front(facing, points, _WIDEST_GAP) & (cosines > _WEDGE[0]) & (cosines < _WEDGE[1])
    points, across, opening = points[chosen], facing["position"][chosen], (normals + facing["normal"])[chosen]
    # Few rays reach the tip, so the points go on to where the two tangent planes meet.
    gaps = np.linalg.norm(across - points, axis=1, keepdims=True)
    to_tip = -opening * gaps / (opening * opening).sum(axis=1, keepdims=True)
    return np.concatenate([(points + across) / 2 + share * to_tip for share in _INWARDS])


def _moved(nodes: np.ndarray, steps: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Flat indices by node and by step. Steps stop at the lattice's faces."""
    places = np.array(np.unravel_index(nodes, shape))[..., None] + steps.T[:, None]
    return np.ravel_multi_index(tuple(places), shape, mode="clip")


def _fine_level(
    region: Region, floors: np.ndarray, coarse: Lattice, points: np.ndarray, probes: int
) -> Level | None:
    # A region that is given may end at the floor.
    region = Region(region.low - coarse.cell, region.high + coarse.cell)
    points = points[((points > region.low) & (points < region.high)).all(axis=1)]
    for divisions, added in _DIVISIONS.items() if len(points) else ():
        most = added * probes
        lattice, reach = _lattice(region, floors, coarse.cell / divisions, 0), _FADE * divisions
        nearest = np.rint((points - [nodes[0] for nodes in lattice.nodes]) / lattice.cell).astype(int)
        seeds = np.unique(np.ravel_multi_index(tuple(nearest.T), lattice.shape, mode="clip"))
        if len(seeds) > most:
            continue
        steps = np.array(list(product(range(-int(reach), int(reach) + 1), repeat=3)))
        falloff = np.minimum(_PLATEAU * (1 - np.linalg.norm(steps, axis=1) / reach), 1)
        shares, is_inside = np.zeros(lattice.shape, np.float32), falloff > 0
        np.maximum.at(shares.reshape(-1), _moved(seeds, steps[is_inside], shares.shape), falloff[is_inside])
        # Points beyond the lattice read its faces.
        shares = np.pad(shares[1:-1, 1:-1, 1:-1], 1)
        # A cell that counts at all has all its probes, so that they can find the walls between them.
        nodes = np.unique(_moved(np.flatnonzero(shares), STEPS, shares.shape))
        if 0 < len(nodes) <= most:
            numbers = np.full(lattice.shape, -1, np.int32)
            numbers.flat[nodes] = math.prod(coarse.shape) + np.arange(len(nodes))
            return Level(lattice, numbers, shares)
    return None


class ProbeLayout:
    """`centers`, `cells` and `neighbors` are by probe, the coarse ones first. A missing neighbour is -1.

    A probe `is_in_wedge` if it replaces the coarse ones in full.
    """

    def __init__(self, tracer: BatchTracer, region: Region, rooms: np.ndarray) -> None:
        probes, floors = tracer.sizes.irradiance_probes, _floors(tracer, region, rooms)
        self.coarse = coarse = _lattice(region, floors, _coarse_cell(region, probes), OUTER_CELLS)
        self.first_fine, points = math.prod(coarse.shape), _points_in_wedges(tracer, coarse, rooms)
        self.fine = _fine_level(region, floors, coarse, points, probes)
        levels = [(coarse, np.arange(self.first_fine, dtype=np.int32).reshape(coarse.shape))]
        levels += [self.fine[:2]] if self.fine else []
        centers, cells, neighbors = [], [], []
        for lattice, numbers in levels:
            places = np.argwhere(numbers >= 0)
            centers.append(np.stack([lattice.nodes[axis][places[:, axis]] for axis in range(3)], axis=1))
            cells.append(np.full(len(places), lattice.cell))
            around = places.T[..., None] + STEPS.T[:, None] + 1
            neighbors.append(np.pad(numbers, 1, constant_values=-1)[tuple(around)])
        self.centers, self.cells = packed(np.concatenate(centers)), packed(np.concatenate(cells))
        self.neighbors, self.is_in_wedge = np.concatenate(neighbors), np.zeros(len(self.cells), bool)
        if self.fine:
            self.is_in_wedge[self.fine.numbers[self.fine.shares == 1]] = True

    def next_along(self, axis: int, step: int) -> np.ndarray:
        return self.neighbors[:, len(STEPS) // 2 + step * 3 ** (2 - axis)]

    @property
    def arrays(self) -> list[np.ndarray]:
        """Those that lookups read."""
        fine = self.fine
        return self.coarse.arrays + ([*fine.lattice.arrays, fine.numbers, fine.shares] if fine else [])
