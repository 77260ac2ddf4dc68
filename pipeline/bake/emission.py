"""Aiming a light's photons.

The ways out of a light are laid out on a plane and cut into cells. One scout leaves through each cell.
The photons go only through cells in or beside which a scout made a caustic, on lattices, which leave far
less noise than random points.
"""

import math
from typing import NamedTuple

import numpy as np

from pipeline.bake.errands import Errand
from pipeline.bake.lattice import nodes_along
from pipeline.bake.photon_map import PhotonMap, build_map, gather_photons
from pipeline.bake.photons import trace_photon
from pipeline.bake.region import Region
from pipeline.bake.sender import Sender, joined
from pipeline.engine.lights import light_records
from pipeline.shapes.pieces import across, unit

_CORE_CELLS, _OUTER_CELLS = 352, 24
_LEAST_PHOTONS = 2000
_GOLDEN_RATIO = (1 + 5**0.5) / 2
# The sizes for which points in a square make an even lattice that joins up with its neighbours.
_FIBONACCI = np.rint(_GOLDEN_RATIO ** np.arange(1, 34) / 5**0.5).astype(np.int64)


class Outlet:
    """For a distant light the plane lies across its beam. For others a point's distance from the plane's
    centre is its angle from the way to the region."""

    def __init__(self, light: np.void, region: Region, reach: float) -> None:
        self._is_distant = bool(light["distant"])
        toward = light["axis"] if self._is_distant else region.center - light["position"]
        axis = unit(toward if toward.any() else (0, -1, 0))
        side = across(axis[None])[0]
        self._basis = np.array([side, np.cross(axis, side), axis], np.float32)
        if self._is_distant:
            self._origin, half, limit = region.center - axis * reach, region.radius, math.inf
        else:
            sine = region.radius / max(math.hypot(*toward), 1e-30)
            self._origin, half, limit = light["position"], math.asin(sine) if sine < 1 else math.pi, math.pi
        edges = nodes_along(-half, 2 * half / _CORE_CELLS, _CORE_CELLS, _OUTER_CELLS)
        self.edges = np.unique(np.clip(edges, -limit, limit).astype(np.float32))

    def rays(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._is_distant:
            return self._origin + places @ self._basis[:2], self._basis[2]
        angles = np.hypot(*places.T)[:, None]
        return self._origin, np.hstack([places * np.sinc(angles / math.pi), np.cos(angles)]) @ self._basis

    def stretch(self, places: np.ndarray) -> np.ndarray:
        """The solid angle, or the beam's area, for each unit of the plane's area."""
        if self._is_distant:
            return np.ones(len(places), np.float32)
        angles = np.hypot(*places.T)
        return np.where(angles < math.pi, np.sinc(angles / math.pi), 0)


class Volley(NamedTuple):
    """Points of an outlet's plane, and the area that each stands for."""

    places: np.ndarray
    areas: np.ndarray


def _volley(edges: np.ndarray, sizes: np.ndarray) -> Volley:
    """`sizes` gives each cell's number of points, as a place in the Fibonacci numbers; 0 is none."""
    rows, columns = np.nonzero(sizes)
    counts, strides = _FIBONACCI[sizes[rows, columns]], _FIBONACCI[sizes[rows, columns] - 1]
    cell = np.repeat(np.arange(len(counts)), counts)
    index, count = np.arange(len(cell)) - (counts.cumsum() - counts)[cell], counts[cell]
    within = (np.column_stack([index, index * strides[cell] % count]) + 0.5) / count[:, None]
    corners = np.column_stack([rows, columns])
    low, side = edges[corners][cell], np.diff(edges)[corners][cell]
    return Volley(
        (low + side * within).astype(np.float32), side[:, 0] * side[:, 1] / count.astype(np.float32)
    )


def _shoot(sender: Sender, light: int, outlet: Outlet, volley: Volley) -> np.ndarray:
    """The sightings of the photons that landed. `ray` counts within the volley."""

    def digest(rays: slice, landed: np.ndarray) -> np.ndarray:
        landed["ray"] += rays.start
        landed["light"] *= outlet.stretch(volley.places[landed["ray"]])[:, None]
        return landed.take(np.flatnonzero(np.abs(landed["light"]) @ np.ones(3, np.float32)))

    def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
        return outlet.rays(volley.places[rays])

    with sender.changed(trace=trace_photon.address(mode=sender.renderer.mode)):
        return joined(sender.send(Errand.PHOTON, len(volley.places), aim, digest, light=light))


def _allot(outlet: Outlet, scouts: np.ndarray, region: Region, budget: int) -> np.ndarray:
    """More photons for cells whose caustics are bright, and land near the region."""
    sides = np.diff(outlet.edges).astype(float)
    remoteness = np.linalg.norm(scouts["position"] - region.center, axis=1) / region.radius
    worth = np.abs(scouts["light"]).max(axis=1) / np.maximum(remoteness, 1) ** 8
    worth = np.pad(np.bincount(scouts["ray"], worth, len(sides) ** 2).reshape(len(sides), -1), 1)
    worth = np.maximum.reduce([worth[:-2], worth[1:-1], worth[2:]])
    worth = np.maximum.reduce([worth[:, :-2], worth[:, 1:-1], worth[:, 2:]])
    chosen = worth > 0
    wanted = (np.sqrt(worth) * np.outer(sides, sides))[chosen]
    # Where two sizes of lattice meet there is a little noise, so few sizes are used.
    steps_down = 2 * np.floor(np.log(wanted.max() / wanted) / math.log(_GOLDEN_RATIO**2)).astype(int)
    steps, cells = np.unique(steps_down, return_counts=True)
    totals = _FIBONACCI[np.maximum(np.arange(len(_FIBONACCI))[:, None] - steps, 1)] @ cells
    sizes = np.zeros(worth.shape, int)
    sizes[chosen] = np.maximum(np.argmin(np.abs(np.log(totals / budget))) - steps_down, 1)
    return sizes


def _photons_of(sender: Sender, region: Region, index: int, light: np.void, budget: int) -> np.ndarray | None:
    outlet = Outlet(light, region, float(sender.world.fields["reach"]))
    everywhere = np.ones((len(outlet.edges) - 1,) * 2, int)
    scouts = _shoot(sender, index, outlet, _volley(outlet.edges, everywhere))
    if not len(scouts):
        return None
    volley = _volley(outlet.edges, _allot(outlet, scouts, region, budget))
    landed = _shoot(sender, index, outlet, volley)
    landed["light"] *= volley.areas[landed["ray"], None]
    return landed if len(landed) else None


def bake_caustics(sender: Sender, region: Region) -> None:
    lights = light_records(sender.scene.lights, sender.renderer.shading.lights)
    shining, maps = np.flatnonzero(lights["area"] == 0), PhotonMap.allocate(len(lights))
    budget = max(sender.scene.bake.photons // len(shining), _LEAST_PHOTONS)
    for index in shining:
        landed = _photons_of(sender, region, index, lights[index], budget)
        if landed is not None:
            maps[index] = build_map(sender, region, landed)
    sender.world.fields["baked"]["gather_photons"] = gather_photons.address()
    sender.publish("photon_maps", maps)
