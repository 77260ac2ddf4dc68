"""Signed distance fields (SDFs): their functions, bounds and gradients. `sphere_tracing` intersects them.

A field is always alone in a tree, so it works in its object's own space. A distance function is compiled for
whole packets, and for a few rays that have been compacted.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from pipeline.geometry.bvh import MIN_DIRECTION
from pipeline.geometry.primitives.solid import (
    Parameterization,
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
    ROW,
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
    Wide,
    active,
    address,
    clamp,
    compacted_if_few,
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

FewFloats = Annotated[Float, Wide(FEW_LANES)]
FewPoints = Annotated[Vec, Wide(FEW_LANES)]


class FieldQuery(Record):
    """Only the first `width` lanes count. If they are fewer than a packet's, `lanes` says whose they are.

    Their points and distances then travel in registers instead, since each step waits for the last.
    """

    point: VaryingVec
    mask: VaryingBool
    distance: VaryingFloat
    lanes: VaryingInt
    width: Int

    def answer(self, few_points: Vec, function: Callable[[Vec], Any]) -> Float:
        """Writes the body of a FIELD_FUNCTION: `function`, for each width."""
        few_distances, is_few = Variable(Float(0), FEW_LANES), self.width == FEW_LANES
        with when(is_few), narrowed(FEW_LANES):
            with masked(self.slice(Slice(Int(0), FEW_LANES)).mask), inlining(_MOST_INLINED):
                distance = function(few_points)
            few_distances.value = distance
        if WIDTH > FEW_LANES:
            with when(~is_few):
                with masked(self.mask), inlining(_MOST_INLINED):
                    distance = function(self.point)
                self.distance = distance
        return few_distances.value


# The rays' context, and the parameters' words.
FIELD_FUNCTION = Signature((Pointer, Pointer, FieldQuery, FewPoints), FewFloats)

# Sines and the like that a distance function holds in place. It calls any more, and so compiles sooner.
_MOST_INLINED = 16

# These lengths are shares of the box's largest half-width.
# The box is widened, so that a surface which touches it is met from outside.
_MARGIN = 2e-3
_GRADIENT_STEP = 4e-4
# The box may be far larger than the shape's features, so the gradient's step is cut if the function bends
# over it by more than this share of its rise.
_GRADIENT_BEND, _CUT, _GRADIENT_CUTS = 0.02, 1 / 8, 8
# A step below this share of a coordinate would measure only rounding.
FINEST = 1e-5
# Only this share of a clearance rules a surface out, which allows for a function twice too steep.
TRUST = 0.5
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
        mask = active()
        with unmasked():
            call = FunctionCall(self)
            call.query.mask, call.arguments.point = mask, point
        return call.make()(Slice(Int(0), mask.width))


class FunctionCall:
    """At the varying width. The caller fills in the query's mask and the arguments' points."""

    def __init__(self, function: Function) -> None:
        self._function, self._is_few = function, varying_width() == FEW_LANES
        lanes = Slice(Int(0), varying_width())
        self.query = FieldQuery.on_stack().slice(lanes)
        # A record that the function never sees can stay in registers.
        self.arguments = FieldQuery.on_stack().slice(lanes) if self._is_few else self.query
        self.query.width = Int(lanes.width)
        if function.lanes is not None:
            self.query.lanes = function.lanes

    def move(self, axis: int, place: Float) -> None:
        """Changes one coordinate of the points."""
        self.arguments.address_of("point").offset(axis, ROW).store(
            VaryingFloat, place, Slice(Int(0), varying_width())
        )

    def make(self) -> Callable[[Slice], Float]:
        """Gives what reads a slice of the distances."""
        words = Array[Pointer](Pointer, self._function.closure)
        few_points = self.arguments.point if self._is_few else Vec.filled(0)
        few = FIELD_FUNCTION.call(words[0], self._function.context, words.address(1), self.query, few_points)
        return lambda lanes: few if self._is_few else self.query.slice(lanes).distance


def _projection(function: Function, point: Vec, scale: Float) -> Vec:
    """By central differences, over a step that is cut until the function is nearly straight along it.

    Gives the normal, the height and the step. The height is NaN if the function has no gradient.
    """
    width, call, mask = varying_width(), FunctionCall(function), active()
    everyone = Slice(Int(0), width)
    with unmasked():
        call.query.mask, call.arguments.point = mask, point
    value, finest = call.make()(everyone), FINEST * largest(point)
    step, cuts = Variable(maximum(_GRADIENT_STEP * scale, finest), width), Variable(Int(0))
    normal, height = Variable(Vec.filled(0), width), Variable(Float(0), width)

    def moved(axis: int, way: Float) -> Float:
        call.move(axis, point[axis] + way)
        return call.make()(everyone)

    with unmasked(), loop() as tries:
        rises, bend = [], Float(0)
        for axis in range(3):
            ahead, behind = moved(axis, step.value), moved(axis, -step.value)
            call.move(axis, point[axis])
            rises.append(ahead - behind)
            bend += abs(ahead + behind - 2 * value)
        rate = 0.5 / step.value
        gradient = (Vec(*rises) * rate).map(Float.rounded)
        steepness = length(gradient)
        inverse = 1 / steepness
        normal.value = gradient * inverse
        height.value = select((steepness > 0) & is_finite(steepness + value), value * inverse, NAN)
        is_bent = mask & (bend * rate > _GRADIENT_BEND * steepness) & (step.value * _CUT > finest)
        tries.leave(~is_bent.any() | (cuts.value == _GRADIENT_CUTS))
        step.value *= select(is_bent, _CUT, 1.0)
        cuts.value += 1
    return Vec(*normal.value, height.value, step.value)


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

    @property
    def _halves(self) -> Vec:
        return Vec(self.half_x, self.half_y, self.half_z) + _MARGIN * self.scale

    def is_near(self, function: Function, point: Vec, reach: Float, mask: Bool) -> Bool:
        """The lanes in which the surface may be within reach. The function counts only in the box."""
        inside = clamp(point, self.origin - self._halves, self.origin + self._halves)
        near = Variable(Bool(False), WIDTH)
        with when(mask & (largest(point - inside) <= reach)):
            near.value = TRUST * abs(function(inside)) <= reach
        return near.value

    def span(self, origin: Vec, direction: Vec) -> tuple[Float, Float]:
        """Where the ray enters and leaves the box."""
        inverse = 1 / (direction + MIN_DIRECTION)
        middle = (self.origin - origin) * inverse
        half = self._halves * abs(inverse)
        return maximum(*(middle - half), 0.0), minimum(*(middle + half))

    def projection_on(self, function: Function, point: Vec) -> SurfaceProjection:
        def project(lanes: Int | None, point: Vec, scale: Float) -> Vec:
            return _projection(function._replace(lanes=lanes), point, scale)

        *normal, height, step = compacted_if_few(project, 5, point, self.scale)
        is_valid, farthest = height == height, _LARGEST_CORRECTION * step
        return SurfaceProjection(
            select(is_valid, Vec(*normal), self.axis),
            select(is_valid, clamp(height, -farthest, farthest), 0.0),
            _ROUGHNESS * minimum(self.scale, step * (1 / _GRADIENT_STEP)) + largest(point),
        )

    def parameterize(self, point: Vec) -> Parameterization:
        return Sphere(self.values).parameterize(point)
