"""Watertight ray-triangle intersection, after Woop, Benthin and Wald.

Vertices are sheared into a plane across the ray. Each lands in the same place for every triangle that
shares it, and each edge is judged by the same two products from both sides, so no ray passes between.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pipeline.geometry.primitives.plane import meet_plane
from pipeline.geometry.primitives.solid import Hit, Ray, Require, SurfaceProjection, Values, vector
from vsl.lanes import Array, Bool, Float, FloatLike, Int, Vec, cross, dot, maximum, minimum, normalize, select


class Shear(NamedTuple):
    """`axis` is the ray's longest. Along it, the next two axes change by `slopes` from `intercepts`."""

    axis: Int
    slopes: Vec
    intercepts: Vec

    @classmethod
    def along(cls, axis: Int, origin: Vec, direction: Vec) -> "Shear":
        """The vectors start with that axis."""
        slopes = (Vec(direction.y, direction.z) * (1 / direction.x)).map(Float.rounded)
        return cls(axis, slopes, Vec(origin.y, origin.z) - slopes * origin.x)


def longest_axis(direction: Vec) -> Int:
    x, y, z = abs(direction)
    return select(z > maximum(x, y, no_nan=True), 2, (y > x).as_int() & 1)


class Triangle:
    """Its values are three corners, then its unit normal, which is NaN if it has no area."""

    def __init__(self, values: Values) -> None:
        self.values = values

    @property
    def corners(self) -> list[Vec]:
        return [vector(self.values, first) for first in (0, 3, 6)]

    @property
    def normal(self) -> Vec:
        return vector(self.values, 9)

    def measure_normal(self) -> Vec:
        a, b, c = self.corners
        u, v = b - a, c - a
        area = Vec(*(_difference_of_products(u[i - 2], v[i - 1], u[i - 1], v[i - 2]) for i in range(3)))
        return normalize(area / maximum(*abs(area)))

    def edge_test(self, shear: Shear) -> Bool:
        """Whether the ray's line passes through it. The shear's axis must be uniform."""
        return edge_test(rows_by_axis(self.values, shear.axis), shear.slopes, shear.intercepts)

    def may_be_ahead(self, ray: Ray) -> Bool:
        """True wherever the ray meets its plane. It takes no division."""
        height, climb = dot(self.normal, self.corners[0] - ray.origin), dot(self.normal, ray.direction)
        return height.as_int() ^ climb.as_int() >= 0

    def faces(self, ray: Ray) -> Bool:
        return dot(self.normal, ray.direction) < 0

    def meet_plane(self, ray: Ray, near: FloatLike = 0.0) -> Hit:
        return meet_plane(vector(self.values, 0), self.normal, ray, near)

    def intersect(self, ray: Ray, shear: Shear, require: Require) -> Hit:
        inside = self.edge_test(shear)
        require(inside)
        ahead, distance = self.meet_plane(ray)
        return Hit(inside & ahead, distance)

    def projection(self, point: Vec) -> SurfaceProjection:
        normal, corners = self.normal, self.corners
        reach = maximum(*map(abs, corners), no_nan=True)
        return SurfaceProjection(normal, dot(normal, point - corners[0]), dot(abs(normal), reach))

    def weight_gradients(self) -> tuple[Vec, Vec, Float]:
        """Those of the last two barycentric coordinates, and a factor for both."""
        (a, b, c), normal = self.corners, self.normal
        towards_b, towards_c = cross(c - a, normal), cross(normal, b - a)
        return towards_b, towards_c, 1 / dot(b - a, towards_b)

    def weights(self, point: Vec) -> tuple[Float, Float, Float]:
        """The barycentric coordinates of a point."""
        a, (towards_b, towards_c, scale) = vector(self.values, 0), self.weight_gradients()
        of_b, of_c = dot(point - a, towards_b) * scale, dot(point - a, towards_c) * scale
        return 1 - of_b - of_c, of_b, of_c

    def tangents(self, uvs: Sequence[Vec]) -> tuple[Vec, Vec]:
        """How the position changes with u and v. Two edges stand in where the uvs have no area."""
        a, b, c = self.corners
        to_b, to_c = uvs[1] - uvs[0], uvs[2] - uvs[0]
        area = uv_area(uvs)
        is_mapped, scale = abs(area) > 1e-20, 1 / area
        return (
            select(is_mapped, ((b - a) * to_c.y - (c - a) * to_b.y) * scale, b - a),
            select(is_mapped, ((c - a) * to_b.x - (b - a) * to_c.x) * scale, c - a),
        )

    def terminator_offset(
        self, point: Vec, normals: Sequence[Vec], weights: Sequence[Float], outside: Bool
    ) -> Vec:
        """Hanika's shadow terminator fix: from a point up to the corners' tangent planes, where above it."""
        up = select(outside, self.normal, -self.normal)
        lifts = []
        for corner, normal in zip(self.corners, normals, strict=True):
            lift = normal * dot(corner - point, normal)
            lifts.append(select(dot(lift, up) > 0, lift, 0.0))
        return blend(lifts, weights)


def turned_axes(axis: Int) -> list[Int]:
    """The axis, and the two after it."""
    return [Int(turns) >> 2 * axis & 3 for turns in (0b100100, 0b001001, 0b010010)]


def rows_by_axis(rows: Any, axis: Int) -> list[Array[Float]]:
    """An array that starts with x, y and z, seen from the given axis and from the two after it."""
    return [rows.starting_at(each) for each in turned_axes(axis)]


def edge_test(rows: Sequence[Array[Float]], slopes: Vec, intercepts: Vec) -> Bool:
    """`rows` are a triangle's values, by the axis of the shear."""
    z, x, y = rows
    a, b, c = (Vec(x[n], y[n]) - intercepts - slopes * z[n] for n in (0, 3, 6))
    sides = [(p.x * q.y).rounded() - (p.y * q.x).rounded() for p, q in ((a, b), (b, c), (c, a))]
    # All three are 0 for a ray in the triangle's plane, which misses it.
    return (minimum(*sides, no_nan=True) >= 0) ^ (maximum(*sides, no_nan=True) <= 0)


def uv_area(uvs: Sequence[Vec]) -> Float:
    """Twice a triangle's area in uv; negative if it is mirrored there."""
    to_b, to_c = uvs[1] - uvs[0], uvs[2] - uvs[0]
    return (to_b.x * to_c.y).rounded() - (to_b.y * to_c.x).rounded()


def blend(values: Sequence[Vec], weights: Sequence[Float]) -> Vec:
    return values[0] * weights[0] + values[1] * weights[1] + values[2] * weights[2]


def _difference_of_products(a: Float, b: Float, c: Float, d: Float) -> Float:
    """a * b - c * d with little cancellation, which slivers need."""
    (a_high, a_low), (b_high, b_low), (c_high, c_low), (d_high, d_low) = map(_halves, (a, b, c, d))
    middle = (a_high * b_low - c_high * d_low) + (a_low * b_high - c_low * d_high)
    return (a_high * b_high - c_high * d_high) + middle + (a_low * b_low - c_low * d_low)


def _halves(number: Float) -> tuple[Float, Float]:
    """Two numbers of twelve bits, whose products are exact."""
    high = (number.as_int() & -4096).as_float()
    return high, number - high
