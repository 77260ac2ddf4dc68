"""Top-down BVH construction by binned SAH (the surface area heuristic).

A box is two Float4s. Their last lane holds the primitive's kind, which is split like a fourth axis; that is
how leaves come to hold one kind. Long primitives may have several references: see `split_clipping`.
"""

from typing import Annotated, Any

from pipeline.geometry.bvh import (
    BORROWED_PADDING,
    DEEPEST_TREE,
    KIND_BITS,
    KIND_MASK,
    LEAF_LINES,
    NOTHING,
    PADDING,
    Bvh,
    Leaf,
    Node,
    Primitive,
    leaf_at,
)
from pipeline.geometry.child_order import set_orders
from pipeline.geometry.primitives.triangle import Triangle
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    INFINITY,
    Array,
    Bool,
    Float,
    Float4,
    Inline,
    Int,
    Int4,
    Pointer,
    Record,
    Variable,
    count,
    highest,
    lane_numbers,
    loop,
    lowest,
    maximum,
    minimum,
    region,
    routine,
    select,
    when,
)

_MOST_BINS = 32
# Below this level tasks are split at the median, so that no input can make a tree too deep.
_DEEPEST_SAH_SPLIT = DEEPEST_TREE - 26
# A leaf is split if that leaves less than this share of its cost.
_WORTHWHILE_SHARE = 0.7
# Added to a primitive's number, so that its bits are an ordinary Float.
NUMBER_BIAS = 1 << 30


class Reference(Record):
    """A box around a primitive, or around part of one. The last lane of `high` holds its biased number."""

    low: Float4
    high: Float4


class BuildTask(Record):
    """A run of references that will become one subtree."""

    low: Float4
    high: Float4
    # The bounds of the references' centroids, doubled.
    centroid_low: Float4
    centroid_high: Float4
    start: Int
    end: Int
    depth: Int
    # Its area while it may yet be split, and negative after that.
    priority: Float
    # Where its link goes.
    slot: Pointer


class BuildState(Record):
    """What the building threads share."""

    primitives: Array[Primitive]
    references: Array[Reference]
    nodes: Array[Node]
    leaves: Array[Leaf]
    jobs: Array[BuildTask]
    later_jobs: Array[BuildTask]
    # A task with fewer references than this is left in `later_jobs`.
    grain: Int
    job_count: Int
    next_job: Int
    later_count: Int
    node_count: Int
    leaf_lines: Int


class _Bin(Record):
    """One bin on each of the four axes."""

    lows: Annotated[Array[Float4], Inline(4)]
    highs: Annotated[Array[Float4], Inline(4)]
    counts: Int4
    # The cost of all that lies in this bin and above.
    upper_cost: Float4


def _centroid(reference: Reference) -> Float:
    low = reference.low
    return low + reference.high.shuffle([0, 1, 2, 7], low)


def _half_area(low: Float, high: Float) -> Float:
    size = high - low
    faces = size * size.shuffle([1, 2, 0, 3])
    return faces.lane(0) + faces.lane(1) + faces.lane(2)


class _Box:
    def __init__(self) -> None:
        self.low, self.high = Variable(Float(INFINITY, 4)), Variable(Float(-INFINITY, 4))

    def include(self, low: Float, high: Float) -> None:
        self.low.value = minimum(self.low.value, low, no_nan=True)
        self.high.value = maximum(self.high.value, high, no_nan=True)


@routine
def bound_triangles(build_state: BuildState, start: Int, end: Int, sets_normals: Int) -> None:
    """Fills in the references of those primitives in a range that are triangles."""
    for index in count(start, end):
        primitive, reference = build_state.primitives[index], build_state.references[index]
        with when(primitive.tag == PrimitiveKind.TRIANGLE):
            values = primitive.values
            with when(sets_normals != 0):
                for axis, part in enumerate(Triangle(values).measure_normal()):
                    values[9 + axis] = part
            corners = [values.address(first).load(Float4) for first in (0, 3, 6)]
            reference.low = minimum(*corners).with_lane(3, float(PrimitiveKind.TRIANGLE))
            reference.high = maximum(*corners).with_lane(3, (index + NUMBER_BIAS).as_float())


def _measure(references: Array[Reference], task: BuildTask) -> None:
    box, centroids = _Box(), _Box()
    for index in count(task.start, task.end):
        reference = references[index]
        box.include(reference.low, reference.high)
        centroids.include(centroid := _centroid(reference), centroid)
    task.low, task.high = box.low.value, box.high.value
    task.centroid_low, task.centroid_high = centroids.low.value, centroids.high.value
    task.priority = _half_area(box.low.value, box.high.value)


def _weight(size: Int) -> Float:
    """The cost of testing so many: packets pay for each, and single rays for each four."""
    return (size + ((size + 3) & -4)).to_float() * 0.5


class _BinAccumulator:
    """The running bounds and counts of the SAH sweep over bins, on all four axes."""

    def __init__(self) -> None:
        self._boxes, self._count = [_Box() for _ in range(4)], Variable(Int(0, 4))

    def cost_with(self, bin: _Bin) -> Float:
        """Infinite while nothing has been gathered."""
        self._count.value += bin.counts
        for axis, box in enumerate(self._boxes):
            box.include(bin.lows[axis], bin.highs[axis])
        areas = Float.from_lanes([_half_area(box.low.value, box.high.value) for box in self._boxes])
        return select(self._count.value > 0, areas * _weight(self._count.value), INFINITY)


class _Binning:
    def __init__(self, task: BuildTask) -> None:
        self.count = minimum(task.end - task.start + 4, _MOST_BINS)
        self._centroid_low, extent = task.centroid_low, task.centroid_high - task.centroid_low
        self._scale = select(extent > 1e-30, self.count.to_float() * 0.999 / extent, 0.0)

    def places(self, reference: Reference) -> Int:
        return ((_centroid(reference) - self._centroid_low) * self._scale).to_int()


def _best_sah_split(references: Array[Reference], task: BuildTask, binning: _Binning) -> tuple[Float, Int]:
    """The least SAH cost; and the first bin above that split in its axis's lane, with 0 in the others."""
    bins: Array[_Bin] = Array.on_stack(_Bin, _MOST_BINS)
    for number in count(0, binning.count):
        bins[number].counts = Int(0)
        for axis in range(4):
            bins[number].lows[axis], bins[number].highs[axis] = INFINITY, -INFINITY
    for index in count(task.start, task.end):
        reference = references[index]
        low, high, places = reference.low, reference.high, binning.places(reference)
        for axis in range(4):
            bin = bins[places.lane(axis)]
            bin.lows[axis] = minimum(bin.lows[axis], low, no_nan=True)
            bin.highs[axis] = maximum(bin.highs[axis], high, no_nan=True)
            bin.lane(axis).counts += 1
    upper = _BinAccumulator()
    for number in count(1, binning.count):
        bin = bins[binning.count - number]
        bin.upper_cost = upper.cost_with(bin)
    lower, costs, cuts = _BinAccumulator(), Variable(Float(INFINITY, 4)), Variable(Int(0, 4))
    for number in count(1, binning.count):
        cost = lower.cost_with(bins[number - 1]) + bins[number].upper_cost
        cuts.value = select(cost < costs.value, number, cuts.value)
        costs.value = minimum(cost, costs.value)
    best = lowest(costs.value)
    return best, select(lane_numbers(4) == (costs.value == best).first(), cuts.value, 0)


@routine
def _split(build_state: BuildState, task: BuildTask, other: BuildTask, is_spare: Bool) -> Bool:
    """Moves the upper part of the task's references into `other`.

    Those that fit in a leaf are split only into a place that `is_spare`, and if that pays.
    """
    references, start, end = build_state.references, task.start, task.end
    divided = Variable(Bool(False))
    with region(1) as attempt:
        kind = (task.centroid_low.lane(3) * 0.5).to_int()
        fits = (
            (end - start <= 4)
            & (task.centroid_low == task.centroid_high).lane(3)
            & (kind != PrimitiveKind.INSTANCE)
        )
        attempt.leave((fits & ~is_spare) | (end - start == 1))
        binning = _Binning(task)
        cost, cut = _best_sah_split(references, task, binning)
        attempt.leave(
            fits & (cost > _WORTHWHILE_SHARE * _half_area(task.low, task.high) * _weight(end - start))
        )
        middle = Variable((start + end) >> 1)
        with when((cost < INFINITY) & (task.depth < _DEEPEST_SAH_SPLIT)):
            middle.value = start
            for index in count(start, end):
                this, first_upper = references[index], references[middle.value]
                is_lower = (binning.places(this) < cut).any()
                this.low, first_upper.low = first_upper.low, this.low
                this.high, first_upper.high = first_upper.high, this.high
                middle.value -= is_lower.as_int()
        task.end, other.start, other.end, other.depth = middle.value, middle.value, end, task.depth
        _measure(references, task)
        _measure(references, other)
        divided.value = True
    return divided.value


def _lines_of(kind: Int) -> Int:
    return select(kind == PrimitiveKind.INSTANCE, 1, LEAF_LINES)


def _make_leaf(build_state: BuildState, task: BuildTask) -> Int:
    kind, size = (task.centroid_low.lane(3) * 0.5).to_int(), task.end - task.start
    link = (build_state.address_of("leaf_lines").fetch_add(_lines_of(kind)) << KIND_BITS) + kind
    leaf = leaf_at(build_state.leaves, link)
    leaf.count, leaf.link, leaf.opaque = size, link, Int(-1)
    reach = Variable(_reach(task))
    for lane in count(0, 4):
        index = (
            build_state.references[task.start + select(lane < size, lane, 0)].high.as_int().lane(3)
            - NUMBER_BIAS
        )
        leaf.lane(lane).primitives = index
        source, values = build_state.primitives[index].values, leaf.values.lane(lane)
        with when(kind != PrimitiveKind.INSTANCE):
            for row in range(12):
                values[row] = source[row]
        with when(kind == PrimitiveKind.TRIANGLE):
            # The box may hold only a part.
            corners = (abs(source.address(first).load(Float4)) for first in (0, 3, 6))
            reach.value = maximum(reach.value, maximum(*corners).with_lane(3, 0.0))
    leaf.rounding_error = 4 * PADDING * highest(reach.value)
    return link


@routine
def mark_opaque(bvh: Bvh, first_line: Int) -> None:
    """Tells the main tree's leaves, from this one on, which of their primitives stop shadow rays."""
    line = Variable(first_line)
    with loop() as leaves:
        leaves.leave(line.value >= bvh.end_leaf)
        leaf = leaf_at(bvh.leaves, line.value << KIND_BITS)
        for lane in count(0, 4):
            one = leaf.lane(lane)
            primitive = bvh.primitives[one.primitives]
            one.opaque = bvh.opaque[primitive.binding]
            with when(primitive.tag & KIND_MASK == PrimitiveKind.INSTANCE):
                one.opaque &= bvh.opaque_trees[primitive.tag >> KIND_BITS]
        line.value += _lines_of(leaf.link & KIND_MASK)


def _copy(source: BuildTask, target: BuildTask) -> None:
    for field in BuildTask.offsets:
        setattr(target, field, getattr(source, field))


def _reach(task: BuildTask) -> Float:
    return maximum(abs(task.low), abs(task.high)).with_lane(3, 0.0)


def _padded(task: BuildTask) -> tuple[Float, Float]:
    reach = _reach(task)
    padding = reach * PADDING + highest(reach) * BORROWED_PADDING
    return task.low - padding, task.high + padding


def _divide(build_state: BuildState, children: Array[BuildTask]) -> Int:
    """Splits the largest child until there are four or none can be split. Gives their number.

    A node costs as much with two children as with four, so smaller leaves then take any spare places.
    """
    total, is_spare = Variable(Int(1)), Variable(Bool(False))
    with loop() as splits:
        largest = Variable(Int(0))
        for index in count(1, total.value):
            is_larger = children[index].priority > children[largest.value].priority
            largest.value = select(is_larger, index, largest.value)
        child = children[largest.value]
        is_finished = child.priority < 0
        splits.leave((total.value == 4) | (is_finished & (is_spare.value | (total.value == 1))))
        with when(is_finished):
            is_spare.value = Bool(True)
            for index in count(0, total.value):
                children[index].priority = _half_area(children[index].low, children[index].high)
        with when(~is_finished):
            divided = _split(build_state, child, children[total.value], is_spare.value)
            child.priority = select(divided, child.priority, -1.0)
            total.value -= divided.as_int()
    return total.value


@routine
def _build_subtree(build_state: BuildState, task: BuildTask) -> None:
    with region(1) as growth:
        with when(task.end - task.start < build_state.grain):
            _copy(task, build_state.later_jobs[build_state.address_of("later_count").fetch_add(1)])
            growth.leave()
        children: Array[BuildTask] = Array.on_stack(BuildTask, 4)
        _copy(task, children[0])
        children[0].depth += 1
        total = _divide(build_state, children)
        with when(total == 1):
            task.slot.store(Int, _make_leaf(build_state, task))
            growth.leave()
        number = build_state.address_of("node_count").fetch_add(1)
        task.slot.store(Int, number << KIND_BITS)
        node: Any = build_state.nodes[number]
        node.children = NOTHING
        for row in range(6):
            node.planes[row] = -INFINITY if row % 2 else INFINITY
        for lane in count(0, total):
            child, planes = children[lane], node.planes.lane(lane)
            low, high = _padded(child)
            for axis in range(3):
                planes[2 * axis], planes[2 * axis + 1] = low.lane(axis), high.lane(axis)
            child.slot = node.address_of("children").offset(lane, 4)
            _build_subtree(build_state, child)
        set_orders(node)


@routine
def work(build_state: BuildState) -> None:
    """Takes jobs until none is left. Many threads may be in it at once."""
    with loop() as turns:
        number = build_state.address_of("next_job").fetch_add(1)
        turns.leave(number >= build_state.job_count)
        _measure(build_state.references, build_state.jobs[number])
        _build_subtree(build_state, build_state.jobs[number])
