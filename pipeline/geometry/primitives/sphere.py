"""Ray-sphere intersection, in the geometric form."""

import math

import numpy as np

from pipeline.geometry.primitives.solid import (
    Hit,
    Parameterization,
    Ray,
    Require,
    Solid,
    SurfaceProjection,
    largest,
    size,
)
from vsl.builtins.elementary import atan2
from vsl.lanes import Float, Vec, cross, dot, length, length_squared, minimum, select, sqrt


class Sphere(Solid):
    radius = size(0)

    @staticmethod
    def bounds(origins: np.ndarray, axes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return origins - sizes[:, :1], origins + sizes[:, :1]

    def closest_approach(self, ray: Ray) -> tuple[Float, Float]:
        """How far along the ray the centre is, and the square of half the chord: negative on a miss."""
        direction, to_center = ray.direction, self.origin - ray.origin
        along = dot(to_center, direction)
        # Measured from the closest point, which keeps precision for small, far spheres.
        return along, (self.radius**2).rounded() - length_squared(to_center - along * direction)

    def intersect(self, ray: Ray, require: Require) -> Hit:
        along, room = self.closest_approach(ray)
        # A ray that leaves the sphere has it all behind.
        found = minimum(room, room + along * abs(along)) > 0
        require(found)
        half_chord = sqrt(room)
        near, far = along - half_chord, along + half_chord
        return Hit(found & (far > 0), select(near > 0, near, far))

    def last_crossing(self, ray: Ray) -> Float:
        along, room = self.closest_approach(ray)
        return along + sqrt(room)

    def projection(self, point: Vec) -> SurfaceProjection:
        offset = point - self.origin
        reach = length(offset)
        return SurfaceProjection(
            offset * (1 / reach), reach - self.radius, largest(self.origin) + self.radius
        )

    def parameterize(self, point: Vec) -> Parameterization:
        offset = point - self.origin
        u, tangent = self.turn(offset)
        east = cross(self.axis, offset)
        from_axis = length(east)
        v = atan2(dot(offset, self.axis), from_axis) * (1 / math.pi) + 0.5
        east = select(from_axis > 0, east / from_axis, self.side)
        return Parameterization(Vec(u, v), tangent, cross(offset, east) * math.pi)
