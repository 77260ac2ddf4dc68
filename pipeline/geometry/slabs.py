"""The slab test of a ray, or of a frustum, against the four boxes of a BVH node."""

from typing import NamedTuple

from pipeline.geometry.bvh import Node
from vsl.lanes import Bool, Float, Float4, Int, Vec, maximum, minimum

_ROW = 16


def axes_of(vec: Vec) -> Float:
    """A uniform vector as lanes 0 to 2 of four."""
    return Float.from_lanes([*vec, 0.0])


def vec_of(axes: Float) -> Vec:
    """The inverse of `axes_of`."""
    return Vec(*(axes.lane(axis) for axis in range(3)))


def spread(axes: Float) -> Vec:
    return Vec(*(axes.shuffle([axis] * 4) for axis in range(3)))


class Slabs(NamedTuple):
    """On each axis, the distance to a plane is its coordinate times a scale, plus a shift."""

    # Where in a node the planes are that are met first, and last.
    near_rows: tuple[Int, ...]
    far_rows: tuple[Int, ...]
    near_scale: Vec
    near_shift: Vec
    far_scale: Vec
    far_shift: Vec

    @classmethod
    def of(cls, backward: Bool, front: Float, front_scale: Float, back: Float, back_scale: Float) -> "Slabs":
        """From the axes of where the front and the back start, and of 1 over their velocities."""
        rows = (backward.as_int() & _ROW) + Int.from_lanes([0, 2 * _ROW, 4 * _ROW, 0])
        near_rows = tuple(rows.lane(axis) for axis in range(3))
        return cls(
            near_rows,
            tuple(row ^ _ROW for row in near_rows),
            spread(front_scale),
            spread(-front * front_scale),
            spread(back_scale),
            spread(-back * back_scale),
        )

    def enter(self, node: Node, near: Float, limit: Float) -> tuple[Bool, Float]:
        """Which boxes are met between `near` and `limit`, and how soon."""
        fronts, backs = (
            Vec(*(node.pointer.ahead(row).load(Float4) for row in rows))
            for rows in (self.near_rows, self.far_rows)
        )
        ins, outs = fronts * self.near_scale + self.near_shift, backs * self.far_scale + self.far_shift
        entry = maximum(maximum(ins.x, ins.y, no_nan=True), maximum(ins.z, near, no_nan=True), no_nan=True)
        end = minimum(minimum(outs.x, outs.y, no_nan=True), minimum(outs.z, limit, no_nan=True), no_nan=True)
        return entry <= end, entry
