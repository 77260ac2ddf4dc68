"""Brute-force intersection: a packet against each of a few large primitives, which beats the BVH.

Triangles get a quick test that is not watertight. A ray that passes within its error bound of an edge is left
to single-ray traversal, so the result is the same as the BVH gives. The whole packet is tested at once,
which is faster here than a slice at a time.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pipeline.geometry.bvh import KIND_MASK, NOTHING, PADDING, Bvh, Features, Quad, node_at
from pipeline.geometry.field_instances import intersect_field
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.plane import meet_plane
from pipeline.geometry.primitives.solid import Hit, Require, largest
from pipeline.geometry.search import PacketState, QueryKind, Search, each_case
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    WIDTH,
    Bool,
    Float,
    Int,
    Variable,
    VaryingBool,
    Vec,
    count,
    dot,
    highest,
    masked,
    maximum,
    minimum,
    region,
    routine,
    select,
    when,
)

MOST_PRIMITIVES = 64
# One ray's traversal of a small BVH costs as much as testing a packet against this many quads or solids.
TESTS_PER_TRAVERSAL = 3
_JUST_OVER = 1 + 2.0**-22


class _Crossing(NamedTuple):
    """Rays that pass within a quad or `near` it. `primitive` is NOTHING in the empty half of one."""

    near: Bool
    is_sure: Bool
    distance: Float
    primitive: Int


def _cross(quad: Quad, search: Search, reach: Float, origin_size: Float, require: Require) -> _Crossing:
    rays = search.rays
    to_anchor, normal, direction = quad.anchor - rays.origin, quad.normal, rays.direction
    ahead, distance = meet_plane(quad.anchor, normal, rays, search.near)
    in_range = ahead & (distance < reach)
    require(in_range)
    back = to_anchor - direction * distance
    # From 0.5 at the anchor to -0.5 at the far sides.
    u, v = (sum(back * rate, Float(0.5)) for rate in (quad.u_rate, quad.v_rate))
    inset = 0.5 - maximum(abs(u), abs(v), no_nan=True)
    # An error across the ray is stretched over the plane, the more so the flatter the ray.
    cosine, error_bound = abs(dot(normal, direction)), quad.error_bound * (quad.reach + origin_size)
    near = in_range & ~(inset * cosine < -error_bound)
    return _Crossing(
        near,
        minimum(inset, abs(u - v), no_nan=True) * cosine > error_bound,
        distance,
        select(u < v, quad.first, quad.second),
    )


def _any_hit(search: Search, progress: PacketState, origin_size: Float) -> Bool:
    bvh, rays, unsure = search.bvh, search.rays, Variable(Bool(False), WIDTH)
    reach = Variable(select(progress.live.value, rays.distance, 0.0))
    for index in count(0, bvh.quad_count):
        with region(1) as test:
            quad = bvh.quads[index]
            met = _cross(quad, search, reach.value, origin_size, lambda needed: test.leave(~needed.any()))
            test.leave(~met.near.any())
            unsure.value |= met.near & ~met.is_sure
            progress.cross(
                met.near & met.is_sure & (met.primitive >= 0), bvh.opaque[quad.binding], met.primitive
            )
            reach.value = select(progress.live.value, reach.value, 0.0)
    return unsure.value


def _closest_hit(search: Search, progress: PacketState, origin_size: Float) -> Bool:
    """A lane is unsure only if it is unsure of the nearest quad that it may have met."""
    bvh, rays = search.bvh, search.rays
    # A tie with an earlier hit is kept, for `record_hit` to settle.
    farthest = select(progress.live.value, rays.distance * _JUST_OVER, 0.0)
    reach, primitive = Variable(farthest), Variable(Int(NOTHING), WIDTH)
    for index in count(0, bvh.quad_count):
        with region(1) as test:
            met = _cross(bvh.quads[index], search, reach.value, origin_size, lambda _: None)
            test.leave(~met.near.any())
            with masked(met.near & ~(met.is_sure & (met.primitive < 0))):
                reach.value, primitive.value = met.distance, met.primitive | ~met.is_sure.as_int()
    found = primitive.value >= 0
    progress.record_hit(Hit(found, reach.value), primitive.value, Int(0))
    return ~found & (reach.value < farthest)


def _intersect_solids(search: Search, progress: PacketState, kinds: Sequence[PrimitiveKind]) -> None:
    bvh, boxes = search.bvh, search.bvh.solids
    meets_box, number = _box_test(search.rays), bvh.solid_count
    if search.query_kind is QueryKind.ANY_HIT and PrimitiveKind.INSTANCE in kinds:
        # From a floor, many shadow rays pass by everything.
        low, high = (Vec(*map(corner.lane, range(3))) for corner in (bvh.low, bvh.high))
        padding = PADDING * maximum(largest(low), largest(high))
        number &= (progress.live.value & meets_box(low - padding, high + padding)).any().as_int()
    for place in count(0, number):
        index = boxes[place].primitive
        solid = bvh.primitives[index]
        for kind in each_case(solid.tag & KIND_MASK, kinds):
            if kind is PrimitiveKind.INSTANCE:
                near = progress.live.value & meets_box(boxes[place].low, boxes[place].high)
                if search.query_kind is QueryKind.ANY_HIT:
                    # A second clear surface would tell nothing new, unless they are being listed.
                    counts = (bvh.opaque[solid.binding] != 0) | ~search.rays.hit_lists.is_null()
                    near &= ~progress.crossed.value | counts
                with when(near.any()):
                    met = intersect_field(bvh, search.rays, index, near, search.query_kind)
                    if search.query_kind is QueryKind.ANY_HIT:
                        progress.cross(met, bvh.opaque[solid.binding])
                continue
            with region(1) as test:
                hit = progress.intersect_solid(kind, solid.values, test)
                progress.record_hit(hit, index, bvh.opaque[solid.binding])


@routine
def intersect_all(
    bvh: Bvh, rays: Rays, mask: VaryingBool, *, query_kind: QueryKind, features: Features
) -> tuple[VaryingBool, VaryingBool, VaryingBool]:
    """Gives the lanes that are still live, those that crossed anything, and those left to the tree."""
    search = Search(bvh, rays, query_kind, features)
    progress = PacketState(search, mask)
    unsure = Bool(False)
    if PrimitiveKind.TRIANGLE in features.kinds:
        origin_size = highest(select(mask, largest(rays.origin), 0.0))
        unsure = (_any_hit if query_kind is QueryKind.ANY_HIT else _closest_hit)(
            search, progress, origin_size
        )
    solids = [kind for kind in search.leaf_kinds if kind in SOLIDS]
    if PrimitiveKind.FIELD in features.instanced_kinds:
        solids.append(PrimitiveKind.INSTANCE)
    if solids:
        _intersect_solids(search, progress, solids)
    return progress.live.value, progress.crossed.value, unsure & progress.live.value


def may_meet_rest(bvh: Bvh, rays: Rays) -> Bool:
    """The rays that pass through the box around all that brute force leaves out."""
    planes = node_at(bvh.nodes, bvh.root).lane(0).planes
    low, high = (Vec(*(planes[2 * axis + side] for axis in range(3))) for side in (0, 1))
    return _box_test(rays)(low, high)


def _box_test(rays: Rays) -> Callable[[Vec, Vec], Bool]:
    """Gives the slab test of these rays, as far as they then reach, against a low and a high corner."""
    scales, padding = 1 / rays.direction, abs(rays.origin) * PADDING
    above, below = rays.origin + padding, rays.origin - padding

    def meets(low: Vec, high: Vec) -> Bool:
        one, other = (low - above) * scales, (high - below) * scales
        return maximum(*minimum(one, other), 0.0) <= minimum(rays.distance, *maximum(one, other))

    return meets
