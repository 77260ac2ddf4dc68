"""Aiming a light's photons.

The ways out of a light are laid out on a plane and cut into cells. One scout leaves through each cell.
The photons go only through cells in or beside which a scout made a caustic, on lattices, which leave far
less noise than random points.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from pipeline.bake.discs import build_map
from pipeline.bake.errands import Errand
from pipeline.bake.outlets import Beam, Cube, Outlet
from pipeline.bake.photon_map import PhotonMap, gather_photons
from pipeline.bake.photons import trace_photon
from pipeline.bake.region import Region
from pipeline.bake.sender import Sender, joined
from pipeline.engine.film import GOLDEN_RATIO
from pipeline.engine.lights import light_records

T = TypeVar("T")

_LEAST_PHOTONS = 2000
# Where each photon lands more often than this, as between mirrors, fewer are sent.
_USUAL_LANDINGS = 3
# The sizes for which points in a square make an even lattice that joins up with its neighbours.
_FIBONACCI = np.rint(GOLDEN_RATIO ** np.arange(1, 34) / 5**0.5).astype(np.int64)


class Volley(NamedTuple):
    """Points of an outlet's plane, and the area that each stands for."""

    places: np.ndarray
    areas: np.ndarray


def _volley(outlet: Outlet, sizes: np.ndarray) -> Volley:
    """`sizes` gives each cell's number of points, as a place in the Fibonacci numbers; 0 is none."""
    rows, columns = np.nonzero(sizes)
    counts, strides = _FIBONACCI[sizes[rows, columns]], _FIBONACCI[sizes[rows, columns] - 1]
    cell = np.repeat(np.arange(len(counts)), counts)
    index, count = np.arange(len(cell)) - (counts.cumsum() - counts)[cell], counts[cell]
    within = (np.column_stack([index, index * strides[cell] % count]) + 0.5) / count[:, None]
    low = np.column_stack([outlet.rows[rows], outlet.columns[columns]])[cell]
    side = np.column_stack([np.diff(outlet.rows)[rows], np.diff(outlet.columns)[columns]])[cell]
    return Volley(low + side * within, side[:, 0] * side[:, 1] / count)


def _shoot(
    sender: Sender, light: int, outlet: Outlet, volley: Volley, keep: Callable[[slice, np.ndarray], T]
) -> list[T]:
    """What `keep` makes of the landings of each chunk. Their light is for each unit of the plane's area."""

    def digest(rays: slice, landed: np.ndarray) -> T:
        landed["light"] *= outlet.stretch(volley.places[rays])[landed["ray"], None]
        return keep(rays, landed.take(np.flatnonzero(np.abs(landed["light"]) @ np.ones(3, np.float32))))

    def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
        return outlet.rays(volley.places[rays])

    with sender.changed(trace=trace_photon.address(mode=sender.engine.mode)):
        return sender.send(Errand.PHOTON, len(volley.places), aim, digest, light=light)


def _scout(sender: Sender, light: int, outlet: Outlet, region: Region) -> tuple[np.ndarray, int]:
    """Each cell's worth, which is more for a bright caustic near the region; and the number of landings."""

    def appraise(rays: slice, landed: np.ndarray) -> tuple[np.ndarray, int]:
        remoteness = np.linalg.norm(landed["position"] - region.center, axis=1) / region.radius
        worth = np.abs(landed["light"]).max(axis=1) / np.maximum(remoteness, 1) ** 8
        return np.bincount(landed["ray"], worth, rays.stop - rays.start), len(landed)

    everywhere = np.ones((len(outlet.rows) - 1, len(outlet.columns) - 1), int)
    chunks = _shoot(sender, light, outlet, _volley(outlet, everywhere), appraise)
    worth, landings = zip(*chunks, strict=True)
    return np.concatenate(worth).reshape(everywhere.shape), sum(landings)


def _allot(outlet: Outlet, worth: np.ndarray, budget: float) -> np.ndarray:
    """The size of each cell's lattice."""
    areas, worth = np.outer(np.diff(outlet.rows), np.diff(outlet.columns)), np.pad(worth, 1)
    worth = np.maximum.reduce([worth[:-2], worth[1:-1], worth[2:]])
    worth = np.maximum.reduce([worth[:, :-2], worth[:, 1:-1], worth[:, 2:]])
    chosen = worth > 0
    wanted = (np.sqrt(worth) * areas)[chosen]
    # Where two sizes of lattice meet there is a little noise, so few sizes are used.
    steps_down = 2 * np.floor(np.log(wanted.max() / wanted) / math.log(GOLDEN_RATIO**2)).astype(int)
    steps, cells = np.unique(steps_down, return_counts=True)
    totals = _FIBONACCI[np.maximum(np.arange(len(_FIBONACCI))[:, None] - steps, 1)] @ cells
    sizes = np.zeros(worth.shape, int)
    sizes[chosen] = np.maximum(np.argmin(np.abs(np.log(totals / budget))) - steps_down, 1)
    return sizes


def _photons_of(sender: Sender, region: Region, index: int, light: np.void, budget: int) -> np.ndarray | None:
    outlet = (
        Beam(light["axis"], region, float(sender.world.fields["reach"]))
        if light["distant"]
        else Cube(light["position"], region)
    )
    worth, landings = _scout(sender, index, outlet, region)
    if not worth.any():
        return None
    fewer = max(landings / np.count_nonzero(worth) / _USUAL_LANDINGS, 1)
    volley = _volley(outlet, _allot(outlet, worth, budget / fewer))

    def weigh(rays: slice, landed: np.ndarray) -> np.ndarray:
        landed["light"] *= volley.areas[rays][landed["ray"], None]
        return landed

    landed = joined(_shoot(sender, index, outlet, volley, weigh))
    return landed if len(landed) else None


def bake_caustics(sender: Sender, region: Region) -> None:
    lights = light_records(sender.scene.lights, sender.engine.shading.lights)
    shining, maps = np.flatnonzero(lights["area"] == 0), PhotonMap.allocate(len(lights))
    budget = max(sender.scene.bake.photons // len(shining), _LEAST_PHOTONS)
    for index in shining.tolist():
        landed = _photons_of(sender, region, index, lights[index], budget)
        if landed is not None:
            maps[index] = build_map(sender, region, landed)
    sender.world.fields["baked"]["gather_photons"] = gather_photons.address()
    sender.publish("photon_maps", maps)
