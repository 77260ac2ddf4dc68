"""What the scheduler and the geometry hand to each other, sixteen rays at a time."""

from functools import reduce
from operator import or_
from typing import Annotated

from vsl.lanes import Array, Bool, Bool16, Float16, Inline, Int, Int16, Pair16, Pointer, Record, Vec16

# What `describe` fills in only when asked.
UV = 1
TANGENTS = 2
LOCAL_POSITION = 4
VERTEX_COLOR = 8
SHADOW_LIFT = 16
EVERY_DETAIL = 31

MOST_IGNORED = 8


class Rays(Record):
    origin: Vec16
    # Of unit length.
    direction: Vec16
    # Going in, the farthest to look. Coming out, the hit; a miss leaves it alone.
    distance: Float16
    # Negative on a miss.
    primitive: Int16
    # Where the primitive is an instance, the primitive within it.
    part: Int16
    # Handed to distance functions.
    context: Pointer


class SurfacePoint(Record):
    position: Vec16
    # Both are of unit length, and on the side that the ray came from.
    geometric_normal: Vec16
    normal: Vec16
    entering: Bool16
    object_id: Int16
    binding: Int16
    # A ray that starts this far along the geometric normal, either way, cannot meet the surface at once.
    gap: Float16
    uv: Pair16
    # How the position changes with u and with v.
    tangent: Vec16
    bitangent: Vec16
    # Before the object's scale, rotation and translation.
    local_position: Vec16
    # The gradients of its three coordinates.
    local_x: Vec16
    local_y: Vec16
    local_z: Vec16
    vertex_color: Vec16
    # From the position to the curved surface that a smooth mesh stands for.
    shadow_lift: Vec16


class Ignored(Record):
    """For each lane, the ids of the objects that it passes through. Unused places hold 0."""

    objects: Annotated[Array[Int16], Inline(MOST_IGNORED)]

    def only(self, object_id: Int) -> None:
        for index in range(MOST_IGNORED):
            self.objects[index] = 0 if index else object_id

    def holds(self, object_id: Int) -> Bool:
        return reduce(or_, (self.objects[index] == object_id for index in range(MOST_IGNORED)))


class Hint(Record):
    """What last blocked a light, on one thread. It may start as anything, and changes no result."""

    leaf: Int
