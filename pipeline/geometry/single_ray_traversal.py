"""Single-ray traversal of the BVH, interleaved, for incoherent rays.

One ray's traversal is a chain of loads and unpredictable branches, which leaves the processor mostly idle. So
each ray has its own stack, a step has no branch, and the rays take steps in turn: their chains overlap.
Leaves are tested with branches, which is faster.
"""

from collections.abc import Iterator
from typing import Annotated

from pipeline.geometry.bvh import (
    KIND_MASK,
    LEAF_LINES,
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
from pipeline.geometry.child_order import arrange, octant_of
from pipeline.geometry.packet_leaves import shear_along
from pipeline.geometry.packets import Ignored, Rays, surface_key
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.solid import Hit, Require
from pipeline.geometry.primitives.triangle import Triangle, edge_test, longest_axis, turned_axes
from pipeline.geometry.search import QueryKind, Search, each_case, is_nearer
from pipeline.geometry.slabs import Slabs, axes_of, spread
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
    Vec,
    Vec4,
    Wide,
    copysign,
    each_distinct,
    each_lane,
    loop,
    lowest,
    masked,
    maximum,
    region,
    routine,
    select,
    unmasked,
    when,
)

# The leaves of a tree this small stay in the cache, and prefetching them would only cost instructions.
_CACHED_LINES = 1 << 14


class _RayState(Record):
    near_shift: Vec4
    far_shift: Vec4
    scale: Float4
    limit: Float4
    near: Float4
    entered: Annotated[Bool, Wide(4)]
    intercepts: Annotated[Vec, Wide(4, 2)]
    slopes: Pair
    # Where in a node the near and far planes are, and where in a leaf the rows of the shear's axes.
    rows: Annotated[Array[Int], Inline(6)]
    axes: Annotated[Array[Int], Inline(3)]
    octant: Int
    # The top of the stack, and what is there: the next thing to visit.
    top: Pointer
    link: Int
    # The ray's lane.
    number: Int
    links: Annotated[Array[Int], Inline(STACK_LENGTH)]

    @property
    def slabs(self) -> Slabs:
        rows, scale = tuple(self.rows[index] for index in range(6)), spread(self.scale)
        return Slabs(rows[:3], rows[3:], scale, self.near_shift, scale, self.far_shift)


class _WorkList:
    """The rays that are at nodes, or those at leaves."""

    def __init__(self) -> None:
        start = Array.on_stack(Pointer, WIDTH + 1).pointer
        self._start, self._end = Variable(start), Variable(start)

    def has_length(self, length: int) -> Bool:
        return self._end.value.equals(self._start.value.offset(length, 8))

    def swap(self, other: "_WorkList") -> None:
        for own, others in ((self._start, other._start), (self._end, other._end)):
            own.value, others.value = others.value, own.value

    def append(self, state: _RayState, wanted: Bool) -> None:
        self._end.value.store(Pointer, state.pointer)
        self._end.value = self._end.value.offset(select(wanted, 1, 0), 8)

    def each(self, drain: bool = False) -> Iterator[_RayState]:
        """While it is drained, each ray may be appended again."""
        start, end = self._start.value, self._end.value
        place = Variable(start)
        if drain:
            self._end.value = start
        with when(~end.equals(start)), loop() as turns:
            state, place.value = _RayState(place.value.load(Pointer)), place.value.offset(8)
            yield state
            turns.leave(place.value.equals(end))


class _InterleavedTraversal:
    def __init__(self, search: Search, ignored: Ignored) -> None:
        self._search, self._ignored = search, ignored
        self._is_shadow = search.query_kind is QueryKind.ANY_HIT
        self._states: Array[_RayState] = Array.on_stack(_RayState, WIDTH)
        self._nodes, self._leaves = search.bvh.nodes, search.bvh.leaves
        self._orders, self._prefetches = search.bvh.orders, search.bvh.end_leaf > _CACHED_LINES
        # A ray waits a round on the way to a leaf, which is time enough to fetch that from memory.
        self.at_node, self._nearing_leaf, self.at_leaf = _WorkList(), _WorkList(), _WorkList()
        self.at_instance, self.blocked, self.crossed = (Variable(Int(0)) for _ in range(3))

    def start(self, lane: Int, root: Int) -> None:
        state, ray = self._states[lane], self._search.rays.lane(lane)
        origin, direction = axes_of(ray.origin), axes_of(ray.direction)
        scale = 1 / copysign(maximum(abs(direction), MIN_DIRECTION, no_nan=True), direction)
        padding, backward = copysign(origin * PADDING, direction), direction.as_int() < 0
        slabs = Slabs.of(backward, origin + padding, scale, origin - padding, scale)
        state.scale, state.near_shift, state.far_shift = scale, slabs.near_shift, slabs.far_shift
        for index, row in enumerate(slabs.near_rows + slabs.far_rows):
            state.rows[index] = row
        if PrimitiveKind.TRIANGLE in self._search.leaf_kinds:
            axis = longest_axis(ray.direction)
            _, state.slopes, state.intercepts = shear_along(self._search.rays, axis, lane)
            for index, row in enumerate(turned_axes(axis)):
                state.axes[index] = row
        state.limit, state.octant, state.number = ray.distance, octant_of(backward), lane
        if self._search.features.near:
            state.near = ray.near
        state.links[0], state.links[1], state.top = NOTHING, root, state.links.address(1)
        self._move(state, state.top, root)

    def _near(self, state: _RayState) -> Float:
        return state.near if self._search.features.near else Float(0)

    def _move(self, state: _RayState, top: Pointer, link: Int) -> None:
        state.top, state.link, is_node = top, link, link & KIND_MASK == 0
        if WIDTH > 1:
            with when(self._prefetches):
                record = select(
                    is_node, node_at(self._nodes, link).pointer, leaf_at(self._leaves, link).pointer
                )
                for line in range(LEAF_LINES):
                    record.offset(64 * line).prefetch()
        self.at_node.append(state, is_node)
        # Neither a node nor NOTHING, whose kinds are the least and the greatest.
        self._nearing_leaf.append(state, (link + 1) & (KIND_MASK - 1) != 0)

    def _pop(self, state: _RayState) -> None:
        top = state.top.offset(-4)
        self._move(state, top, top.load(Int))

    def _push(self, state: _RayState, top: Pointer, node: Node, entered: Bool) -> Pointer:
        """Puts the entered children in the node's place on the stack. Gives the new top."""
        links, pushed = arrange(self._orders, node, state.octant, entered)
        top.store(Int4, links)
        return top.offset(-4).offset(pushed, 4)

    def visit_nodes(self) -> None:
        """In three passes, since the processor overlaps more turns of a short loop."""
        for state in self.at_node.each():
            node = node_at(self._nodes, state.link)
            state.entered = state.slabs.enter(node, self._near(state), state.limit)[0]
        for state in self.at_node.each():
            state.top = self._push(state, state.top, node_at(self._nodes, state.link), state.entered)
        for state in self.at_node.each(drain=True):
            self._move(state, state.top, state.top.load(Int))

    def descend_alone(self) -> None:
        """Goes on to the next leaf. With no other ray to interleave, predicted branches are quicker."""
        for state in self.at_node.each(drain=True):
            slabs, limit, top, link = state.slabs, state.limit, Variable(state.top), Variable(state.link)
            near = self._near(state)
            with loop() as descent:
                node = node_at(self._nodes, link.value)
                entered = slabs.enter(node, near, limit)[0]
                bits = entered.bits()
                with region(1) as step:
                    with when(bits == 0):
                        top.value = top.value.offset(-4)
                        link.value = top.value.load(Int)
                        step.leave()
                    for child in range(4):
                        with when(bits == 1 << child):
                            link.value = node.lane(child).children
                            step.leave()
                    top.value = self._push(state, top.value, node, entered)
                    link.value = top.value.load(Int)
                descent.leave(link.value & KIND_MASK != 0)
            self._move(state, top.value, link.value)

    def visit_leaves(self) -> None:
        for state in self.at_leaf.each(drain=True):
            link = state.link
            leaf = leaf_at(self._leaves, link)
            with region(1) as visit:
                found, distance = Variable(Bool(False), 4), Variable(Float(0), 4)
                with region(1) as test:
                    for kind in each_case(link & KIND_MASK, self._search.leaf_kinds):
                        if kind is PrimitiveKind.INSTANCE:
                            self.at_instance.value |= 1 << state.number
                            visit.leave()
                        else:
                            found.value, distance.value = self._intersect(
                                state, leaf, kind, lambda condition: test.leave(~condition.any())
                            )
                    hit = Hit(found.value, distance.value)
                    if self._is_shadow:
                        met = hit.found & (hit.distance < state.limit)
                        is_met, is_blocked = met.any(), (met.as_int() & leaf.opaque != 0).any()
                        self._cross(state, is_met, is_blocked)
                        with when(is_met != is_blocked):
                            for place in each_lane(met):
                                self._search.note_clear(1 << state.number, leaf.lane(place).primitives)
                    else:
                        self._keep_nearest(state, leaf, hit)
                self._pop(state)

    def end_round(self) -> None:
        """No ray may be left at a leaf."""
        self.at_leaf.swap(self._nearing_leaf)

    def _intersect(self, state: _RayState, leaf: Leaf, kind: PrimitiveKind, require: Require) -> Hit:
        ray = self._search.rays.lane(state.number)
        fronts_only = self._search.query_kind is QueryKind.CLOSEST_FRONT
        if kind is PrimitiveKind.TRIANGLE:
            triangle = Triangle(leaf.values)
            rows = [leaf.values.starting_at(state.axes[index]) for index in range(3)]
            inside = edge_test(rows, state.slopes, state.intercepts)
            ahead, distance = triangle.meet_plane(ray, self._near(state))
            return Hit(inside & ahead & (triangle.faces(ray) if fronts_only else True), distance)
        if fronts_only:
            return Hit(Bool(False), Float(0))
        return SOLIDS[kind](leaf.values).intersect(ray, require)

    def _cross(self, state: _RayState, met: Bool, blocked: Bool) -> None:
        """Comes before the pop, which takes a blocked ray to the bottom of its stack."""
        self.crossed.value |= met.as_int() & (1 << state.number)
        self.blocked.value |= blocked.as_int() & (1 << state.number)
        state.top = select(blocked, state.links.address(1), state.top)

    def _keep_nearest(self, state: _RayState, leaf: Leaf, hit: Hit) -> None:
        ray = self._search.rays.lane(state.number)
        met = hit.found & (hit.distance <= state.limit)
        if self._search.query_kind is QueryKind.CLOSEST_OF_OTHERS:
            met &= ~self._ignored.lane(state.number).holds(
                surface_key(self._search.bvh.primitives[leaf.primitives])
            )
        with when(met.any()):
            distance = lowest(select(met, hit.distance, INFINITY))
            primitive = lowest(select(met & (hit.distance == distance), leaf.primitives, 2**31 - 1))
            is_kept = is_nearer(ray, Hit(Bool(True), distance), primitive)
            ray.primitive = select(is_kept, primitive, ray.primitive)
            ray.distance, state.limit = distance, distance
            # For the surface interaction.
            self._search.bvh.primitives.address(primitive).prefetch()
            if self._search.features.near:
                self._search.bvh.clearances.address(primitive).prefetch()
            if self._search.features.smooth:
                self._search.bvh.corners.address(3 * primitive).prefetch()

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
            state.limit = rays.lane(lane).distance
            if self._is_shadow:
                self._cross(state, met.value >> lane & 1 != 0, blocked.value >> lane & 1 != 0)
            self._pop(state)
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
    traversal = _InterleavedTraversal(search, ignored)
    for lane in each_lane(lanes):
        traversal.start(lane, root)
    with loop() as rounds:
        is_alone = traversal.at_node.has_length(1) & traversal.at_leaf.has_length(0)
        with when(is_alone):
            traversal.descend_alone()
        with when(~is_alone):
            traversal.visit_nodes()
        traversal.visit_leaves()
        traversal.end_round()
        with when(traversal.at_node.has_length(0)), when(traversal.at_leaf.has_length(0)):
            rounds.leave(traversal.at_instance.value == 0)
            if PrimitiveKind.INSTANCE in features.kinds:
                traversal.visit_instances()
                traversal.end_round()
    return traversal.blocked.value, traversal.crossed.value
