"""The bounding frustum of a ray packet, by interval arithmetic.

It is a box whose sides each move at a steady rate with distance along the rays, and which holds every ray.
"""

from typing import NamedTuple

from pipeline.geometry.bvh import MIN_DIRECTION, PADDING
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.triangle import longest_axis
from pipeline.geometry.search import QueryKind, Search
from pipeline.geometry.slabs import Slabs, vec_of
from vsl.lanes import (
    Array,
    Bool,
    Float,
    Int,
    Scope,
    Variable,
    VaryingFloat,
    Vec,
    extents,
    highest,
    lowest,
    maximum,
    minimum,
    select,
    total,
    when,
)

# A frustum may widen by this much for each unit of its length, summed over the axes.
_WIDEST = 0.2
_LONGEST = 1e18


class Range(NamedTuple):
    """Lanes 0 to 2 are the axes, and lane 3 is 0."""

    low: Float
    high: Float

    @classmethod
    def over(cls, vec: Vec, mask: Bool) -> "Range":
        return cls(*extents(_vec_or_nan(vec, mask)))

    def padded(self) -> "Range":
        return Range(self.low - abs(self.low) * PADDING, self.high + abs(self.high) * PADDING)

    @property
    def extent(self) -> Float:
        return self.high - self.low


class Frustum(NamedTuple):
    """After a distance t, from `near` up to `length`, its sides are at `start + rates * t`."""

    start: Range
    rates: Range
    near: Float
    length: Float
    slabs: Slabs


def _or_nan(value: Float, mask: Bool) -> Float:
    """NaN in idle lanes, which `lowest` and `highest` pass over."""
    return (value.as_int() | (~mask).as_int()).as_float()


def _vec_or_nan(vec: Vec, mask: Bool) -> Vec:
    return vec.map(lambda part: _or_nan(part, mask))


def farthest(search: Search, mask: Bool) -> Float:
    return highest(_or_nan(search.rays.distance, mask))


def beyond_gap(rays: Rays, lanes: Bool, start: Range) -> Int:
    """The bits of the lanes that start on one side of a wide gap, as at a silhouette; 0 if there is none."""
    extent = start.extent
    axis = longest_axis(vec_of(extent))
    origins: Array[Float] = Array(VaryingFloat, rays.address_of("origin"))
    share = (origins[axis] - start.low.lane(axis)) * (1 / extent.lane(axis))
    below, above = (lanes & (share < 0.25)).bits(), (lanes & (share > 0.75)).bits()
    return select((below != 0) & (below | above == lanes.bits()), above, 0)


def bounding_frustum(search: Search, mask: Bool, attempt: Scope, in_main_tree: bool) -> Frustum:
    """Leaves `attempt` if the frustum would be too wide, or is degenerate."""
    rays, bvh = search.rays, search.bvh
    if search.query_kind is not QueryKind.ANY_HIT:
        travel = Range.over(rays.direction, mask)
        attempt.leave(~(total(travel.extent) < _WIDEST))
    origin = _vec_or_nan(rays.origin, mask)
    start = Range(*extents(origin)).padded()
    longest, cut = farthest(search, mask), Variable(Float(_LONGEST))
    if in_main_tree:
        with when(longest > bvh.clip_length):
            way_out = 1.01 * total(maximum(bvh.high - start.low, start.high - bvh.low))
            cut.value = minimum(way_out, _LONGEST)
    length = minimum(longest, cut.value)
    # The sides move by `travel` while the rays go this far.
    unit = Float(1)
    if search.query_kind is QueryKind.ANY_HIT:
        # Rays to one light close in on it, so the frustum runs from the box of their starts to that of
        # their ends.
        end = Range(*extents(origin + rays.direction * minimum(rays.distance, cut.value))).padded()
        attempt.leave(~(total(start.extent + end.extent) < _WIDEST * length))
        travel, unit = Range(end.low - start.low, end.high - start.high), length
    pace = total(abs(travel.low))
    attempt.leave(
        ~((pace > 0.5 * unit) & (pace < 2 * unit) & (total(abs(start.low) + abs(start.high)) < _LONGEST))
    )
    backward = travel.low + travel.high < 0
    front, back = select(backward, start.low, start.high), select(backward, start.high, start.low)
    front_pace = select(backward, -travel.low, travel.high)
    back_pace = select(backward, -travel.high, travel.low)
    signed_unit, slowest = select(backward, -unit, unit), maximum(MIN_DIRECTION * unit, 1e-37)
    # A back that moves against the front is held where it would end.
    retreat = minimum(back_pace, 0.0) * (1 if search.query_kind is QueryKind.ANY_HIT else length)
    back += select(backward, -retreat, retreat)
    front_scale, back_scale = (signed_unit / maximum(pace, slowest) for pace in (front_pace, back_pace))
    rates = Range(travel.low * (1 / unit), travel.high * (1 / unit))
    near = lowest(_or_nan(search.near, mask)) if search.features.near else Float(0)
    return Frustum(start, rates, near, length, Slabs.of(backward, front, front_scale, back, back_scale))
