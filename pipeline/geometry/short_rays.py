"""BVH traversal by box overlap, for the very short rays that look for coincident surfaces.

Most have nothing near them but the objects that they ignore, so one box around all the rays goes down the
tree. Solids and instances in its leaves are tested for the whole packet.
"""

from pipeline.geometry.bvh import KIND_MASK, PADDING, STACK_LENGTH, Leaf, leaf_at, node_at
from pipeline.geometry.frustum import Range
from pipeline.geometry.packets import Ignored, surface_key
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.search import PacketState, Search
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import Array, Bool, Int, Scope, Variable, count, each_lane, loop, region, select, total, when

# Nodes and leaves visited for each ray, past which single-ray traversal is quicker.
_MOST_VISITS_PER_RAY = 3


def _test_leaf(
    search: Search, leaf: Leaf, ignored: Ignored, shared: Int, progress: PacketState, attempt: Scope
) -> None:
    for lane in count(0, leaf.count):
        one = leaf.lane(lane)
        key = surface_key(search.bvh.primitives[one.primitives])
        with when(key != shared), region(1) as test:
            others = progress.live.value & (ignored.surfaces[0] != key)
            for kind in sorted(set(search.leaf_kinds) & SOLIDS.keys() - {PrimitiveKind.FIELD}):
                with when(leaf.link & KIND_MASK == kind):
                    hit = SOLIDS[kind](one.values).intersect(
                        search.rays,
                        lambda needed: test.leave(~(needed & others).any()),  # noqa: B023
                    )
                    found = hit.found & (hit.distance <= search.rays.distance) & others
                    test.leave(~found.any())
                    progress.record_hit(
                        hit._replace(found=found & ~ignored.holds(key)), one.primitives, one.opaque
                    )
                    test.leave()
            if PrimitiveKind.INSTANCE in search.leaf_kinds:
                with when(leaf.link & KIND_MASK == PrimitiveKind.INSTANCE):
                    entering = progress.live.value & ~ignored.holds(key)
                    with when(entering.any()):
                        search.enter_instance(one.primitives, entering)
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
        reach = Range.over(rays.direction.map(lambda _: rays.distance), mask).high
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
                _test_leaf(search, leaf_at(bvh.leaves, link), ignored, shared, progress, attempt)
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
