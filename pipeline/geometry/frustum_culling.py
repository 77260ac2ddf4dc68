"""Frustum culling of a leaf's four triangles, which spares most of the tests ray by ray.

Seen along its middle, the frustum lies in a small rectangle. A triangle may be clear of that, or cover it.
"""

from typing import NamedTuple

from pipeline.geometry.bvh import PADDING, Leaf
from pipeline.geometry.frustum import Frustum
from pipeline.geometry.primitives.triangle import longest_axis, rows_by_axis
from pipeline.geometry.slabs import vec_of
from vsl.lanes import (
    Array,
    Bool,
    Float,
    Float4,
    Int,
    Pair,
    Record,
    Vec,
    copysign,
    dot,
    maximum,
    minimum,
)

# A shadow ray shorter than the frustum is ahead of it at the same distance, by up to this factor.
_SLACK = 1.25


class Coverage(NamedTuple):
    clear: Bool
    # Every ray that meets the triangle's plane before `horizon` meets it inside, and none does so later.
    covering: Bool
    horizon: Float
    # It reaches back to where the rays start, so they may well be leaving it.
    at_start: Bool


class TriangleCuller(Record):
    """The frustum, seen along the longest axis of its middle."""

    axis: Int
    slopes: Pair
    intercepts: Pair
    # Half the rectangle's size at the start, and how fast that grows.
    radii: Pair
    growth: Pair
    # How far the rays go before all have passed a coordinate on the axis.
    scale: Float
    shift: Float
    # The scaled coordinate of the ray that starts furthest ahead.
    last_start: Float

    def aim(self, frustum: Frustum) -> None:
        start, rates = frustum.start, frustum.rates
        heading, place = (rates.low + rates.high) * 0.5, (start.low + start.high) * 0.5
        self.axis = axis = longest_axis(vec_of(heading))
        radii = start.extent * 0.5 + abs(place) * (2 * PADDING)
        growth = maximum(rates.extent * (0.5 * _SLACK), 0.0) + abs(heading) * (2 * PADDING)
        table: Array[Float4] = Array.on_stack(Float4, 4)
        for row, axes in enumerate((heading, place, radii, growth)):
            table[row] = axes
        along, first, second = rows_by_axis(Array(Float, table.pointer), axis)

        def across(row: int) -> Vec:
            return Vec(first[4 * row], second[4 * row])

        self.slopes = slopes = across(0) / along[0]
        self.intercepts = across(1) - slopes * along[4]
        self.radii, self.growth = (across(row) + abs(slopes) * along[4 * row] for row in (2, 3))
        self.scale = scale = 1 / (along[0] - copysign(along[12], along[0]))
        self.last_start = abs(scale) * along[8] + scale * along[4]
        self.shift = abs(scale) * along[8] - scale * along[4]

    def classify(self, leaf: Leaf, near: Float, limit: Float) -> Coverage:
        z, x, y = rows_by_axis(leaf.values, self.axis)
        a, b, c = (Vec(x[n], y[n]) - self.slopes * z[n] - self.intercepts for n in (0, 3, 6))
        depths = [(z[n] * self.scale).rounded() for n in (0, 3, 6)]
        passed = maximum(*depths, no_nan=True) + self.shift
        horizon = minimum(passed + leaf.rounding_error * 4, limit, no_nan=True)
        radii = self.radii + leaf.rounding_error + self.growth * horizon
        lows, highs = [], []
        for p, q in ((a, b), (b, c), (c, a)):
            edge = q - p
            side, error_bound = p.x * edge.y - p.y * edge.x, dot(abs(edge), Vec(radii.y, radii.x)).rounded()
            lows.append(side - error_bound)
            highs.append(side + error_bound)
        beside = maximum(minimum(a, b, c, no_nan=True), -maximum(a, b, c, no_nan=True), no_nan=True)
        return Coverage(
            (passed < near)
            | (beside.x > radii.x)
            | (beside.y > radii.y)
            | ((minimum(*highs, no_nan=True) < 0) & (maximum(*lows, no_nan=True) > 0)),
            (minimum(*lows, no_nan=True) > 0) | (maximum(*highs, no_nan=True) < 0),
            horizon,
            minimum(*depths, no_nan=True) < self.last_start,
        )
