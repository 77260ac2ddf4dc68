"""Broad-phase contact detection: for each object, a box around all the places where it may touch another.

A hit outside its object's box needs no search for coincident surfaces. A ball on a floor has a thin slab.
"""

import numpy as np

from pipeline.geometry.bvh import Bvh, ContactRegion
from pipeline.geometry.flattened import Flattened
from pipeline.geometry.gather import Gathered
from vsl.lanes import WIDTH, Bool, Float, Int, Variable, Vec, active, maximum, when

# Every pair is tested, so scenes of more objects search at every hit.
MOST_OBJECTS = 300
# Boxes are widened by this share of their coordinates, which is many times the usual ray offset.
_MARGIN = 1e-4


def contact_regions(flat: Flattened, references: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """By object id. `planes` has a point and the normal of each."""
    start, end = flat.tree_starts[-2:]
    regions, primitives = ContactRegion.allocate(int(flat.first_ids[-1])), flat.primitives[start:end]
    # A margin of 0 is too small for any hit: it stays for endless objects, and all that may meet a solid one.
    if start == end or len(flat.primitives) > end + len(planes):
        return regions
    boxes, ids = references[start:], primitives["object_id"]
    runs = np.flatnonzero(np.r_[True, (np.diff(ids) | np.diff(primitives["binding"])) != 0])
    if len(runs) > MOST_OBJECTS:
        return regions
    low, high = (
        np.minimum.reduceat(boxes["low"][:, :3], runs),
        np.maximum.reduceat(boxes["high"][:, :3], runs),
    )
    margins = _MARGIN * np.maximum(abs(low), abs(high)).max(axis=1, keepdims=True)
    # The parts of a mesh that have different materials touch each other as objects do.
    # Both boxes are widened by the first one's margin, since that is how far its hits may search.
    lows = np.maximum(low[:, None], low) - margins[:, None]
    highs = np.minimum(high[:, None], high) + margins[:, None]
    meets = ((lows <= highs).all(axis=2) & ~np.eye(len(runs), dtype=bool))[..., None]
    lows, highs = (
        lows.min(axis=1, where=meets, initial=np.inf),
        highs.max(axis=1, where=meets, initial=-np.inf),
    )
    for point, normal in planes.astype(float):
        first, last = _cut_by_plane(low - margins, high + margins, point, normal)
        meets = (first <= last).all(axis=1, keepdims=True)
        np.minimum(lows, first, out=lows, where=meets)
        np.maximum(highs, last, out=highs, where=meets)
    regions["low"], regions["high"] = np.inf, -np.inf
    np.minimum.at(regions["low"], ids[runs], lows)
    np.maximum.at(regions["high"], ids[runs], highs)
    regions["margin"][ids[runs]] = np.inf
    np.minimum.at(regions["margin"], ids[runs], margins[:, 0])
    return regions


def _cut_by_plane(
    low: np.ndarray, high: np.ndarray, point: np.ndarray, normal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Boxes around where the plane passes through these, which are inside out where it does not."""
    middle, half = (low + high) / 2, (high - low) / 2
    slack = _MARGIN * (np.maximum(abs(low), abs(high)).max(axis=1) + abs(point) @ abs(normal))
    # Along each axis: where the plane is, and how far the other two axes can move it.
    height, spread = ((middle - point) @ normal)[:, None], (half @ abs(normal) + slack)[:, None]
    slopes = np.copysign(np.maximum(abs(normal), 1e-20), normal)
    place, reach = middle - height / slopes, (spread - half * abs(slopes)) / abs(slopes)
    return np.maximum(low, place - reach), np.minimum(high, place + reach)


def may_touch(bvh: Bvh, object_id: Int, position: Vec, reach: Float) -> Bool:
    """Whether anything else may lie within `reach` of these points on their objects."""
    result = Variable(Bool(True), WIDTH)
    with when(~bvh.contacts.pointer.is_null()):
        first = object_id.lane(active().first())
        is_mixed = (active() & (object_id != first)).any()
        for case, number in ((is_mixed, object_id & active().as_int()), (~is_mixed, first)):
            with when(case):
                own = Gathered.at(bvh.contacts.pointer, number, ContactRegion.dtype.itemsize)
                low, margin, high = Vec(own[0], own[1], own[2]), own[3], Vec(own[4], own[5], own[6])
                result.value = (maximum(*(low - position), *(position - high)) <= 0) | ~(2 * reach < margin)
    return result.value
