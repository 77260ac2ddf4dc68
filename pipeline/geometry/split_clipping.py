"""Early split clipping (Ernst and Greiner): a long, slanted primitive enters the BVH as several small boxes.

A primitive is halved again and again while that takes enough off the area of its boxes, which by the surface
area heuristic is how often it is tested. Each of its references leads to the whole primitive.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pipeline.geometry.bvh import PADDING
from pipeline.geometry.bvh_builder import NUMBER_BIAS, Reference
from pipeline.geometry.primitives.cone import Cone
from pipeline.shapes.pieces import PrimitiveKind
from pipeline.util.vectors import half_areas, sample_indices

Boxes = tuple[np.ndarray, np.ndarray]
Cutter = Callable[[np.ndarray, int], Boxes]
_MOST_PARTS = 8
# Only this many of the largest primitives are looked at, which bounds the time and the memory.
_MOST_CANDIDATES = 16_384
# It pays only in a tangle: a line through the scene must meet this many boxes fewer, judged by a sample.
_LEAST_SAVING, _SAMPLE, _FEWEST = 1, 500, 100
# It did not pay for the coplanar slivers of a polygon, whose boxes have no volume.
_FLAT = 1e-3


def most_references(count: int) -> int:
    return count + min(count, _MOST_CANDIDATES) * (_MOST_PARTS - 1)


def _cone_parts(values: np.ndarray, parts: int) -> Boxes:
    """Cut across the axis. The boxes are indexed by primitive, part and axis."""
    rows = values.reshape(-1, 1, 3, 4).repeat(parts, axis=1)
    origins, axes, (base, top, height) = rows[..., 0, :3], rows[..., 1, :3], np.moveaxis(rows[..., 3], -1, 0)
    starts, growth = np.arange(parts) / parts, top - base
    sizes = np.stack([base + growth * starts, base + growth * (starts + 1 / parts), height / parts], axis=-1)
    origins = origins + axes * (height * starts)[..., None]
    low, high = Cone.bounds(*(each.reshape(-1, 3) for each in (origins, axes, sizes)))
    return low.reshape(-1, parts, 3), high.reshape(-1, parts, 3)


def _triangle_parts(values: np.ndarray, parts: int) -> Boxes:
    """Clipped to even slabs along the box's longest side."""
    corners = values[:, :9].reshape(-1, 3, 3)
    longest = np.ptp(corners, axis=1).argmax(axis=1)
    levels = np.take_along_axis(corners, longest[:, None, None], axis=2)
    order = levels.argsort(axis=1)
    corners, levels = (np.take_along_axis(each, order, axis=1)[:, :, None] for each in (corners, levels))
    cuts = levels[:, 0] + (levels[:, 2] - levels[:, 0]) * np.linspace(0, 1, parts + 1)[:, None]

    def on_edge(first: int, second: int) -> np.ndarray:
        rise = levels[:, second] - levels[:, first]
        share = np.clip((cuts - levels[:, first]) / np.where(rise > 0, rise, np.inf), 0, 1)
        return corners[:, first] + (corners[:, second] - corners[:, first]) * share

    across, bent = on_edge(0, 2), np.where(cuts < levels[:, 1], on_edge(0, 1), on_edge(1, 2))
    bend_level = np.minimum(levels[:, 1], cuts[:, -1:])
    holds_bend = (cuts[:, :-1] <= bend_level) & (bend_level <= cuts[:, 1:])
    bend = np.where(holds_bend, corners[:, 1], bent[:, 1:])
    points = [across[:, :-1], across[:, 1:], bent[:, :-1], bent[:, 1:], bend]
    return np.minimum.reduce(points), np.maximum.reduce(points)


# Halving must leave less than this share of the area, to pay for the deeper tree. Cones cost more to test.
_CUTTERS: dict[PrimitiveKind, tuple[Cutter, float]] = {
    PrimitiveKind.CONE: (_cone_parts, 0.75),
    PrimitiveKind.TRIANGLE: (_triangle_parts, 0.6),
}


def _best_parts(
    kind: PrimitiveKind, values: np.ndarray, areas: np.ndarray
) -> Iterator[tuple[np.ndarray, Boxes]]:
    """For each number of parts, the places of the primitives that take it, and their boxes."""
    (cut, worthwhile), places, boxes, parts = _CUTTERS[kind], np.arange(len(values)), None, 2
    while len(places) and parts <= _MOST_PARTS:
        low, high = cut(values[places], parts)
        finer = half_areas(low, high).sum(axis=1)
        pays = finer < worthwhile * areas
        if boxes:
            yield places[~pays], (boxes[0][~pays], boxes[1][~pays])
        places, boxes, areas, parts = places[pays], (low[pays], high[pays]), finer[pays], 2 * parts
    if boxes:
        yield places, boxes


def _areas(references: np.ndarray) -> np.ndarray:
    return half_areas(references["low"].astype(float), references["high"])


def _split(references: np.ndarray, primitives: np.ndarray) -> list[np.ndarray]:
    sizes = (references["high"] - references["low"])[:, :3]
    has_volume = sizes.min(axis=1) > _FLAT * sizes.max(axis=1)
    is_whole, added = np.ones(len(references), bool), []
    for kind in _CUTTERS:
        rows = np.flatnonzero(has_volume & (references["low"][:, 3] == kind))
        values = primitives["values"][references["high"][rows, 3].view(np.int32) - NUMBER_BIAS].astype(float)
        for places, (low, high) in _best_parts(kind, values, _areas(references[rows])):
            is_whole[rows[places]] = False
            parts = references[rows[places], None].repeat(low.shape[1], axis=1)
            # Rounding in a primitive's test goes by its largest coordinates, not by those of a part.
            padding = PADDING * np.maximum(abs(parts["low"]), abs(parts["high"]))[..., :3]
            parts["low"][..., :3], parts["high"][..., :3] = low - padding, high + padding
            added.append(parts.reshape(-1))
    return [references[is_whole], *added]


def split_references(references: np.ndarray, primitives: np.ndarray) -> np.ndarray:
    """The same array if splitting would not pay."""
    if len(references) < _FEWEST:
        return references
    sample = references[sample_indices(len(references), _SAMPLE)]
    saved = _areas(sample).sum() - sum(_areas(each).sum() for each in _split(sample, primitives))
    around = half_areas(sample["low"].min(axis=0).astype(float), sample["high"].max(axis=0))
    if saved * len(references) / _SAMPLE <= _LEAST_SAVING * around:
        return references
    order = np.argsort(-_areas(references), kind="stable")
    pieces = [references[order[_MOST_CANDIDATES:]], *_split(references[order[:_MOST_CANDIDATES]], primitives)]
    return np.concatenate(pieces, out=Reference.allocate(sum(map(len, pieces))))
