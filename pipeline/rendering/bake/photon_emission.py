"""Photon emission for caustics, guided by a projection map.

One pilot photon leaves through each cell of the light's emission domain. The rest go only through cells in or
beside which a pilot made a caustic, on Fibonacci lattices, which leave far less noise than random points.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, joined
from pipeline.rendering.bake.emission_domains import (
    WIDEST_TARGET,
    CubeMapDomain,
    EmissionDomain,
    ParallelDomain,
)
from pipeline.rendering.bake.photon_differentials import OFFSET, Landings, landings_of, longest_gaps
from pipeline.rendering.bake.photon_discs import build_maps
from pipeline.rendering.bake.photon_map import PhotonMap, gather_photons
from pipeline.rendering.bake.photon_tracing import trace_photon
from pipeline.rendering.bake.region import Region, view_rays
from pipeline.scene.lights import AnyLight, SpotLight
from pipeline.scheduler.caustics import maps_per_light
from pipeline.util.vectors import GOLDEN_RATIO

T = TypeVar("T")

_LEAST_PHOTONS = 2000
# In radians. Single precision tells no finer directions apart.
_NARROWEST_BEAM = 1e-6
_MOST_POINTS_IN_VIEW = 1 << 17
# How far photons alone bring refracted light, against the region's radius.
_PHOTON_RADII = 2.2
# Where each photon lands more often than this, as between mirrors, fewer are sent.
_USUAL_LANDINGS = 3
# The sizes for which points in a square make an even lattice that joins up with its neighbours.
_FIBONACCI = np.rint(GOLDEN_RATIO ** np.arange(1, 34) / 5**0.5).astype(np.int64)


class EmissionSamples(NamedTuple):
    """Points of an emission domain, and the area that each stands for."""

    places: np.ndarray
    areas: np.ndarray


def _lattice_samples(domain: EmissionDomain, sizes: np.ndarray) -> EmissionSamples:
    """`sizes` gives each cell's number of points, as a place in the Fibonacci numbers; 0 is none."""
    rows, columns = np.nonzero(sizes)
    counts, strides = _FIBONACCI[sizes[rows, columns]], _FIBONACCI[sizes[rows, columns] - 1]
    cell = np.repeat(np.arange(len(counts)), counts)
    index, count = np.arange(len(cell)) - (counts.cumsum() - counts)[cell], counts[cell]
    within = (np.column_stack([index, index * strides[cell] % count]) + 0.5) / count[:, None]
    low = np.column_stack([domain.rows[rows], domain.columns[columns]])[cell]
    side = np.column_stack([np.diff(domain.rows)[rows], np.diff(domain.columns)[columns]])[cell]
    return EmissionSamples(low + side * within, side[:, 0] * side[:, 1] / count)


def _pilot_places(domain: EmissionDomain) -> np.ndarray:
    """One in each cell. They are staggered, or a whole row would meet a straight rod at the same angle."""
    down, across = (np.arange(len(edges) - 1) * GOLDEN_RATIO % 1 for edges in (domain.rows, domain.columns))
    rows = domain.rows[:-1, None] + np.outer(np.diff(domain.rows), 0.01 + 0.98 * across)
    columns = domain.columns[:-1] + np.outer(0.01 + 0.98 * down, np.diff(domain.columns))
    return np.column_stack([rows.reshape(-1), columns.reshape(-1)])


def _weighed(landed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By ray. Only the photons are kept that have a place and some power, which has not become infinite."""
    landed["light"] *= weights[landed["ray"], None]
    power = np.abs(landed["light"]) @ np.ones(3, np.float32)
    return landed.take(np.flatnonzero((landed["hit"] != 0) & (power > 0) & (power < np.inf)))


def _shoot(
    tracer: BatchTracer,
    light: int,
    domain: EmissionDomain,
    places: np.ndarray,
    keep: Callable[[slice, np.ndarray], T],
) -> list[T]:
    """What `keep` makes of the landings of each chunk."""
    with tracer.changed(trace=trace_photon.address(mode=tracer.engine.mode)):
        return tracer.send(
            BakeQuery.PHOTON, len(places), lambda rays: domain.rays(places[rays]), keep, light=light
        )


def _trace_pilots(
    tracer: BatchTracer, light: int, domain: EmissionDomain, region: Region, places: np.ndarray
) -> tuple[np.ndarray, int]:
    """Each pilot's importance, higher for a bright caustic near the region; and the number of landings."""

    def importance_of(rays: slice, landed: np.ndarray) -> tuple[np.ndarray, int]:
        landed = _weighed(landed, domain.jacobian(places[rays]))
        remoteness = np.linalg.norm(landed["position"] - region.center, axis=1) / region.radius
        importance = np.abs(landed["light"]).max(axis=1) / np.maximum(remoteness, 1) ** 8
        return np.bincount(landed["ray"], importance, rays.stop - rays.start), len(landed)

    chunks = _shoot(tracer, light, domain, places, importance_of)
    return np.concatenate([np.zeros(0), *(importance for importance, _ in chunks)]), sum(
        count for _, count in chunks
    )


def _with_neighbors(importance: np.ndarray) -> np.ndarray:
    importance = np.pad(importance, 1)
    importance = np.maximum.reduce([importance[:-2], importance[1:-1], importance[2:]])
    return np.maximum.reduce([importance[:, :-2], importance[:, 1:-1], importance[:, 2:]])


def _points_in_view(tracer: BatchTracer) -> np.ndarray:
    size = tracer.scene.render.size
    shrink = min(math.sqrt(_MOST_POINTS_IN_VIEW / math.prod(size)), 1)
    seen = tracer.hits(
        BakeQuery.FIND, *view_rays(tracer, tracer.scene.camera, *(math.ceil(side * shrink) for side in size))
    )
    return seen["position"][seen["hit"] != 0]


def _cell_importance(
    tracer: BatchTracer, light: int, domain: EmissionDomain, region: Region, in_view: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each cell's importance, and how often a photon that makes a caustic lands."""
    first, landings = _trace_pilots(tracer, light, domain, region, _pilot_places(domain))
    importance = _with_neighbors(first.reshape(domain.claims.shape))
    # One pilot says little of a cell's worth, and too few photons would show as dots.
    importance = np.where(importance > 0, _with_neighbors(_with_neighbors(importance)), 0)
    # Glass that slips between the cells' pilots would have a black shadow, so more aim at what is in view.
    places = domain.places_towards(in_view)
    rows = np.searchsorted(domain.rows, places[:, 0]) - 1
    columns = np.searchsorted(domain.columns, places[:, 1]) - 1
    new = np.flatnonzero(importance[rows, columns] == 0)
    second, more = _trace_pilots(tracer, light, domain, region, places[new])
    each = (landings + more) / max(int(np.count_nonzero(first) + np.count_nonzero(second)), 1)
    np.maximum.at(importance, (rows[new], columns[new]), second)
    return importance * (domain.claims > 0), each


def _allot(domain: EmissionDomain, importance: np.ndarray, budget: float) -> np.ndarray:
    """The size of each cell's lattice."""
    chosen = importance > 0
    wanted = (np.sqrt(importance) * domain.claims)[chosen]
    # Where two sizes of lattice meet there is a little noise, so few sizes are used.
    steps_down = 2 * np.floor(np.log(wanted.max() / wanted) / math.log(GOLDEN_RATIO**2)).astype(int)
    steps_down -= domain.steps_up[chosen]
    steps_down -= steps_down.min()
    steps, cells = np.unique(steps_down, return_counts=True)
    totals = _FIBONACCI[np.maximum(np.arange(len(_FIBONACCI))[:, None] - steps, 1)] @ cells
    sizes = np.zeros(importance.shape, int)
    sizes[chosen] = np.maximum(np.argmin(np.abs(np.log(totals / budget))) - steps_down, 1)
    return sizes


def _target_of(light: AnyLight, record: np.void, region: Region) -> tuple[np.ndarray, float]:
    """The direction of a lamp's finest cells, and the sine of the angle that they span around it.

    That is the region, or a spot's beam if it is narrower, as it could slip between the pilots.
    """
    toward = region.center - record["position"]
    sine = region.radius / max(math.hypot(*toward), region.radius)
    if isinstance(light, SpotLight) and (beam := math.radians(light.angle)) < min(sine, WIDEST_TARGET):
        return record["axis"].astype(float), max(beam, _NARROWEST_BEAM)
    return toward, sine


def _photons_of(
    tracer: BatchTracer, region: Region, in_view: np.ndarray, index: int, light: np.void, budget: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The landings, and the longest gap between each and its neighbours."""
    domain = (
        ParallelDomain(
            light["axis"], region, float(tracer.world.fields["reach"]), tracer.engine.geometry.planes
        )
        if light["distant"]
        else CubeMapDomain(light["position"], *_target_of(tracer.scene.lights[index], light, region))
    )
    importance, landings = _cell_importance(tracer, index, domain, region, in_view)
    if not importance.any():
        return None
    fewer = max(landings / _USUAL_LANDINGS, 1)
    samples = _lattice_samples(domain, _allot(domain, importance, budget / fewer))

    def weigh(rays: slice, landed: np.ndarray) -> np.ndarray:
        return _weighed(landed, samples.areas[rays] * domain.jacobian(samples.places[rays]))

    def beside(step: tuple[float, float]) -> list[Landings]:
        moved = samples.places + np.outer(np.sqrt(samples.areas), step)
        return _shoot(tracer, index, domain, moved, landings_of)

    chunks = _shoot(tracer, index, domain, samples.places, weigh)
    if not any(map(len, chunks)):
        return None
    others = list(zip(beside((OFFSET, 0)), beside((0, OFFSET)), strict=True))
    gaps = tracer.share(len(chunks), lambda _, one: longest_gaps(chunks[one.start], *others[one.start]), 1)
    return joined(chunks), np.concatenate(gaps)


def bake_caustics(tracer: BatchTracer, region: Region) -> None:
    lights = tracer.world.lights
    shining = np.flatnonzero(lights["casts_photons"])
    maps = PhotonMap.allocate(len(lights) * maps_per_light(tracer.engine.mode))
    budget = max(tracer.sizes.photons // len(shining), _LEAST_PHOTONS)
    baked, in_view = tracer.world.fields["baked"], _points_in_view(tracer)
    baked["photon_center"], baked["photon_radius"] = region.center, _PHOTON_RADII * region.radius
    for index in shining.tolist():
        landed = _photons_of(tracer, region, in_view, index, lights[index], budget)
        if landed is not None:
            build_maps(tracer, region, *landed, maps.reshape(len(lights), -1)[index])
    baked["gather_photons"] = gather_photons.address()
    tracer.publish("photon_maps", maps)
