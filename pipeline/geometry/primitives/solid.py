"""The interface of analytic primitives: bounds, intersection, surface projection and parameterization."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from vsl.builtins.elementary import atan2
from vsl.lanes import Bool, Float, Vec, cross, dot, maximum

# Edges that meet another primitive overlap it by this share of the lengths involved, so no ray slips between.
OVERLAP = 2.0**-22


class Values(Protocol):
    def __getitem__(self, index: int, /) -> Float: ...


class Ray(Protocol):
    @property
    def origin(self) -> Vec: ...

    @property
    def direction(self) -> Vec: ...


# An early exit: given a condition that a hit needs, it may skip the rest of the test if no lane meets it.
Require = Callable[[Bool], None]


class Hit(NamedTuple):
    """The nearest crossing in front of the ray. The distance means nothing unless `found`."""

    found: Bool
    distance: Float


class SurfaceProjection(NamedTuple):
    """The projection of a nearby point onto a surface: the normal there, and the height above it."""

    # Of unit length, pointing out.
    normal: Vec
    height: Float
    # The size of the numbers whose rounding blurs the surface.
    magnitude: Float


class Parameterization(NamedTuple):
    """Texture coordinates, and the partial derivatives dp/du and dp/dv."""

    uv: Vec
    tangent: Vec
    bitangent: Vec


def vector(values: Values, first: int) -> Vec:
    return Vec(values[first], values[first + 1], values[first + 2])


def largest(vec: Vec) -> Float:
    return maximum(*abs(vec), no_nan=True)


def size(number: int) -> property:
    return property(lambda self: self.values[4 * number + 3])


class Solid:
    """A primitive whose values are an origin, an axis and an x axis across that, each followed by a size."""

    def __init__(self, values: Values) -> None:
        self.values = values

    @property
    def origin(self) -> Vec:
        return vector(self.values, 0)

    @property
    def axis(self) -> Vec:
        return vector(self.values, 4)

    @property
    def x_axis(self) -> Vec:
        return vector(self.values, 8)

    @property
    def side(self) -> Vec:
        return cross(self.axis, self.x_axis)

    def turn(self, offset: Vec) -> tuple[Float, Vec]:
        """The share of a turn around the axis, and how the position changes with it."""
        angle = atan2(dot(offset, self.side), dot(offset, self.x_axis))
        return angle * (1 / math.tau) + 0.5, cross(self.axis, offset) * math.tau

    @staticmethod
    def bounds(origins: np.ndarray, axes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The low and high corners of many, in NumPy."""
        raise NotImplementedError

    def intersect(self, ray: Ray, require: Require) -> Hit:
        raise NotImplementedError

    def last_crossing(self, ray: Ray) -> Float:
        """How far away it is, for a ray that meets the solid. None is crossed more than twice."""
        return self.intersect(ray, lambda _: None).distance

    def projection(self, point: Vec) -> SurfaceProjection:
        raise NotImplementedError

    def parameterize(self, point: Vec) -> Parameterization:
        raise NotImplementedError
