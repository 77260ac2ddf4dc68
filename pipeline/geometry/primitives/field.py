"""Distance fields. A field is always alone in a tree, so it works in its object's own space."""

from typing import NamedTuple

import numpy as np

from pipeline.geometry.layout import SLOWEST
from pipeline.geometry.primitives.solid import Chart, Footing, Hit, Ray, Solid, largest, size
from pipeline.geometry.primitives.sphere import Sphere
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Bool16,
    Float,
    Float16,
    Int,
    Pointer,
    Signature,
    Variable,
    Vec,
    active,
    clamp,
    count,
    is_finite,
    length,
    loop,
    masked,
    maximum,
    minimum,
    select,
    when,
)

FIELD_FUNCTION = Signature((Pointer, Float16, Float16, Float16, Bool16), Float16)

# Lengths here are shares of the box's largest half-width.
# The box is widened, so that a surface which touches it is met from outside.
_MARGIN = 2e-3
# The shortest step doubles this often. That bounds a march to under 1,500 steps, whatever the function gives.
_SHORTEST_STEP = 4e-4
_STEPS_TO_DOUBLE = 96
_REFINEMENTS = 2
# Of the stretch that a flat surface would allow, this share is tried, for slopes up to the next number.
_BOLDNESS = 0.7
_STEEPEST = 0.6
_GRADIENT_STEP = 4e-4
_LARGEST_CORRECTION = 0.02
# Stands for the rounding inside the function, in units of a coordinate's own.
_ROUGHNESS = 16


class Function(NamedTuple):
    address: Pointer
    context: Pointer

    def __call__(self, point: Vec) -> Float:
        return FIELD_FUNCTION.call(self.address, self.context, *point, active())


class _Sample:
    """A place along each ray. Its clearance is positive on the side where the ray began."""

    def __init__(self) -> None:
        self.distance, self.clearance = Variable(Float(0), WIDTH), Variable(Float(0), WIDTH)

    def keep(self, distance: Float, clearance: Float, chosen: Bool) -> None:
        with masked(chosen.widen(WIDTH)):
            self.distance.value, self.clearance.value = distance, clearance


def _crossing(before: _Sample, after: _Sample) -> Float:
    share = clamp(before.clearance.value / (before.clearance.value - after.clearance.value), 0.0, 1.0)
    return before.distance.value + (after.distance.value - before.distance.value) * share


class Field(Solid):
    """Its origin is the middle of its box."""

    half_x, half_y, half_z = size(0), size(1), size(2)

    @property
    def scale(self) -> Float:
        return maximum(self.half_x, self.half_y, self.half_z)

    @staticmethod
    def bounds(origins: np.ndarray, axes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        halves = sizes + _MARGIN * sizes.max(axis=1, keepdims=True)
        return origins - halves, origins + halves

    def _span(self, ray: Ray) -> tuple[Float, Float]:
        """Where the ray enters and leaves the box."""
        inverse = ray.direction.map(lambda part: 1 / select(abs(part) < SLOWEST, SLOWEST, part))
        middle = (self.origin - ray.origin) * inverse
        half = (Vec(self.half_x, self.half_y, self.half_z) + _MARGIN * self.scale) * abs(inverse)
        return maximum(*(middle - half), 0.0), minimum(*(middle + half))

    def march(self, function: Function, ray: Ray, farthest: Float) -> Hit:
        """Steps until the sign changes, from inside as from outside, and then closes in on the crossing.

        A step is stretched as if the surface were flat. It is taken back unless the empty spheres about its
        two ends overlap.
        """
        entry, departure = self._span(ray)
        start, room = ray.origin + entry * ray.direction, minimum(departure, farthest) - entry
        found, here, there = Variable(Bool(False), WIDTH), _Sample(), _Sample()
        with when(room > 0):
            first = function(start)
            sign = select(first < 0, -1.0, 1.0)

            def clearance(distance: Float) -> Float:
                return (function(start + distance * ray.direction) * sign).rounded()

            here.clearance.value = abs(first)
            shortest, stretch = Variable(_SHORTEST_STEP * self.scale), Variable(Float(1), WIDTH)
            with loop(WIDTH) as steps:
                old = here.clearance.value
                step = maximum(old * stretch.value, shortest.value)
                distance = minimum(here.distance.value + step, departure - entry)
                new = clearance(distance)
                is_safe = (step <= maximum(old, shortest.value)) | (old + new >= step)
                there.keep(distance, new, Bool(True))
                found.value = is_safe & (new < 0)
                steps.leave(is_safe & ((new < 0) | ~(distance < room)))
                here.keep(distance, new, is_safe)
                slope = clamp((new - old) / step, -1.0, _STEEPEST)
                stretch.value = select(is_safe, 1 + _BOLDNESS * (1 + slope) / (1 - slope), 1.0)
                shortest.value *= 2 ** (1 / _STEPS_TO_DOUBLE)
            with when(found.value):
                for _ in count(0, _REFINEMENTS):
                    middle = _crossing(here, there)
                    new = clearance(middle)
                    here.keep(middle, new, ~(new < 0))
                    there.keep(middle, new, new < 0)
        distance = entry + _crossing(here, there)
        return Hit(found.value & (distance > 0), distance)

    def footing_on(self, function: Function, point: Vec) -> Footing:
        step = maximum(_GRADIENT_STEP * self.scale, 1e-5 * largest(point))
        # Four corners of a tetrahedron give the gradient, and the point itself gives the height.
        offsets: Array[Vec] = Array.on_stack(Vec, 5)
        for index, offset in enumerate(((1, -1, -1), (-1, 1, -1), (-1, -1, 1), (1, 1, 1), (0, 0, 0))):
            offsets[index] = Vec(*offset)
        rise, value = Variable(Vec.filled(0), WIDTH), Variable(Float(0), WIDTH)
        for turn in count(0, Int(5)):
            value.value = function(point + offsets[turn] * step)
            rise.value += offsets[turn] * value.value
        gradient = rise.value / (4 * step)
        steepness = length(gradient)
        is_sound = (steepness > 0) & is_finite(steepness + value.value)
        farthest = _LARGEST_CORRECTION * self.scale
        return Footing(
            select(is_sound, gradient / steepness, self.axis),
            select(is_sound, clamp(value.value / steepness, -farthest, farthest), 0.0),
            _ROUGHNESS * self.scale + largest(point),
        )

    def chart(self, point: Vec) -> Chart:
        return Sphere(self.values).chart(point)
