"""Ray packets and surface points, as structures of arrays: what the scheduler and the geometry exchange."""

from typing import Annotated, Protocol

from vsl.lanes import (
    Array,
    Bool,
    Inline,
    Int,
    Pointer,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingPair,
    VaryingVec,
    count,
)

# What `describe` fills in only when asked.
UV = 1
TANGENTS = 2
LOCAL_POSITION = 4
VERTEX_COLOR = 8
SHADING_TANGENTS = 16
VERTEX_EXTRAS = 32
PART = 64
EVERY_DETAIL = 127

MOST_IGNORED = 8
# A light may lie on a surface, as an area light does; its shadow rays stop this much short.
SHORT_OF_LIGHT = 1 - 1e-4


class Rays(Record):
    origin: VaryingVec
    # Of unit length.
    direction: VaryingVec
    # Going in, the farthest to look. Coming out, the hit; a miss leaves it alone.
    distance: VaryingFloat
    # Negative on a miss.
    primitive: VaryingInt
    # Where the primitive is an instance, the primitive within it. A field's is left to `describe`.
    part: VaryingInt
    # The t_min of the next closest-hit query, which sets it back to 0. See `clearance`.
    near: VaryingFloat
    # Handed to distance functions.
    context: Pointer
    # Null, or the HitLists of shadow rays: see `multi_hit`.
    hit_lists: Pointer


class SurfacePoint(Record):
    position: VaryingVec
    # Both are of unit length, and on the side that the ray came from.
    geometric_normal: VaryingVec
    normal: VaryingVec
    entering: VaryingBool
    object_id: VaryingInt
    binding: VaryingInt
    # A ray that starts this far along the geometric normal, either way, cannot meet the surface at once.
    ray_offset: VaryingFloat
    uv: VaryingPair
    # How the position changes with u and with v.
    tangent: VaryingVec
    bitangent: VaryingVec
    # The same, blended between the vertices of a smooth mesh.
    shading_tangent: VaryingVec
    shading_bitangent: VaryingVec
    # Before the object's scale, rotation and translation.
    local_position: VaryingVec
    # The gradients of its three coordinates.
    local_x: VaryingVec
    local_y: VaryingVec
    local_z: VaryingVec
    vertex_color: VaryingVec
    vertex_alpha: VaryingFloat
    second_uv: VaryingPair
    # Its gradients along the surface.
    to_second_u: VaryingVec
    to_second_v: VaryingVec
    part_id: VaryingInt
    # From the position to the curved surface that a smooth mesh stands for.
    shadow_lift: VaryingVec


class Labelled(Protocol):
    object_id: Int
    binding: Int


def key_of(object_id: Int, binding: Int) -> Int:
    """A hash that tells objects apart, and the parts of one that have different materials."""
    return object_id + binding * 0x9E3779B1


def surface_key(surface: Labelled) -> Int:
    return key_of(surface.object_id, surface.binding)


class Ignored(Record):
    """For each lane, the keys of the surfaces that it passes through."""

    length: Int
    surfaces: Annotated[Array[VaryingInt], Inline(MOST_IGNORED)]

    def only(self, key: Int) -> None:
        self.length, self.surfaces[0] = Int(1), key

    def holds(self, key: Int) -> Bool:
        found = Variable(self.surfaces[0] == key)
        for index in count(1, self.length):
            found.value |= self.surfaces[index] == key
        return found.value


class Hint(Record):
    """What speeds up one light's shadow rays on one thread. Its values change no result."""

    # A shadow cache: the leaf that last blocked the light.
    leaf: Int
    # Its packets, and the rays among them that traversed the BVH singly: would a light buffer pay?
    packets: Int
    single_rays: Int
    # Null, or the light buffer and the routine that reads it.
    buffer: Pointer
    read_buffer: Pointer
