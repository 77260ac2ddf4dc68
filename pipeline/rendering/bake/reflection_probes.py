"""Baking reflection probes: a latitude-longitude map of light and of planes, from each position."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, packed
from pipeline.scheduler.baked.lat_long import corner_directions
from pipeline.scheduler.baked.probe_lookup import Probes
from vsl.lanes import address

# A probe is inside an object if this share of its rays meet that one's back.
_INSIDE = 0.9
_PAST = 1e-4
# A draft has so many times fewer rows.
_DRAFT = 4


def _starts(tracer: BatchTracer, position: np.ndarray, directions: np.ndarray, rooms: np.ndarray) -> Any:
    """A probe that lies in an object, as one for a ball's own reflections should, looks out through it."""
    backs = tracer.hits(BakeQuery.FIND, position, corner_directions(8))["back_of"]
    around = int(np.median(backs))
    if around in rooms or np.mean(backs == around) < _INSIDE:
        return position
    seen = tracer.hits(BakeQuery.FIND, position, directions)
    past = _PAST * (np.abs(seen["position"]).max() + np.abs(position).max())
    return np.where(seen["back_of"][:, None] == around, seen["position"] + directions * past, position)


def bake_reflection_probes(tracer: BatchTracer, places: Sequence[Any], rooms: np.ndarray) -> None:
    """A coarse draft comes first, for the mirrors that light what the probes see, or are seen by them."""
    for rows in (max(tracer.sizes.probe_size // _DRAFT, 1), tracer.sizes.probe_size):
        _bake_panoramas(tracer, packed(places), rows, rooms)


def _bake_panoramas(tracer: BatchTracer, positions: np.ndarray, rows: int, rooms: np.ndarray) -> None:
    directions, record = corner_directions(rows), Probes.allocate()
    pixels = np.empty((len(positions), len(directions), 6), np.float32)
    with tracer.with_rays(spread=1 / rows):
        for position, panorama in zip(positions, pixels, strict=True):
            starts = _starts(tracer, position, directions, rooms)
            panorama[:] = tracer.picture(BakeQuery.LOOK, position, directions, starts)
    record[0] = len(positions), rows, address(positions), address(pixels)
    tracer.publish("reflection_probes", record, positions, pixels)
