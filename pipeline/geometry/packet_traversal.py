"""Packet traversal of the BVH, for coherent rays.

One test of their frustum against a node's four boxes serves all the rays, which are tested themselves only at
leaves.
"""

from typing import NamedTuple

from pipeline.geometry.bvh import KIND_BITS, KIND_MASK, STACK_LENGTH, Node, leaf_at, node_at
from pipeline.geometry.frustum import beyond_gap, bounding_frustum, farthest
from pipeline.geometry.packet_leaves import LeafTester
from pipeline.geometry.packets import Hint
from pipeline.geometry.search import PacketState, QueryKind, Search, each_case
from vsl.lanes import (
    Array,
    Bool,
    Float,
    Int,
    Scope,
    Variable,
    loop,
    minimum,
    region,
    when,
)

# Packet traversal gives up after this many tests of leaves and primitives for each of its rays.
_MOST_TESTS_PER_RAY = 6
# After this many in all, shadow rays that start in two clusters are split into two packets.
_TESTS_BEFORE_SPLIT = 4
_FEWEST_RAYS = 3


class _TraversalStack:
    """The next link to visit, and those deferred. Only a closest-hit query keeps entry distances."""

    def __init__(self, root: Int, keeps_entries: bool) -> None:
        self.link, self._height = Variable(root), Variable(Int(0))
        self._links: Array[Int] = Array.on_stack(Int, STACK_LENGTH)
        self._entries: Array[Float] | None = Array.on_stack(Float, STACK_LENGTH) if keeps_entries else None

    def push(self, link: Int, entry: Float) -> None:
        self._links[self._height.value] = link
        if self._entries is not None:
            self._entries[self._height.value] = entry
        self._height.value += 1

    def descend(self, node: Node, bits: Int, near: Float) -> None:
        """Goes to the nearest of the children that are entered.

        Neighbouring packets take much the same path, so branches are well predicted and beat sorting.
        """
        nearest = Variable(Float(0))
        for lane in range(4):
            with when(bits & (1 << lane) != 0), region(1) as child:
                link, entry = node.lane(lane).children, near.lane(lane)
                with when(bits & ((1 << lane) - 1) != 0 if lane else False):
                    with when(entry >= nearest.value):
                        self.push(link, entry)
                        child.leave()
                    self.push(self.link.value, nearest.value)
                self.link.value, nearest.value = link, entry

    def pop(self, limit: Float, steps: Scope) -> None:
        """Goes to the last link pushed that is still within the limit, or else leaves `steps`."""
        with loop() as pops:
            steps.leave(self._height.value == 0)
            self._height.value -= 1
            pops.leave(True if self._entries is None else self._entries[self._height.value] <= limit)
        self.link.value = self._links[self._height.value]


class Outcome(NamedTuple):
    """Unless it finished, what it found so far stands, and the live lanes must search again."""

    finished: Bool
    # Unless 0, the bits of the live lanes that would do better in a packet of their own.
    cluster: Int


def traverse(
    search: Search, root: Int, progress: PacketState, hint: Hint | None, in_main_tree: bool
) -> Outcome:
    bvh, is_shadow = search.bvh, search.query_kind is QueryKind.ANY_HIT
    finished, cluster = Variable(Bool(False)), Variable(Int(0))
    with region(1) as attempt:
        ray_count = progress.live.value.count()
        attempt.leave(ray_count < _FEWEST_RAYS)
        frustum = bounding_frustum(search, progress.live.value, attempt, in_main_tree)
        stack, limit = _TraversalStack(root, keeps_entries=not is_shadow), Variable(frustum.length)
        tester, nodes = LeafTester(search, progress, frustum), bvh.nodes
        most_tests = ray_count * _MOST_TESTS_PER_RAY
        budget = Variable(Int(_TESTS_BEFORE_SPLIT) if is_shadow else most_tests)
        if hint is not None:
            last = hint.leaf
            with when((last >= bvh.first_leaf) & (last < bvh.end_leaf)):
                hinted = leaf_at(bvh.leaves, last << KIND_BITS).link
                with when(hinted >> KIND_BITS == last):
                    stack.push(root, Float(0))
                    stack.link.value, hint.leaf = hinted, Int(-1)
        with loop() as steps:
            with region(1) as visit:
                with loop() as descent:
                    descent.leave(stack.link.value & KIND_MASK != 0)
                    node = node_at(nodes, stack.link.value)
                    entered, near = frustum.slabs.enter(node, frustum.near, limit.value)
                    bits = entered.bits()
                    visit.leave(bits == 0)
                    stack.descend(node, bits, near)
                with when(tester.effort.value > budget.value):
                    attempt.leave(budget.value == most_tests)
                    if is_shadow:
                        cluster.value = beyond_gap(search.rays, progress.live.value, frustum.start)
                        attempt.leave(cluster.value != 0)
                        budget.value = most_tests
                link, tester.touched.value = stack.link.value, Bool(False)
                for kind in each_case(link & KIND_MASK, search.leaf_kinds):
                    tester.test(leaf_at(bvh.leaves, link), kind, limit.value)
                visit.leave(~tester.touched.value)
                if is_shadow:
                    visit.leave(progress.live.value.any())
                    if hint is not None:
                        hint.leaf = link >> KIND_BITS
                    steps.leave()
                else:
                    limit.value = minimum(frustum.length, farthest(search, progress.live.value))
            stack.pop(limit.value, steps)
        finished.value = True
    return Outcome(finished.value, cluster.value)
