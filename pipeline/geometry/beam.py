"""Walking a tree with a whole packet at once, for rays that keep close together.

The packet is wrapped in a beam: a box whose sides each move at a steady rate. One test of the beam against
four boxes serves all the rays, which are tested themselves only at leaves.
"""

from typing import Any, NamedTuple

from pipeline.geometry import instances
from pipeline.geometry.layout import (
    BORROWED_PADDING,
    KIND_BITS,
    KIND_MASK,
    PADDING,
    SLOWEST,
    STACK_LENGTH,
    Leaf,
    leaf_at,
    node_at,
)
from pipeline.geometry.packets import Hint
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.triangle import Shear, Triangle
from pipeline.geometry.search import Goal, Search, Tally, each_case
from pipeline.geometry.slabs import Slabs, axes_of
from pipeline.shapes.pieces import Kind
from vsl.lanes import (
    Array,
    Bool,
    Float,
    Float4,
    Int,
    Int16,
    Pair16,
    Record,
    Scope,
    Variable,
    Vec,
    count,
    each_lane,
    highest,
    loop,
    lowest,
    maximum,
    minimum,
    region,
    select,
    total,
    when,
)

# A beam may widen by this much for each unit of its length, summed over the axes.
_WIDEST = 0.05
# It is given up once it has tested this many primitives for each of its rays.
_PATIENCE = 4
_FEWEST_RAYS = 3


class _Range(NamedTuple):
    """Lanes 0 to 2 are the axes."""

    low: Float
    high: Float

    @classmethod
    def over(cls, vec: Vec, mask: Bool) -> "_Range":
        parts = [_or_nan(part, mask) for part in vec]
        return cls(axes_of(Vec(*map(lowest, parts))), axes_of(Vec(*map(highest, parts))))

    def padded(self) -> "_Range":
        reach = maximum(abs(self.low), abs(self.high))
        padding = reach * PADDING + highest(reach) * BORROWED_PADDING
        return _Range(self.low - padding, self.high + padding)


def _or_nan(value: Float, mask: Bool) -> Float:
    """NaN in idle lanes, which `lowest` and `highest` pass over."""
    return (value.as_int() | (~mask).as_int()).as_float()


def _wrap(search: Search, mask: Bool, attempt: Scope, in_main_tree: bool) -> tuple[Slabs, Float]:
    """The beam and its length. Leaves the attempt if it would be too wide."""
    rays = search.rays
    if search.goal is not Goal.BLOCKER:
        rates = _Range.over(rays.direction, mask)
        attempt.leave(total(rates.high - rates.low) > _WIDEST)
    start = _Range.over(rays.origin, mask).padded()
    length = highest(_or_nan(rays.distance, mask))
    if in_main_tree:
        scenery = search.scenery
        length = minimum(length, 1.01 * total(maximum(scenery.high - start.low, start.high - scenery.low)))
    length = minimum(length, 1e18)
    if search.goal is Goal.BLOCKER:
        # Rays to one light close in on it, so the beam runs from the box of their starts to that of their ends.
        end = _Range.over(rays.origin + rays.direction * minimum(rays.distance, length), mask).padded()
        attempt.leave(~(total(start.high - start.low + end.high - end.low) < _WIDEST * length))
        rates = _Range((end.low - start.low) * (1 / length), (end.high - start.high) * (1 / length))
    backward = rates.low + rates.high < 0
    sign = select(backward, -1.0, 1.0)
    front_speed, back_speed = (
        select(backward, -rates.low, rates.high),
        select(backward, -rates.high, rates.low),
    )
    front, back = select(backward, start.low, start.high), select(backward, start.high, start.low)
    # A back that moves against the front is held where it would end.
    back += sign * minimum(back_speed, 0.0) * length
    slabs = Slabs.of(
        backward, front, sign / maximum(front_speed, SLOWEST), back, sign / maximum(back_speed, SLOWEST)
    )
    return slabs, length


class _Shears(Record):
    axis: Int16
    slopes: Pair16
    intercepts: Pair16


class _Leaves:
    """Tests the packet against leaves, one primitive at a time."""

    def __init__(self, search: Search, tally: Tally) -> None:
        self._search, self._tally = search, tally
        self._shears = _Shears.on_stack()
        # Bit n is set if some ray is longest along axis n. It is 0 until a triangle is met.
        self._axes = Variable(Int(0))
        self.touched = Variable(Bool(False))

    def test(self, leaf: Leaf, kind: Kind) -> None:
        rays = self._search.rays
        if kind is Kind.INSTANCE:
            first = leaf.lane(0)
            met = instances.enter(self._search, first.primitives, self._tally.live.value)
            if self._search.goal is Goal.BLOCKER:
                self._tally.cross(met, first.opaque)
            self.touched.value = True
        elif kind is Kind.TRIANGLE:
            shears = self._shears
            with when(self._axes.value == 0):
                shears.axis, shears.slopes, shears.intercepts = Shear.of(rays)
                for number in range(3):
                    is_used = (self._tally.live.value & (shears.axis == number)).any()
                    self._axes.value |= is_used.as_int() & (1 << number)
            for axis in each_lane(self._axes.value):

                def intersect(values: Any, require: Any, axis: Int = axis) -> Any:
                    shear = Shear(axis, shears.slopes, shears.intercepts)
                    return Triangle(values).intersect(rays, shear, require)

                self._each(leaf, intersect, shears.axis == axis)
        else:
            self._each(
                leaf, lambda values, require: SOLIDS[kind](values).intersect(rays, require), Bool(True)
            )

    def _each(self, leaf: Leaf, intersect: Any, chosen: Bool) -> None:
        for lane in count(0, leaf.count):
            with region(1) as test:
                one, wanted = leaf.lane(lane), self._tally.live.value & chosen

                def require(condition: Bool, test: Scope = test, wanted: Bool = wanted) -> None:
                    test.leave(~(condition & wanted).any())

                hit = intersect(one.values, require)
                self._tally.note(hit._replace(found=hit.found & chosen), one.primitives, one.opaque)
                self.touched.value = True


def walk(search: Search, root: Int, tally: Tally, hint: Hint | None, in_main_tree: bool) -> Bool:
    """Whether it finished. If not, what it found so far stands, and the live lanes must search again."""
    scenery, rays, is_shadow = search.scenery, search.rays, search.goal is Goal.BLOCKER
    finished = Variable(Bool(False))
    with region(1) as attempt:
        ray_count = tally.live.value.count()
        attempt.leave(ray_count < _FEWEST_RAYS)
        slabs, length = _wrap(search, tally.live.value, attempt, in_main_tree)
        links: Array[Int] = Array.on_stack(Int, STACK_LENGTH)
        entries: Array[Float] = Array.on_stack(Float, STACK_LENGTH)
        nears: Array[Float4] = Array.on_stack(Float4, 1)
        link, height, limit = Variable(root), Variable(Int(0)), Variable(length)
        patience, leaves = Variable(ray_count * _PATIENCE), _Leaves(search, tally)
        nodes = scenery.nodes
        if hint is not None:
            last = hint.leaf
            with when((last >= scenery.first_leaf) & (last < scenery.end_leaf)):
                links[0], height.value, link.value = root, Int(1), scenery.leaves[last].link
                hint.leaf = Int(-1)
        with loop() as steps:
            with region(1) as visit:
                with loop() as descent:
                    descent.leave(link.value & KIND_MASK != 0)
                    node = node_at(nodes, link.value)
                    entered, near = slabs.enter(node, limit.value)
                    bits = entered.bits()
                    visit.leave(bits == 0)
                    first = bits.trailing_zeros()
                    link.value = node.lane(first).children
                    with when(bits & (bits - 1) != 0):
                        nears[0] = near
                        nearest = Variable(nears.lane(first)[0])
                        for lane in each_lane(bits & (bits - 1)):
                            child, entry = node.lane(lane).children, nears.lane(lane)[0]
                            is_nearer = entry < nearest.value
                            links[height.value] = select(is_nearer, link.value, child)
                            if not is_shadow:
                                entries[height.value] = maximum(entry, nearest.value, no_nan=True)
                            link.value = select(is_nearer, child, link.value)
                            nearest.value = minimum(entry, nearest.value, no_nan=True)
                            height.value += 1
                leaf = leaf_at(scenery.leaves, link.value)
                attempt.leave(patience.value < 0)
                patience.value -= leaf.count
                leaves.touched.value = False
                for kind in each_case(link.value & KIND_MASK, search.leaf_kinds):
                    leaves.test(leaf, kind)
                with when(leaves.touched.value):
                    if is_shadow:
                        with when(~tally.live.value.any()):
                            if hint is not None:
                                hint.leaf = link.value >> KIND_BITS
                            steps.leave()
                    else:
                        limit.value = minimum(length, highest(_or_nan(rays.distance, tally.live.value)))
            with loop() as pops:
                steps.leave(height.value == 0)
                height.value -= 1
                pops.leave(True if is_shadow else entries[height.value] <= limit.value)
            link.value = links[height.value]
        finished.value = True
    return finished.value
