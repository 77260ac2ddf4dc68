"""BVH traversal by box overlap, for the very short rays that look for coincident surfaces.

Most have nothing near them but the objects that they ignore, so one box around all the rays goes down the
tree. Solids and instances in its leaves are tested for the whole packet, unless all the origins are too far
from the surface.
"""

from typing import NamedTuple

from pipeline.geometry.bvh import KIND_MASK, PADDING, STACK_LENGTH, Leaf, leaf_at, node_at
from pipeline.geometry.field_instances import is_field, near_field
from pipeline.geometry.frustum import Range
from pipeline.geometry.packets import Ignored, surface_key
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.solid import Solid
from pipeline.geometry.search import PacketState, Search
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    Array,
    Bool,
    Float,
    Int,
    Scope,
    Variable,
    count,
    each_lane,
    highest,
    loop,
    region,
    select,
    total,
    when,
)

# Nodes and leaves visited for each ray, past which single-ray traversal is quicker.
_MOST_VISITS_PER_RAY = 3
# More than the error in a height above a solid, as a share of the numbers that place it.
_ROUNDING = 2.0**-18


class _Probes(NamedTuple):
    """`reach` covers every ray's length, and `shared` is the key that all of them ignore, or 0."""

    ignored: Ignored
    shared: Int
    reach: Float


def _test_solid(
    search: Search, solid: Solid, one: Leaf, key: Int, probes: _Probes, progress: PacketState
) -> None:
    rays, others = search.rays, progress.live.value & (probes.ignored.surfaces[0] != key)
    with region(1) as test:

        def require(needed: Bool) -> None:
            test.leave(~(needed & others).any())

        _, height, magnitude = solid.projection(rays.origin)
        require(~(abs(height) > probes.reach + _ROUNDING * magnitude))
        hit = solid.intersect(rays, require)
        found = hit.found & (hit.distance <= rays.distance) & others
        require(found)
        progress.record_hit(
            hit._replace(found=found & ~probes.ignored.holds(key)), one.primitives, one.opaque
        )


def _test_instance(search: Search, instance: Int, lanes: Bool, reach: Float) -> None:
    entering = Variable(lanes)
    if PrimitiveKind.FIELD in search.features.instanced_kinds:
        with when(is_field(search.bvh, instance)):
            entering.value = near_field(search.bvh, search.rays, instance, lanes, reach)
    with when(entering.value.any()):
        search.enter_instance(instance, entering.value)


def _test_leaf(search: Search, leaf: Leaf, probes: _Probes, progress: PacketState, attempt: Scope) -> None:
    for lane in count(0, leaf.count):
        one = leaf.lane(lane)
        key = surface_key(search.bvh.primitives[one.primitives])
        with when(key != probes.shared), region(1) as test:
            for kind in sorted(set(search.leaf_kinds) & SOLIDS.keys() - {PrimitiveKind.FIELD}):
                with when(leaf.link & KIND_MASK == kind):
                    _test_solid(search, SOLIDS[kind](one.values), one, key, probes, progress)
                    test.leave()
            if PrimitiveKind.INSTANCE in search.leaf_kinds:
                with when(leaf.link & KIND_MASK == PrimitiveKind.INSTANCE):
                    entering = progress.live.value & ~probes.ignored.holds(key)
                    _test_instance(search, one.primitives, entering, probes.reach)
                    test.leave()
            attempt.leave()


def search_short_rays(search: Search, ignored: Ignored, progress: PacketState) -> Bool:
    """Whether it finished. If not, what it found so far stands, and the rays must search again."""
    bvh, rays, mask = search.bvh, search.rays, progress.live.value
    finished = Variable(Bool(False))
    with region(1) as attempt:
        attempt.leave(mask.count() < 3)
        own = ignored.lane(mask.first()).surfaces[0]
        shared = select((mask & (ignored.surfaces[0] != own)).any(), 0, own)
        starts = Range.over(rays.origin, mask)
        reach = highest(select(mask, rays.distance, 0.0))
        reach += total(abs(starts.low) + abs(starts.high)) * PADDING
        low, high = starts.low - reach, starts.high + reach
        links: Array[Int] = Array.on_stack(Int, STACK_LENGTH)
        links[0], height, budget = bvh.root, Variable(Int(1)), Variable(mask.count() * _MOST_VISITS_PER_RAY)
        with loop() as steps:
            steps.leave(height.value == 0)
            attempt.leave(budget.value == 0)
            height.value -= 1
            budget.value -= 1
            link = links[height.value]
            with when(link & KIND_MASK != 0):
                _test_leaf(
                    search, leaf_at(bvh.leaves, link), _Probes(ignored, shared, reach), progress, attempt
                )
            with when(link & KIND_MASK == 0):
                node, overlaps = node_at(bvh.nodes, link), Bool(True)
                for axis in range(3):
                    overlaps &= (node.planes[2 * axis] <= high.lane(axis)) & (
                        node.planes[2 * axis + 1] >= low.lane(axis)
                    )
                for child in each_lane(overlaps & (node.planes[0] <= node.planes[1])):
                    links[height.value] = node.lane(child).children
                    height.value += 1
        finished.value = True
    return finished.value
