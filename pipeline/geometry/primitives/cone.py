"""Ray-cone intersection by a stable quadratic. A cylinder is a cone with equal radii."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pipeline.geometry.primitives.disc import circle_extents
from pipeline.geometry.primitives.solid import (
    OVERLAP,
    Hit,
    Parameterization,
    Ray,
    Require,
    Solid,
    SurfaceProjection,
    largest,
    size,
)
from vsl.lanes import (
    Bool,
    Float,
    Vec,
    copysign,
    cross,
    dot,
    length,
    length_squared,
    maximum,
    minimum,
    select,
    sqrt,
)


class Quadratic(NamedTuple):
    """a * t * t + 2 * b * t + c."""

    a: Float
    b: Float
    c: Float
    discriminant: Float

    def roots(self) -> tuple[Float, Float]:
        """The lesser first. Both are NaN if there are none."""
        q = -self.b - copysign(sqrt(self.discriminant), self.b)
        one, other = q / self.a, self.c / q
        return minimum(one, other), maximum(one, other)


class TopView:
    """Crossed with the axis, a ray is seen from above: there it is `start + distance * heading`.

    What an early exit does not need is emitted only when first used.
    """

    def __init__(self, solid: Solid, ray: Ray) -> None:
        self._axis, self._direction, self.offset = solid.axis, ray.direction, ray.origin - solid.origin
        self.heading = cross(self._direction, self._axis)
        self.speed_squared = length_squared(self.heading)

    @cached_property
    def start(self) -> Vec:
        return cross(self.offset, self._axis)

    @cached_property
    def level(self) -> Float:
        return dot(self.offset, self._axis)

    @cached_property
    def climb(self) -> Float:
        return dot(self._direction, self._axis)


class Cone(Solid):
    """Open at both ends. Its origin is the middle of its base."""

    base_radius = size(0)
    top_radius = size(1)
    height = size(2)

    @property
    def slope(self) -> Float:
        return (self.top_radius - self.base_radius) / self.height

    @staticmethod
    def bounds(origins: np.ndarray, axes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        extents, tops = circle_extents(axes), origins + axes * sizes[:, 2:]
        base, top = extents * sizes[:, :1], extents * sizes[:, 1:2]
        return np.minimum(origins - base, tops - top), np.maximum(origins + base, tops + top)

    def quadratic(self, view: TopView, moment: Float) -> Quadratic:
        """Negative within the endless double cone. `moment` is the area that start and heading span."""
        start, heading, slope = view.start, view.heading, self.slope
        radius, growth = self.base_radius + slope * view.level, slope * view.climb
        return Quadratic(
            view.speed_squared - growth**2,
            dot(start, heading) - radius * growth,
            length_squared(start) - radius**2,
            # This is b * b - a * c, in a form that does not cancel for thin or far cones.
            length_squared(radius * heading - growth * start) - moment**2,
        )

    def intersect(self, ray: Ray, require: Require) -> Hit:
        near_axis, near, far = self._crossings(ray, require)
        return Hit(near_axis & (near.found | far.found), select(near.found, near.distance, far.distance))

    def last_crossing(self, ray: Ray) -> Float:
        _, near, far = self._crossings(ray, lambda _: None)
        return select(far.found, far.distance, near.distance)

    def _crossings(self, ray: Ray, require: Require) -> tuple[Bool, Hit, Hit]:
        """Whether the ray passes near enough to the axis; and if so, its hits."""
        view = TopView(self, ray)
        moment, widest = (
            dot(view.offset, view.heading),
            maximum(self.base_radius, self.top_radius, no_nan=True),
        )
        near_axis = moment**2 <= widest**2 * view.speed_squared
        require(near_axis)
        level, climb, height = view.level, view.climb, self.height

        def is_on_cone(distance: Float) -> Bool:
            from_middle = abs(level - 0.5 * height + distance * climb)
            return (distance > 0) & (from_middle < (0.5 + OVERLAP) * height + OVERLAP * distance)

        quadratic = self.quadratic(view, moment)
        # A ray that leaves the cone has both roots behind it.
        require(near_axis & (minimum(quadratic.a, quadratic.b, quadratic.c) <= 0))
        near, far = quadratic.roots()
        return near_axis, Hit(is_on_cone(near), near), Hit(is_on_cone(far), far)

    def _around(self, point: Vec) -> tuple[Float, Float, Vec]:
        """The point's level, its distance from the axis, and the unit vector away from the axis."""
        axis, offset = self.axis, point - self.origin
        outward = cross(axis, cross(offset, axis))
        reach = length(outward)
        return dot(offset, axis), reach, select(reach > 0, outward * (1 / reach), self.x_axis)

    def projection(self, point: Vec) -> SurfaceProjection:
        (level, reach, outward), slope = self._around(point), self.slope
        cosine = 1 / sqrt(1 + slope**2)
        return SurfaceProjection(
            (outward - slope * self.axis) * cosine,
            (reach - self.base_radius - slope * level) * cosine,
            largest(self.origin) + self.base_radius + reach + abs(level),
        )

    def parameterize(self, point: Vec) -> Parameterization:
        level, _, outward = self._around(point)
        u, tangent = self.turn(point - self.origin)
        bitangent = self.axis * self.height + outward * (self.top_radius - self.base_radius)
        return Parameterization(Vec(u, level / self.height), tangent, bitangent)
