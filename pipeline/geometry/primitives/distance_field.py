"""Sphere tracing of signed distance fields (SDFs), with over-relaxation.

A field is always alone in a tree, so it works in its object's own space. Most steps are taken by a packet's
last few rays, so those are compacted, and a distance function is compiled for both widths.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pipeline.geometry.bvh import MIN_DIRECTION
from pipeline.geometry.primitives.instance import InstanceTransform
from pipeline.geometry.primitives.solid import (
    Parameterization,
    Ray,
    Solid,
    SurfaceProjection,
    largest,
    size,
)
from pipeline.geometry.primitives.sphere import Sphere
from vsl.builtins.shared import inlining
from vsl.lanes import (
    FEW_LANES,
    NAN,
    WIDTH,
    Array,
    Bool,
    Float,
    Int,
    Pointer,
    Record,
    Signature,
    Slice,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingVec,
    Vec,
    active,
    address,
    can_compact,
    clamp,
    compacted,
    compacted_if_few,
    count,
    is_finite,
    length,
    loop,
    masked,
    maximum,
    minimum,
    narrowed,
    select,
    unmasked,
    varying_width,
    when,
)


class FieldQuery(Record):
    """Only the first `width` lanes count. If they are fewer than a packet's, `lanes` says whose they are."""

    point: VaryingVec
    mask: VaryingBool
    distance: VaryingFloat
    lanes: VaryingInt
    width: Int

    def answer(self, function: Callable[[Vec], Any]) -> None:
        """Writes the body of a FIELD_FUNCTION: `function`, for each width."""
        for width in sorted({FEW_LANES, WIDTH}):
            with when(self.width == width), narrowed(width):
                asked = self.slice(Slice(Int(0), width))
                with masked(asked.mask), inlining(_MOST_INLINED):
                    distance = function(asked.point)
                asked.distance = distance


# The rays' context, and the parameters' words.
FIELD_FUNCTION = Signature((Pointer, Pointer, FieldQuery))

# Sines and the like that a distance function holds in place. It calls any more, and so compiles sooner.
_MOST_INLINED = 16

# These lengths are shares of the box's largest half-width.
# The box is widened, so that a surface which touches it is met from outside.
_MARGIN = 2e-3
# The shortest step's ceiling doubles this often, and cuts stop once it has grown by this factor.
# That bounds a march to under 1,500 steps, whatever the function gives.
_SHORTEST_STEP, _STEPS_TO_DOUBLE, _MOST_GROWTH = 4e-4, 96, 4
# Steps of regula falsi on a crossing, unless the last step was linear to within rounding.
_REFINEMENTS = 2
# Over-relaxation: the share tried of the longer step that a flat surface would allow.
_RELAXATION = 0.7
# A ray ends within this share of its clearance from its end, which allows for a function twice too steep.
_TRUST = 0.5
_GRADIENT_STEP = 4e-4

# The box may be far larger than the shape's features, so a step is cut if the function bends over it by more
# than this share of the step, or of the value that its slope foretold.
_BEND, _CUT = 0.15, 1 / 8
_GRADIENT_BEND, _GRADIENT_CUTS = 0.02, 8
# After a cut the shortest step regrows at this rate.
_RECOVERY = 1.25
# A step below this share of a coordinate would measure only rounding.
_FINEST = 1e-5
# At first, the shortest step is no more than this share of the coordinates that the ray starts among.
_AT_FIRST, _LEAST_SHARE = 2e-3, 1e-9
# Nothing tells the bend over a ray's first step, so it is at most this many times its clearance.
_LEAP = 32
# The farthest that a hit is moved onto the surface, in gradient steps.
_LARGEST_CORRECTION = 50
# The rounding assumed inside the function, as a multiple of a coordinate's rounding.
_ROUGHNESS = 16


@cache
def _closure(code: int, parameters: bytes) -> np.ndarray:
    words = np.frombuffer(parameters, np.int32)
    return np.array([(code, words)], [("code", np.uint64), ("parameters", np.int32, words.shape)])


def closure_address(code: int, parameters: bytes = b"") -> int:
    """Of a function's address followed by its parameters' words. Like the code, it is never freed."""
    return address(_closure(code, parameters))


class Function(NamedTuple):
    closure: Pointer
    context: Pointer
    lanes: Int | None = None

    def __call__(self, point: Vec) -> Float:
        words, mask = Array[Pointer](Pointer, self.closure), active()
        query = FieldQuery.on_stack().slice(Slice(Int(0), mask.width))
        with unmasked():
            query.point, query.mask, query.width = point, mask, Int(mask.width)
            if self.lanes is not None:
                query.lanes = self.lanes
        FIELD_FUNCTION.call(words[0], self.context, words.address(1), query)
        return query.distance


class _Sample:
    """A place along each ray. Its clearance is positive on the side where the ray began."""

    def __init__(self, distance: Float, clearance: Float) -> None:
        self.distance, self.clearance = (Variable(each, varying_width()) for each in (distance, clearance))

    def keep(self, distance: Float, clearance: Float, chosen: Bool) -> None:
        with masked(chosen.widen(varying_width())):
            self.distance.value, self.clearance.value = distance, clearance


def _crossing(before: _Sample, after: _Sample) -> Float:
    share = clamp(before.clearance.value / (before.clearance.value - after.clearance.value), 0.0, 1.0)
    return before.distance.value + (after.distance.value - before.distance.value) * share


class _Path(NamedTuple):
    """A ray within the box. `room` is how far a hit is of use, and a step below `finest` is only rounding."""

    start: Vec
    direction: Vec
    sign: Float
    room: Float
    length: Float
    finest: Float
    usual_step: Float


class _Progress(NamedTuple):
    """`slope` is the function's over the last step, and NaN before the first."""

    distance: Float
    clearance: Float
    next_step: Float
    shortest: Float
    ceiling: Float
    slope: Float


def _stride(clearance: Float, slope: Float) -> Float:
    """On a flat surface the next sphere that touches this one is (1 + slope) / (1 - slope) times as large.

    That series is cut short, which needs no division and bounds the stride.
    """
    slope = clamp(slope, -1.0, 1.0)
    return clearance + (clearance * _RELAXATION) * ((1 + slope) ** 2 * (1 + slope * slope)).rounded()


def _is_through(path: _Path, distance: Float, clearance: Float) -> Bool:
    return ~(distance + _TRUST * clearance < path.room)


def _march(function: Function, path: _Path, begun: _Progress) -> Float:
    """Steps until the sign changes, and then closes in on the crossing. Gives NaN if there is none.

    A step is stretched as if the surface were flat. It is taken back unless the empty spheres about its
    two ends overlap, or it is short and the function is straight along it.
    """

    def clearance(distance: Float) -> Float:
        return (function(path.start + distance * path.direction) * path.sign).rounded()

    def go_on(lanes: Int, *values: Any) -> Vec:
        return Vec(_march(function._replace(lanes=lanes), _Path(*values[:7]), _Progress(*values[7:])))

    width = varying_width()
    here, there = _Sample(begun.distance, begun.clearance), _Sample(Float(0), Float(0))
    next_step, shortest = Variable(begun.next_step, width), Variable(begun.shortest, width)
    last_slope, ceiling, found = (
        Variable(begun.slope, width),
        Variable(begun.ceiling),
        Variable(Float(NAN), width),
    )
    with loop(width) as steps:
        if width > FEW_LANES:
            with when(can_compact()):
                now = here.distance, here.clearance, next_step, shortest, ceiling, last_slope
                (found.value,) = compacted(go_on, *path, *(each.value for each in now))
                # Nothing is left to refine.
                there.clearance.value = Float(0)
                steps.leave()
        old, distance = here.clearance.value, minimum(here.distance.value + next_step.value, path.length)
        step = distance - here.distance.value
        new = clearance(distance)
        slope, is_gap = (new - old) / step, minimum(step, next_step.value) > old + maximum(new, 0.0)
        is_safe = Variable(~is_gap)
        with when(is_gap & (next_step.value <= shortest.value)):
            # The second limit finds any wall that was stepped over, where the sign is not the one foreseen.
            foreseen = old + last_slope.value * step
            is_bent = abs(new - foreseen) > _BEND * minimum(step, abs(foreseen))
            can_cut = step > path.finest + _FINEST * distance
            can_cut &= ceiling.value < _MOST_GROWTH * path.usual_step
            is_safe.value = ~(is_bent & can_cut)
            shortest.value *= select(is_safe.value, 1.0, _CUT)
        safe = is_safe.value
        there.keep(distance, new, Bool(True))
        steps.leave(safe & ((new < 0) | _is_through(path, distance, new)))
        with masked(safe):
            here.distance.value, here.clearance.value, last_slope.value = distance, new, slope
        with unmasked():
            ceiling.value *= 2 ** (1 / _STEPS_TO_DOUBLE)
            shortest.value = minimum(shortest.value * _RECOVERY, ceiling.value, no_nan=True)
            # A step that is taken back still tells the slope, which gives a shorter one.
            next_step.value = maximum(_stride(here.clearance.value, slope), shortest.value)
    with when(there.clearance.value < 0):
        before, after = here.clearance.value, there.clearance.value
        slope = (after - before) / (there.distance.value - here.distance.value)
        with when(~(abs(slope - last_slope.value) * minimum(before, -after) < path.finest)):
            for _ in count(0, _REFINEMENTS):
                middle = _crossing(here, there)
                new = clearance(middle)
                here.keep(middle, new, ~(new < 0))
                there.keep(middle, new, new < 0)
        found.value = _crossing(here, there)
    return found.value


def _gradient(function: Function, point: Vec, scale: Float) -> Vec:
    """By central differences, over a step that is cut until the function is nearly straight along it.

    Gives the gradient, and then the function's value and the step.
    """
    value, finest, width = function(point), _FINEST * largest(point), varying_width()
    step = Variable(maximum(_GRADIENT_STEP * scale, finest), width)
    rise, cuts = Variable(Vec.filled(0), width), Variable(Int(0))
    with loop(width) as tries:
        pairs = [
            [
                function(Vec(*(part + way if n == axis else part for n, part in enumerate(point))))
                for way in (step.value, -step.value)
            ]
            for axis in range(3)
        ]
        rise.value = Vec(*(ahead - behind for ahead, behind in pairs))
        bend = sum((abs(ahead + behind - 2 * value) for ahead, behind in pairs), Float(0))
        is_bent = bend > _GRADIENT_BEND * length(rise.value)
        tries.leave(~(is_bent & (step.value * _CUT > finest) & (cuts.value < _GRADIENT_CUTS)))
        step.value *= _CUT
        cuts.value += 1
    return Vec(*rise.value / (2 * step.value), value, step.value)


class DistanceField(Solid):
    """Its origin is the middle of its box."""

    half_x, half_y, half_z = size(0), size(1), size(2)

    @property
    def scale(self) -> Float:
        return maximum(self.half_x, self.half_y, self.half_z)

    @staticmethod
    def bounds(origins: np.ndarray, axes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        halves = sizes + _MARGIN * sizes.max(axis=1, keepdims=True)
        return origins - halves, origins + halves

    def _span(self, origin: Vec, direction: Vec) -> tuple[Float, Float]:
        """Where the ray enters and leaves the box."""
        inverse = direction.map(lambda part: 1 / select(abs(part) < MIN_DIRECTION, MIN_DIRECTION, part))
        middle = (self.origin - origin) * inverse
        half = (Vec(self.half_x, self.half_y, self.half_z) + _MARGIN * self.scale) * abs(inverse)
        return maximum(*(middle - half), 0.0), minimum(*(middle + half))

    def sphere_trace(self, function: Function, frame: InstanceTransform, ray: Ray, farthest: Float) -> Float:
        """From inside as from outside. The ray and the distances are the world's. Gives NaN for a miss."""

        def trace(lanes: Int | None, origin: Vec, direction: Vec, farthest: Float) -> Vec:
            origin, direction = frame.point_in(origin), frame.direction_in(direction)
            stretch = length(direction)
            shrink = 1 / stretch
            unit = (direction * shrink).map(Float.rounded)
            return Vec(
                self._distance(function._replace(lanes=lanes), origin, unit, farthest * stretch) * shrink
            )

        return compacted_if_few(trace, 1, ray.origin, ray.direction, farthest).x

    def _distance(self, function: Function, origin: Vec, direction: Vec, farthest: Float) -> Float:
        entry, departure = self._span(origin, direction)
        start, room = origin + entry * direction, minimum(departure, farthest) - entry
        found = Variable(Float(NAN), varying_width())
        with when(room > 0):
            first = function(start)
            sign, usual = select(first < 0, -1.0, 1.0), (_SHORTEST_STEP * self.scale).rounded()
            extent = largest(start) + abs(first)
            path = _Path(start, direction, sign, room, departure - entry, (_FINEST * extent).rounded(), usual)
            with when(~_is_through(path, Float(0), abs(first))):
                shortest = clamp(_AT_FIRST * extent, _LEAST_SHARE * usual, usual)
                step = maximum(abs(first), minimum(_LEAP * abs(first), shortest))
                begun = _Progress(Float(0), abs(first), step, shortest, usual, Float(NAN))
                found.value = entry + _march(function, path, begun)
        return found.value

    def projection_on(self, function: Function, point: Vec) -> SurfaceProjection:
        def project(lanes: Int | None, point: Vec, scale: Float) -> Vec:
            return _gradient(function._replace(lanes=lanes), point, scale)

        *parts, value, step = compacted_if_few(project, 5, point, self.scale)
        gradient = Vec(*parts)
        steepness = length(gradient)
        is_valid = (steepness > 0) & is_finite(steepness + value)
        farthest = _LARGEST_CORRECTION * step
        return SurfaceProjection(
            select(is_valid, gradient / steepness, self.axis),
            select(is_valid, clamp(value / steepness, -farthest, farthest), 0.0),
            _ROUGHNESS * minimum(self.scale, step / _GRADIENT_STEP) + largest(point),
        )

    def parameterize(self, point: Vec) -> Parameterization:
        return Sphere(self.values).parameterize(point)
