"""Clearance: how far a ray that leaves a triangle is sure to go before it meets anything in the BVH.

That becomes the ray's t_min, so traversal passes over the leaves around its origin. Each side of a triangle
has a distance, and the cone of directions about the normal for which it holds. They are measured when a ray
first needs them. Threads may race to do so, since all find the same.
"""

from operator import mul
from typing import Annotated

import numpy as np

from pipeline.geometry.bvh import KIND_MASK, Bvh, Node, leaf_at, node_at
from pipeline.geometry.child_order import arrange
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.triangle import Triangle
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    INFINITY,
    Array,
    Float,
    Float4,
    Inline,
    Int,
    Int4,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    Vec,
    active,
    count,
    cross,
    dot,
    each_lane,
    is_finite,
    length,
    loop,
    lowest,
    masked,
    maximum,
    minimum,
    normalize,
    routine,
    select,
    sqrt,
    when,
)

# The most that is sought, in mean lengths of the triangle's edges. More takes longer to find than it saves.
_FARTHEST = 1.5
# A triangle with more nodes or leaves than this around it has no clearance.
_MOST_LINKS = 128
# The tangents of a cone's half angle. What reaches into the narrowest one shortens the distance instead.
_NARROWEST, _WIDEST = 0.6, 10.0
# As a share of a triangle's size, more than the rounding in heights and widths that are measured near it.
_ROUNDING = 2.0**-21
# A side's 16 bits are the first 11 of its distance, then the cone's cosine in these steps. The front's are
# the upper half of a triangle's word, which is 0 until it is known.
_COSINE_STEPS = 32


def fineness(corners: np.ndarray) -> float:
    """The triangles' area over the mean square of the longest edge that a ray meets. Slivers make it low."""
    edges = np.roll(corners, 1, axis=1).astype(float) - corners
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2
    weighted = areas @ np.square(edges).sum(axis=2).max(axis=1)
    return float(areas.sum() ** 2 / weighted) if weighted else 0.0


class _Obstacles(Record):
    """A leaf's triangles: lower bounds on their distances, and on the tangents of cones that touch them."""

    distance: Float4
    tangents: Annotated[Array[Float4], Inline(2)]


class _Source:
    """The triangle that rays leave. The bounds come from separating planes, parallel to its edges."""

    def __init__(self, triangle: Triangle) -> None:
        a, b, c = triangle.corners
        self._anchor, self._normal, edges = a, triangle.normal, (b - a, c - b, a - c)
        self.size = sum(map(length, edges), Float(0)) * (1 / 3)
        self._axes = [normalize(cross(self._normal, edge)) for edge in edges]
        widths = [(Float(0), dot(axis, b - a), dot(axis, c - a)) for axis in self._axes]
        self._tolerance = slack = (self.size * _ROUNDING).rounded()
        self._spans = [(minimum(*each) + slack, maximum(*each) - slack) for each in widths]

    def bound(self, others: Triangle, obstacles: _Obstacles) -> None:
        places = [corner - self._anchor for corner in others.corners]
        heights = [dot(self._normal, place) for place in places]
        gaps: list[list[Float]] = []
        for axis, (low, high) in zip(self._axes, self._spans, strict=True):
            widths = [dot(axis, place) for place in places]
            gaps += [width - high for width in widths], [low - width for width in widths]
        bottom, top = minimum(*heights), maximum(*heights)
        obstacles.distance = maximum(bottom, -top, *(minimum(*each) for each in gaps))
        rates = [1 / maximum(abs(height) - self._tolerance, 1e-30) for height in heights]
        tangent = maximum(*(minimum(*map(mul, each, rates)) for each in gaps))
        for side, reaches in enumerate((top > self._tolerance, bottom < -self._tolerance)):
            obstacles.tangents[side] = select(reaches, tangent, INFINITY)


def _list_leaves(bvh: Bvh, triangle: Triangle, reach: Float, leaves: Array[Int]) -> tuple[Int, Float]:
    """Those of triangles within reach. Gives their number, and how far it is to anything else."""
    low, high = minimum(*triangle.corners), maximum(*triangle.corners)
    nodes: Array[Int] = Array.on_stack(Int, _MOST_LINKS + 4)
    nodes[0], within = bvh.root, Variable(reach, 4)
    visited, node_count, leaf_count = Variable(Int(0)), Variable(Int(1)), Variable(Int(0))
    with loop() as steps:
        with when(maximum(node_count.value, leaf_count.value) > _MOST_LINKS):
            within.value, leaf_count.value = 0.0, 0
            steps.leave()
        steps.leave(visited.value == node_count.value)
        node = node_at(bvh.nodes, nodes[visited.value])
        visited.value += 1
        lows, highs = (Vec(*(node.planes[2 * axis + end] for axis in range(3))) for end in (0, 1))
        gap, kinds = maximum(*maximum(lows - high, low - highs)), node.children & KIND_MASK
        for links, end, kind in ((nodes, node_count, 0), (leaves, leaf_count, PrimitiveKind.TRIANGLE)):
            wanted = (gap < reach) & (kinds == kind)
            found, number = arrange(bvh.orders, node, Int(Node.offsets["orders"]), wanted)
            links.address(end.value).store(Int4, found)
            end.value += number
        # Any other primitive is taken to fill its box.
        within.value = minimum(within.value, select(kinds > PrimitiveKind.TRIANGLE, gap, INFINITY))
    return leaf_count.value, lowest(within.value)


def _side_bits(obstacles: Array[_Obstacles], number: Int, side: int, within: Float) -> Int:
    """Both numbers are rounded the safe way."""
    distances, tangents = Variable(within, 4), Variable(Float(_WIDEST, 4))
    for each in (obstacles[index] for index in count(0, number)):
        is_aside = each.tangents[side] >= _NARROWEST
        distances.value = minimum(distances.value, select(is_aside, INFINITY, each.distance))
    distance = lowest(distances.value)
    for each in (obstacles[index] for index in count(0, number)):
        is_nearer = each.distance < distance
        tangents.value = minimum(tangents.value, select(is_nearer, each.tangents[side], INFINITY))
    cosine = (_COSINE_STEPS / sqrt(1 + lowest(tangents.value) ** 2) + 1.05).to_int()
    return (select(distance > 0, distance * 0.98, 0.0).as_int() >> 15 & -_COSINE_STEPS) | cosine


@routine
def _measure(bvh: Bvh, primitive: Int) -> Int:
    word, record = Variable(Int(1)), bvh.primitives[primitive]
    triangle, has_nodes = Triangle(record.values), bvh.root & KIND_MASK == 0
    with when((record.tag == PrimitiveKind.TRIANGLE) & is_finite(triangle.normal) & has_nodes):
        source, leaves = _Source(triangle), Array.on_stack(Int, _MOST_LINKS + 4)
        obstacles: Array[_Obstacles] = Array.on_stack(_Obstacles, _MOST_LINKS)
        number, within = _list_leaves(bvh, triangle, source.size * _FARTHEST, leaves)
        for index in count(0, number):
            source.bound(Triangle(leaf_at(bvh.leaves, leaves[index]).values), obstacles[index])
        front, back = (_side_bits(obstacles, number, side, within) for side in range(2))
        word.value = front << 16 | back
    return word.value


@routine
def clearance(bvh: Bvh, hits: Rays, mask: VaryingBool, cosine: VaryingFloat) -> VaryingFloat:
    """For rays that leave the `hits`, at this cosine with the outward normal. Other lanes get 0."""
    known = bvh.clearances
    with masked(mask):
        words = Variable(known[hits.primitive])
        with when(words.value == 0):
            for primitive in (hits.lane(lane).primitive for lane in each_lane(active())):
                with when(known[primitive] == 0):
                    known[primitive] = _measure(bvh, primitive)
            words.value = known[hits.primitive]
    bits = select(cosine > 0, words.value.unsigned_shift(16), words.value & 0xFFFF)
    is_in_cone = mask & (abs(cosine) * _COSINE_STEPS > (bits & (_COSINE_STEPS - 1)).to_float())
    return select(is_in_cone, ((bits & -_COSINE_STEPS) << 15).as_float(), 0.0)
