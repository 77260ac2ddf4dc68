"""Which of the planes around an irradiance probe are walls, by flood fill among its 26 neighbours.

A surface that can be walked round, such as a ball, parts no light from darkness. Testing points against its
planes would only turn probes on and off, which shows as spots. A neighbourhood is a set of 27 bits.
"""

import math
from itertools import product

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, planes_of
from pipeline.rendering.bake.probe_layout import STEPS, ProbeLayout
from pipeline.util.vectors import unit

_BITS = 1 << np.arange(len(STEPS), dtype=np.int32)
_SHIFTS, _MIDDLE = (9, 3, 1), 13
# An object is a wall if it is one for this share of the rays that meet it within a cell.
_WALL_SHARE = 0.4
_LONGEST_WALK, _LEAST_RING = 7, 5
# A ray leads towards a neighbour unless it goes against the step by this much on some axis.
_ASTRAY = 0.35


def _neighborhoods(layout: ProbeLayout, flags: np.ndarray) -> np.ndarray:
    return np.append(flags, False)[layout.neighbors] @ _BITS


def _open_edges(tracer: BatchTracer, layout: ProbeLayout, axis: int) -> np.ndarray:
    """For each neighbourhood, the nodes with a clear way to the next of it along an axis."""
    centers = layout.centers
    seen = tracer.hits(BakeQuery.FIND, centers, np.broadcast_to(np.eye(3)[axis], centers.shape))
    ends = np.where(seen["hit"], seen["position"][:, axis], np.inf)
    following = np.append(centers[:, axis], np.inf)[layout.next_along(axis, 1)]
    return _neighborhoods(layout, ends > following) & _BITS[STEPS[:, axis] < 1].sum()


def _widen(walls: np.ndarray, is_miss: np.ndarray) -> None:
    """A ray that just misses a room from outside takes the wall beside it, which hides the room's corner."""
    cells = np.arange(walls.shape[1])
    around, has_wall = math.isqrt(2 * len(cells)), np.any(walls != 0, axis=2)
    sideways = [cells - cells % around + (cells + step) % around for step in (-1, 1)]
    upright = [np.where(np.isin(cells + step, cells), cells + step, cells) for step in (-around, around)]
    is_open = is_miss & ~has_wall
    for beside in sideways + upright:
        probes, rays = np.nonzero(is_open & has_wall[:, beside])
        walls[probes, rays], is_open[probes, rays] = walls[probes, beside[rays]], False


class Neighborhoods:
    def __init__(self, tracer: BatchTracer, layout: ProbeLayout, is_buried: np.ndarray) -> None:
        self._tracer, self._layout, self._is_buried = tracer, layout, is_buried
        self._edges = [_open_edges(tracer, layout, axis) for axis in range(3)]
        self._live = _neighborhoods(layout, ~is_buried)
        self._cut_off = self._live & ~self._flood(np.full_like(self._live, _BITS[_MIDDLE]))

    def _flood(self, reached: np.ndarray) -> np.ndarray:
        for _, (is_open, shift) in product(range(_LONGEST_WALK), zip(self._edges, _SHIFTS, strict=True)):
            reached = reached | (reached & is_open) << shift | reached >> shift & is_open
        return reached

    def walls(self, directions: np.ndarray, planes: np.ndarray, objects: np.ndarray) -> np.ndarray:
        """By probe and by ray: the plane of the wall that way, or 0."""
        ahead = (directions[:, None] * STEPS > -_ASTRAY).all(axis=2)
        walls = planes * self._are_walls(ahead, planes, objects)[..., None]
        self._add_partitions(walls, directions, ahead)
        _widen(walls, np.all(planes == 0, axis=2))
        return walls

    def _add_partitions(self, walls: np.ndarray, directions: np.ndarray, ahead: np.ndarray) -> None:
        """From afar, a room can fall between the rays. So one more goes to each neighbour that is cut off.

        The plane that stops it stands for all the rays that lead that way and have no nearer wall.
        """
        layout = self._layout
        probes, steps = np.nonzero((self._cut_off[:, None] & _BITS != 0) & ~self._is_buried[:, None])
        if not len(probes):
            return
        origins = layout.centers[probes]
        offsets = layout.centers[layout.neighbors[probes, steps]] - origins
        planes = planes_of(self._tracer.hits(BakeQuery.FIND, origins, unit(offsets)), origins)
        is_between = np.einsum("ni,ni->n", planes, offsets) > 1
        closeness = np.einsum("pri,ri->pr", walls, directions)
        for step in range(len(STEPS)):
            some, found = (each[is_between & (steps == step)] for each in (probes, planes))
            rays = np.flatnonzero(ahead[:, step])
            own = found @ directions[rays].T
            rows, columns = np.nonzero(own > closeness[some[:, None], rays])
            places = some[rows], rays[columns]
            walls[places], closeness[places] = found[rows], own[rows, columns]

    def _are_walls(self, ahead: np.ndarray, planes: np.ndarray, objects: np.ndarray) -> np.ndarray:
        """By probe and by ray: whether a neighbour that is cut off lies that way, behind the plane."""
        layout, cut_off = self._layout, self._cut_off
        probes, is_wall = np.flatnonzero(cut_off), np.zeros(planes.shape[:2], bool)

        def find(_: object, chunk: slice) -> None:
            some = probes[chunk]
            offsets = layout.centers[layout.neighbors[some]] - layout.centers[some, None]
            offsets *= (cut_off[some, None] & _BITS != 0)[..., None]
            is_wall[some] = ((planes[some] @ offsets.transpose(0, 2, 1) > 1) & ahead).any(axis=2)

        self._tracer.share(len(probes), find, 128)
        # The corner of a room may reach into a cell with no probe indoors. So a wall counts whole.
        is_near = np.einsum("pri,pri->pr", planes, planes) * layout.coarse.cell**2 > 1
        is_near &= ~self._is_buried[:, None]
        # The fine probes see too little of an object to judge it.
        is_near[layout.first_fine :] = False
        votes = np.bincount(objects[is_near], is_wall[is_near] - _WALL_SHARE, objects.max() + 1)
        return is_wall | (votes > 0)[objects]

    def ringed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The buried probes that have most of a ring of others around them, as in the foot of a ball.

        With each come its 27 neighbours, and their shares in the mean of that ring.
        """
        chosen, below = np.zeros_like(self._live), self._live & _BITS[STEPS[:, 1] < 0].sum()
        for axis in range(3):
            ring = self._live & _BITS[STEPS[:, axis] == 0].sum()
            cut_off = self._live & ~self._flood(ring & -ring)
            # Only a floor may cut off any neighbours. Else this may be a room's wall, with the ring outdoors.
            is_whole = (cut_off == 0) | (cut_off == below)
            is_whole &= (cut_off & ring == 0) & (np.bitwise_count(ring) >= _LEAST_RING)
            chosen = np.where(is_whole & self._is_buried, ring, chosen)
        probes = np.flatnonzero(chosen)
        members = chosen[probes, None] & _BITS != 0
        shares = (members / members.sum(axis=1, keepdims=True)).astype(np.float32)
        return probes, np.where(members, self._layout.neighbors[probes], probes[:, None]), shares
