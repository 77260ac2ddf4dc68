"""Ray-plane intersection."""

from pipeline.geometry.primitives.solid import (
    Hit,
    Parameterization,
    Ray,
    Require,
    Solid,
    SurfaceProjection,
    size,
)
from vsl.lanes import FloatLike, Vec, dot


def meet_plane(anchor: Vec, normal: Vec, ray: Ray, near: FloatLike = 0.0) -> Hit:
    distance = dot(normal, anchor - ray.origin) / dot(normal, ray.direction)
    return Hit(distance > near, distance)


class Plane(Solid):
    """Its axis is its normal."""

    u_length = size(0)
    v_length = size(1)

    def intersect(self, ray: Ray, require: Require) -> Hit:
        return meet_plane(self.origin, self.axis, ray)

    def projection(self, point: Vec) -> SurfaceProjection:
        return SurfaceProjection(
            self.axis, dot(self.axis, point - self.origin), dot(abs(self.axis), abs(self.origin))
        )

    def parameterize(self, point: Vec) -> Parameterization:
        offset, x_axis, side = point - self.origin, self.x_axis, self.side
        uv = Vec(dot(offset, x_axis) / self.u_length, dot(offset, side) / self.v_length)
        return Parameterization(uv, x_axis * self.u_length, side * self.v_length)
