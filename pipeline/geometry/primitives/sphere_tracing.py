"""Sphere tracing of a distance field, with over-relaxation.

A step is stretched as if the surface were flat. It is taken back unless the empty spheres about its two ends
overlap, or it is short and the function is straight along it.

No register outlives a call of the distance function, so a packet's state lies in memory, and is worked on a
slice at a time. Half of all steps are taken by a packet's last few rays, which are compacted.
"""

from collections.abc import Callable, Iterator

from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.distance_field import FINEST, TRUST, DistanceField, Function, FunctionCall
from pipeline.geometry.primitives.instance import InstanceTransform
from pipeline.geometry.primitives.solid import largest
from vsl.lanes import (
    FEW_LANES,
    NAN,
    WIDTH,
    Bool,
    Compaction,
    Float,
    Int,
    Record,
    Scope,
    Slice,
    Variable,
    VaryingFloat,
    VaryingVec,
    clamp,
    count,
    length,
    loop,
    masked,
    maximum,
    minimum,
    narrowed,
    region,
    select,
    total,
    varying_width,
    when,
)

# The shortest step's ceiling, as a share of the box's largest half-width. It doubles this often, and cuts
# stop once it has grown by this factor. That bounds any march to under 1,500 steps.
_SHORTEST_STEP, _STEPS_TO_DOUBLE, _MOST_GROWTH = 4e-4, 96, 4
# Steps of regula falsi on a crossing, unless the last step was linear to within rounding.
_REFINEMENTS = 2
# Over the next step the slope is expected to fall by this much, and by this multiple of its last fall.
_SLACK, _CAUTION = 0.015, 3.0
# The fall assumed after a step is taken back. With none, the tries would creep back over a ridge.
_RETREAT = 1 / 16
# A step is at most this many times its clearance.
_MOST_STRETCH = 8
# The box may be far larger than the shape's features, so a short step is cut if the function bends over it by
# more than this share of the step, or of the value that its slope foretold.
_BEND, _CUT = 0.15, 1 / 8
# After a cut the shortest step regrows at this rate.
_RECOVERY = 1.25
# At first, the shortest step is no more than this share of the coordinates that the ray starts among.
_AT_FIRST, _LEAST_SHARE = 2e-3, 1e-9
# Nothing tells the bend over a ray's first step, so it is at most this many times its clearance.
_LEAP = 32
# Narrower slices would wait on their own results, and wider ones spill.
_SLICE_WIDTH = 8


class _March(Record):
    """Rays in the field's space, from where they enter its box. Clearances are positive on that side."""

    start: VaryingVec
    direction: VaryingVec
    sign: VaryingFloat
    # In the world: the distance to `start`, and the length of a unit.
    entry: VaryingFloat
    unit: VaryingFloat
    # How far a hit is of use, and how far the box reaches.
    room: VaryingFloat
    chord: VaryingFloat
    # A step below this is only rounding.
    finest: VaryingFloat
    shortest: VaryingFloat
    # The last sample that was accepted. The slope is that of the step to it, and NaN before the first.
    distance: VaryingFloat
    clearance: VaryingFloat
    slope: VaryingFloat
    # The sample that is on trial.
    next_distance: VaryingFloat
    next_clearance: VaryingFloat


def _stride(clearance: Float, slope: Float, fall: Float) -> Float:
    """While the slope holds, the next sphere that touches this one is 2 * clearance / (1 - slope) away."""
    share = (0.5 + 0.5 * _SLACK) - 0.5 * slope + fall * (0.5 * _CAUTION)
    return clearance / maximum(minimum(share, 1.0), 1 / _MOST_STRETCH)


def _crossing(march: _March) -> Float:
    share = clamp(march.clearance / (march.clearance - march.next_clearance), 0.0, 1.0)
    return march.distance + (march.next_distance - march.distance) * share


class _Tracer:
    """For rays of the varying width. The query's mask holds the lanes that are still marching."""

    def __init__(self, field: DistanceField, function: Function, ceiling: Variable[Float]) -> None:
        self._field, self._function, self._ceiling = field, function, ceiling
        self._usual_step = (_SHORTEST_STEP * field.scale).rounded()
        self.march = _March.on_stack().slice(Slice(Int(0), varying_width()))
        self._call = FunctionCall(function)
        self.query, self.marching = self._call.query, Variable(Int(0))

    def _advance(self, body: Callable[[_March, Slice], Bool]) -> None:
        """Runs `body` on each slice. It gives the lanes that go on."""
        marching = Variable(Int(0), min(_SLICE_WIDTH, varying_width()))
        for lanes in _slices():
            self.query.slice(lanes).mask = goes_on = body(self.march.slice(lanes), lanes)
            marching.value -= goes_on.as_int()
        self.marching.value = total(marching.value)

    def _sample(self, body: Callable[[_March, Bool, Float], Bool]) -> None:
        """Gives the function's values to `body`, which picks the next samples."""
        values = self._call.make()

        def respond(march: _March, lanes: Slice) -> Bool:
            goes_on = body(march, self.query.slice(lanes).mask, values(lanes))
            self._aim(march, lanes)
            return goes_on

        self._advance(respond)

    def _aim(self, march: _March, lanes: Slice) -> None:
        self._call.arguments.slice(lanes).point = march.start + march.next_distance * march.direction

    def take_over(self, whole: _March, compaction: Compaction) -> None:
        compaction.copy(whole, self.march, _March.offsets)
        self._aim(self.march, Slice(Int(0), FEW_LANES))

    def enter(self, frame: InstanceTransform, rays: Rays, tracing: Scope) -> None:
        """Leaves `tracing` if no ray comes near the surface. Until then, lengths are the world's."""

        def clip(march: _March, lanes: Slice) -> Bool:
            ray = rays.slice(lanes)
            origin, direction = frame.point_in(ray.origin), frame.direction_in(ray.direction)
            entry, departure = self._field.span(origin, direction)
            # A little farther, so that ties are settled in the world's distances.
            room = minimum(departure, ray.distance * (1 + 2.0**-20)) - entry
            march.start = self._call.arguments.slice(lanes).point = origin + entry * direction
            march.direction = direction
            march.entry, march.room, march.chord = entry, room, departure - entry
            return self.query.slice(lanes).mask & (room > 0)

        self._advance(clip)
        tracing.leave(self.marching.value == 0)
        self._sample(self._begin)
        tracing.leave(self.marching.value == 0)

    def _begin(self, march: _March, marching: Bool, value: Float) -> Bool:
        stretch, first, usual = length(march.direction), abs(value), self._usual_step
        unit, room, chord = 1 / stretch, (march.room * stretch).rounded(), march.chord * stretch
        march.sign, march.direction = select(value < 0, -1.0, 1.0), march.direction * unit
        march.unit, march.room, march.chord = unit, room, chord
        extent = largest(march.start) + first
        shortest = clamp(_AT_FIRST * extent, _LEAST_SHARE * usual, usual)
        march.finest, march.shortest = FINEST * extent, shortest
        march.distance, march.clearance, march.slope = Float(0), first, Float(NAN)
        march.next_distance = minimum(maximum(first, minimum(_LEAP * first, shortest)), chord)
        march.next_clearance = Float(0)
        return marching & (TRUST * first < room)

    def march_until(self, most_left: int) -> None:
        with loop() as steps:
            steps.leave(self.marching.value <= most_left)
            self._ceiling.value *= 2 ** (1 / _STEPS_TO_DOUBLE)
            self._sample(self._step)

    def _step(self, march: _March, marching: Bool, value: Float) -> Bool:
        old, new = march.clearance, (value * march.sign).rounded()
        here, there, last_slope = march.distance, march.next_distance, march.slope
        step = there - here
        # The reciprocal does not wait for the function.
        slope = ((new - old) * (1 / step)).rounded()
        is_gap, is_short = there > here + old + maximum(new, 0.0), there <= here + march.shortest
        is_safe = Variable(~is_gap | is_short)
        # The second limit finds any wall that was stepped over, where the sign is not the one foreseen.
        foreseen = old + last_slope * step
        is_bent = abs(new - foreseen) > _BEND * minimum(step, abs(foreseen))
        with when(marching & is_gap & is_short & is_bent):
            can_cut = step > march.finest + FINEST * there
            with masked(can_cut & (self._ceiling.value < _MOST_GROWTH * self._usual_step)):
                is_safe.value, march.shortest = Bool(False), march.shortest * _CUT
        safe = is_safe.value
        goes_on = marching & (~safe | (~(new < 0) & (there + TRUST * new < march.room)))
        is_taken = goes_on & safe
        here, clearance = select(is_taken, there, here), select(is_taken, new, old)
        # A step that is taken back still tells the slope, which gives a shorter one.
        stride = _stride(clearance, slope, select(safe, maximum(last_slope - slope, 0.0), _RETREAT))
        shortest = minimum(march.shortest * _RECOVERY, self._ceiling.value, no_nan=True)
        march.next_distance = minimum(select(goes_on, here + maximum(stride, shortest), there), march.chord)
        march.distance, march.clearance, march.slope = here, clearance, select(is_taken, slope, last_slope)
        march.shortest, march.next_clearance = shortest, select(marching, new, march.next_clearance)
        return goes_on

    def hits(self) -> Float:
        """Closes in on the crossings of the lanes that have stopped. Gives the world's distances, or NaN."""
        march, found = self.march, Variable(Float(NAN), varying_width())
        with when(~self.query.mask & (march.next_clearance < 0)):
            before, after, step = march.clearance, march.next_clearance, march.next_distance - march.distance
            bend = abs(after - before - march.slope * step)
            with when(~(bend * minimum(before, -after) < march.finest * step)):
                for _ in count(0, _REFINEMENTS):
                    middle = _crossing(march)
                    new = self._function(march.start + middle * march.direction) * march.sign
                    with masked(~(new < 0)):
                        march.distance, march.clearance = middle, new
                    with masked(new < 0):
                        march.next_distance, march.next_clearance = middle, new
            found.value = march.entry + _crossing(march) * march.unit
        return found.value


def _slices() -> Iterator[Slice]:
    if varying_width() <= _SLICE_WIDTH:
        return iter([Slice(Int(0), varying_width())])
    return (Slice(first, _SLICE_WIDTH) for first in count(0, WIDTH, _SLICE_WIDTH))


def sphere_trace(
    field: DistanceField, function: Function, frame: InstanceTransform, rays: Rays, mask: Bool
) -> Float:
    """From inside as from outside. The rays and the distances are the world's. Gives NaN for a miss."""
    ceiling, found = Variable((_SHORTEST_STEP * field.scale).rounded()), Variable(Float(NAN), WIDTH)
    whole, most_left = _Tracer(field, function, ceiling), FEW_LANES if WIDTH > FEW_LANES else 0
    whole.query.mask, is_few = mask, mask.count() <= most_left
    with region(1) as tracing:
        tracing.leave(~mask.any())
        with when(~is_few):
            whole.enter(frame, rays, tracing)
            whole.march_until(most_left)
            found.value = whole.hits()
            tracing.leave(whole.marching.value == 0)
        if most_left:
            compaction = Compaction(whole.query.mask)
            with narrowed(FEW_LANES):
                few = _Tracer(field, function._replace(lanes=compaction.lanes), ceiling)
                few.query.mask, few.marching.value = Bool(True), Int(FEW_LANES)
                with when(is_few):
                    some = Rays.on_stack()
                    compaction.copy(rays, some, ("origin", "direction", "distance"))
                    few.enter(frame, some, tracing)
                with when(~is_few):
                    few.take_over(whole.march, compaction)
                few.march_until(0)
                hits = few.hits()
            found.value = compaction.scattered(hits, found.value)
    return found.value
