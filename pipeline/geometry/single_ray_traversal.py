"""Single-ray traversal of the BVH, interleaved, for incoherent rays.

One ray's traversal is a chain of loads and unpredictable branches, which leaves the processor mostly idle. So
each ray has its own stack, a step has no branch, and the rays take steps in turn: their chains overlap. Sets
of rays are bits of an Int. Leaves are tested with branches, and nodes are not prefetched: both are faster so.
"""

from typing import Annotated, NamedTuple

from pipeline.geometry.bvh import (
    KIND_MASK,
    MIN_DIRECTION,
    NOTHING,
    PADDING,
    STACK_LENGTH,
    Bvh,
    Features,
    Leaf,
    Node,
    leaf_at,
    node_at,
)
from pipeline.geometry.child_order import arrange, order_code
from pipeline.geometry.packets import Ignored, Rays, surface_key
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.solid import Hit, Require
from pipeline.geometry.primitives.triangle import Shear, Triangle
from pipeline.geometry.search import QueryKind, Search, each_case, is_nearer
from pipeline.geometry.slabs import Slabs, axes_of
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Array,
    Bool,
    Float,
    Float4,
    Inline,
    Int,
    Int4,
    Pair,
    Pointer,
    Record,
    Routine,
    Variable,
    VaryingInt,
    Vec4,
    copysign,
    count,
    dot,
    each_distinct,
    each_lane,
    loop,
    lowest,
    masked,
    maximum,
    region,
    routine,
    select,
    shuffle_bytes,
    unmasked,
    when,
)


class _RayState(Record):
    scale: Vec4
    limit: Float4
    near_shift: Vec4
    far_shift: Vec4
    rows: Annotated[Array[Int], Inline(6)]
    # The top of the stack, and what is there: the next thing to visit.
    top: Int
    link: Int
    axis: Int
    slopes: Pair
    intercepts: Pair
    links: Annotated[Array[Int], Inline(STACK_LENGTH)]
    # How soon the ray enters each link's box.
    entries: Annotated[Array[Float], Inline(STACK_LENGTH)]

    @property
    def slabs(self) -> Slabs:
        rows, scale = tuple(self.rows[index] for index in range(6)), self.scale
        return Slabs(rows[:3], rows[3:], scale, self.near_shift, scale, self.far_shift)


class _Visit(NamedTuple):
    """One ray at one node. The last two are known once the boxes have been tested."""

    lane: Int
    state: Pointer
    node: Pointer
    order: Int
    near: Float


def _cull_stack(state: _RayState, top: Int, distance: Float) -> Int:
    """Takes out of the stack what lies beyond a hit, and gives the new top."""
    kept = Variable(Int(1))
    for index in count(1, top + 1):
        entry = state.entries[index]
        state.links[kept.value], state.entries[kept.value] = state.links[index], entry
        kept.value -= (entry <= distance).as_int()
    return kept.value - 1


class _InterleavedTraversal:
    def __init__(self, search: Search, lanes: Int, ignored: Ignored) -> None:
        self._search, self._ignored = search, ignored
        self._is_shadow = search.query_kind is QueryKind.ANY_HIT
        self._states: Array[_RayState] = Array.on_stack(_RayState, WIDTH)
        self._nodes, self._leaves = search.bvh.nodes, search.bvh.leaves
        self._orders = search.bvh.orders
        self.unfinished = Variable(lanes)
        self.at_node, self.at_instance, self.blocked, self.crossed = (Variable(Int(0)) for _ in range(4))

    def start(self, lane: Int, root: Int) -> None:
        state, ray = self._states[lane], self._search.rays.lane(lane)
        origin, direction = axes_of(ray.origin), axes_of(ray.direction)
        scale = 1 / copysign(maximum(abs(direction), MIN_DIRECTION, no_nan=True), direction)
        padding = copysign(origin * PADDING, direction)
        slabs = Slabs.of(direction.as_int() < 0, origin + padding, scale, origin - padding, scale)
        state.scale = slabs.near_scale
        state.near_shift = slabs.near_shift
        state.far_shift = slabs.far_shift
        for index, row in enumerate(slabs.near_rows + slabs.far_rows):
            state.rows[index] = row
        if PrimitiveKind.TRIANGLE in self._search.leaf_kinds:
            state.axis, state.slopes, state.intercepts = Shear.of(ray)
        state.limit = ray.distance
        state.links[0], state.links[1], state.top, state.link = NOTHING, root, Int(1), root

    def _move(self, lane: Int, state: _RayState, top: Int, link: Int) -> None:
        state.top, state.link = top, link
        self.at_node.value |= select(link & KIND_MASK == 0, 1 << lane, 0)
        self.unfinished.value ^= link.unsigned_shift(31) << lane

    def _fetch(self, lanes: Int) -> _Visit:
        """The lowest lane's; with none, one that must not be used."""
        lane = lanes.trailing_zeros() & (WIDTH - 1)
        state = self._states[lane]
        return _Visit(lane, state.pointer, node_at(self._nodes, state.link).pointer, Int(0), Float(0, 4))

    def _order(self, entered: Bool, near: Float) -> Int:
        return order_code(entered, None if self._is_shadow else near)

    def _test(self, visit: _Visit) -> _Visit:
        state = _RayState(visit.state)
        entered, near = state.slabs.enter(Node(visit.node), state.limit)
        return visit._replace(order=self._order(entered, near), near=near)

    def _finish(self, visit: _Visit) -> None:
        state = _RayState(visit.state)
        self._move(
            visit.lane, state, *self._push(state, state.top, Node(visit.node), visit.order, visit.near)
        )

    def visit_nodes(self, lanes: Int) -> None:
        """Software pipelining: a turn fetches one visit, tests the one before, and finishes a third."""
        rest = Variable(lanes & (lanes - 1))
        carried = [Variable(part) for part in (*self._fetch(rest.value), *self._test(self._fetch(lanes)))]

        def visits() -> tuple[_Visit, _Visit]:
            parts, size = [each.value for each in carried], len(_Visit._fields)
            return _Visit._make(parts[:size]), _Visit._make(parts[size:])

        with loop() as turns:
            turns.leave(rest.value == 0)
            rest.value &= rest.value - 1
            fetched, tested = visits()
            following = *self._fetch(rest.value), *self._test(fetched)
            self._finish(tested)
            for variable, part in zip(carried, following, strict=True):
                variable.value = part
        self._finish(visits()[1])

    def _push(self, state: _RayState, top: Int, node: Node, code: Int, near: Float) -> tuple[Int, Int]:
        """Puts the entered children in the node's place on the stack. Gives the new top, and its link."""
        below = state.links[top - 1]
        order, pushed, nearest = arrange(self._orders, code)
        state.links.address(top).store(Int4, shuffle_bytes(node.children, order))
        if not self._is_shadow:
            state.entries.address(top).store(Int4, shuffle_bytes(near.as_int(), order))
        # Read back from the stack, the next link would come much later.
        link = select(pushed != 0, node.address_of("children").offset(nearest).load(Int), below)
        return top + pushed - 1, link

    def descend_alone(self, lane: Int) -> None:
        """Goes on to the next leaf. With no other ray to interleave, predicted branches are quicker."""
        state = self._states[lane]
        slabs, limit, top, link = state.slabs, state.limit, Variable(state.top), Variable(state.link)
        with loop() as descent:
            node = node_at(self._nodes, link.value)
            entered, near = slabs.enter(node, limit)
            bits = entered.bits()
            with region(1) as step:
                with when(bits == 0):
                    top.value -= 1
                    link.value = state.links[top.value]
                    step.leave()
                for child in range(4):
                    with when(bits == 1 << child):
                        link.value = node.lane(child).children
                        step.leave()
                top.value, link.value = self._push(state, top.value, node, self._order(entered, near), near)
            descent.leave(link.value & KIND_MASK != 0)
        self._move(lane, state, top.value, link.value)

    def visit_leaf(self, lane: Int) -> None:
        state = self._states[lane]
        link, top = state.link, Variable(state.top - 1)
        leaf = leaf_at(self._leaves, link)
        with region(1) as visit:
            found, distance = Variable(Bool(False), 4), Variable(Float(0), 4)
            with region(1) as test:
                for kind in each_case(link & KIND_MASK, self._search.leaf_kinds):
                    if kind is PrimitiveKind.INSTANCE:
                        self.at_instance.value |= 1 << lane
                        visit.leave()
                    else:
                        found.value, distance.value = self._intersect(
                            lane,
                            leaf,
                            kind,
                            lambda condition: test.leave(~condition.any()),
                        )
                hit = Hit(found.value, distance.value)
                if self._is_shadow:
                    met = hit.found & (hit.distance < state.limit)
                    self._cross(lane, met.any(), (met.as_int() & leaf.opaque != 0).any(), top)
                else:
                    self._keep_nearest(lane, leaf, hit, top)
            self._move(lane, state, top.value, state.links[top.value])

    def _intersect(self, lane: Int, leaf: Leaf, kind: PrimitiveKind, require: Require) -> Hit:
        ray, state = self._search.rays.lane(lane), self._states[lane]
        fronts_only = self._search.query_kind is QueryKind.CLOSEST_FRONT
        if kind is PrimitiveKind.TRIANGLE:
            triangle, shear = Triangle(leaf.values), Shear(state.axis, state.slopes, state.intercepts)
            found, distance = triangle.intersect(ray, shear, lambda _: None)
            return Hit(found & (dot(triangle.normal, ray.direction) < 0) if fronts_only else found, distance)
        if fronts_only:
            return Hit(Bool(False), Float(0))
        return SOLIDS[kind](leaf.values).intersect(ray, require)

    def _cross(self, lane: Int, met: Bool, blocked: Bool, top: Variable[Int]) -> None:
        self.crossed.value |= met.as_int() & (1 << lane)
        self.blocked.value |= blocked.as_int() & (1 << lane)
        top.value = select(blocked, 0, top.value)

    def _keep_nearest(self, lane: Int, leaf: Leaf, hit: Hit, top: Variable[Int]) -> None:
        ray, state = self._search.rays.lane(lane), self._states[lane]
        met = hit.found & (hit.distance <= state.limit)
        if self._search.query_kind is QueryKind.CLOSEST_OF_OTHERS:
            met &= ~self._ignored.lane(lane).holds(surface_key(self._search.bvh.primitives[leaf.primitives]))
        with when(met.any()):
            distance = lowest(select(met, hit.distance, INFINITY))
            primitive = lowest(select(met & (hit.distance == distance), leaf.primitives, 2**31 - 1))
            with when(is_nearer(ray, Hit(Bool(True), distance), primitive)):
                ray.distance, ray.primitive, state.limit = distance, primitive, distance
                top.value = _cull_stack(state, top.value, distance)

    def visit_instances(self) -> None:
        """Rays wait at instances until all have, so that those at the same one enter it as a packet."""
        waiting, rays = self.at_instance.value, self._search.rays
        links: Array[VaryingInt] = Array.on_stack(VaryingInt, 1)
        for lane in each_lane(waiting):
            links.lane(lane)[0] = self._states[lane].link
        met, blocked = Variable(Int(0)), Variable(Int(0))
        with masked(mask := Bool.from_bits(waiting, WIDTH)):
            for link in each_distinct(links[0]):
                with unmasked():
                    leaf, entering = leaf_at(self._leaves, link).lane(0), mask & (links[0] == link)
                    if self._search.query_kind is QueryKind.CLOSEST_OF_OTHERS:
                        entering &= ~self._ignored.holds(
                            surface_key(self._search.bvh.primitives[leaf.primitives])
                        )
                    bits = self._search.enter_instance(leaf.primitives, entering).bits()
                    met.value |= bits
                    blocked.value |= bits & leaf.opaque
        for lane in each_lane(waiting):
            state = self._states[lane]
            top, state.limit = Variable(state.top - 1), rays.lane(lane).distance
            if self._is_shadow:
                self._cross(lane, met.value >> lane & 1 != 0, blocked.value >> lane & 1 != 0, top)
            self._move(lane, state, top.value, state.links[top.value])
        self.at_instance.value = 0


@routine
def traverse(
    bvh: Bvh,
    rays: Rays,
    root: Int,
    lanes: Int,
    ignored: Ignored,
    *,
    query_kind: QueryKind,
    features: Features,
    intersect_instance: Routine | None,
) -> tuple[Int, Int]:
    """For an any-hit query, gives the lanes that are blocked and those that met anything."""
    search = Search(bvh, rays, query_kind, features, intersect_instance)
    traversal = _InterleavedTraversal(search, lanes, ignored)
    for lane in each_lane(lanes):
        traversal.start(lane, root)
    traversal.at_node.value = select(root & KIND_MASK == 0, lanes, 0)
    with loop() as rounds:
        stepping, traversal.at_node.value = traversal.at_node.value, Int(0)
        is_alone = traversal.unfinished.value & (traversal.unfinished.value - 1) == 0
        with when(~is_alone & (stepping != 0)):
            traversal.visit_nodes(stepping)
        with when(is_alone & (stepping != 0)):
            traversal.descend_alone(stepping.trailing_zeros())
        for lane in each_lane(
            traversal.unfinished.value & ~(traversal.at_node.value | traversal.at_instance.value)
        ):
            traversal.visit_leaf(lane)
        rounds.leave(traversal.unfinished.value == 0)
        if PrimitiveKind.INSTANCE in features.kinds:
            with when(traversal.unfinished.value == traversal.at_instance.value):
                traversal.visit_instances()
    return traversal.blocked.value, traversal.crossed.value
