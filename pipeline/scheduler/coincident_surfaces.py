"""Coincident surfaces: glass boxes that share a face, or stand on the floor.

Rounding decides which of them a ray meets, and the offset then carries it past the others. So a ray that is
inside a medium, or may be entering one, looks for more surfaces at its hit. It crosses them all in one step,
and the one that matters most is shaded.
"""

from enum import IntEnum, auto

from pipeline.geometry import Bvh
from pipeline.geometry.bvh import Primitive
from pipeline.geometry.contact_regions import may_touch
from pipeline.geometry.gather import Gathered
from pipeline.geometry.hit_record import label
from pipeline.geometry.multi_hit import HitLists
from pipeline.geometry.packets import MOST_IGNORED, Ignored, Rays, key_of
from pipeline.geometry.surface_interaction import REACH_IN_OFFSETS
from pipeline.scheduler.channel_copies import reset_surface
from pipeline.scheduler.geometry_calls import describe, touching
from pipeline.scheduler.kernel_dispatch import has_trait, run_stage
from pipeline.scheduler.media import enter_object, has_inside, leave_object, remove_medium
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode, Trait
from vsl.channels import RayKind
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Int,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    active,
    count,
    dot,
    each_lane,
    is_nonzero,
    loop,
    masked,
    maximum,
    minimum,
    routine,
    select,
    unmasked,
    when,
)
from vsl.types import Stage

# This multiple of the reach covers the rounding in distances along a ray.
_WELL_APART = 128


class _Role(IntEnum):
    """What a surface is to the ray, from the least claim to be shaded to the most."""

    HIDDEN = auto()
    # Into a medium with no index of its own, such as fog.
    INTO_VOLUME = auto()
    OUT_OF_MEDIUM = auto()
    INTO_MEDIUM = auto()
    SHEET = auto()
    SOLID = auto()
    # A surface that may have holes. The ray comes back for the next claim if it passes through.
    INTO_VEIL = auto()
    OUT_OF_VEIL = auto()


class _Contact(Record):
    role: VaryingInt
    object: VaryingInt
    binding: VaryingInt
    primitive: VaryingInt
    part: VaryingInt
    distance: VaryingFloat


def _key_of(thread: Thread, rays: Rays) -> Int:
    """By the primitive, since the parts of a constructive solid have bindings of their own."""
    primitives = Bvh(thread.world.bvh).primitives.pointer
    met = Gathered.at(primitives, rays.primitive & active().as_int(), Primitive.dtype.itemsize)
    return key_of(label(met, "object_id"), label(met, "binding"))


def _cross(thread: Thread, frame: Frame) -> Int:
    """Takes the list of media across the surface that the frame describes, and gives its role."""
    role, before = Variable(Int(0), WIDTH), frame.medium_beyond
    for lane in each_lane(active() & ~frame.point.entering):
        leave_object(thread, frame.lane(lane))
    with when(frame.medium_beyond != before):
        role.value = Int(_Role.OUT_OF_MEDIUM)
    is_veil = has_trait(thread.world, frame.binding, Trait.HAS_HOLES)
    with when((frame.medium_beyond == before) & is_veil):
        role.value = select(frame.point.entering, Int(_Role.INTO_VEIL), Int(_Role.OUT_OF_VEIL))
    with when((frame.medium_beyond == before) & ~is_veil):
        frame["Surface:Outside"] = frame["Ray:Medium"]
        reset_surface(thread.world, frame)
        run_stage(thread, frame, Mode(), Stage.SURFACE_PROPERTIES)
        is_medium, entering = has_inside(thread, frame), frame.point.entering
        for lane in each_lane(active() & is_medium & entering):
            enter_object(thread, frame.lane(lane))
        inward = select(frame["Surface:Refraction"] != 0, Int(_Role.INTO_MEDIUM), Int(_Role.INTO_VOLUME))
        surface = select(is_nonzero(frame["Surface:Transparency"]), Int(_Role.SHEET), Int(_Role.SOLID))
        role.value = select(is_medium, select(entering, inward, Int(_Role.HIDDEN)), surface)
    return role.value


def _choose(thread: Thread, ray: Frame, found: Int, contacts: Array[_Contact]) -> Int:
    """For one lane: the best claim after `veil_rank` others, which the ray has passed through already."""
    before, after = thread.media[ray.medium].object, thread.media[ray.medium_beyond].object
    for index in count(0, found):
        contact = contacts[index]
        # A medium's boundary shows only if that medium fills the space on one side.
        shows = (contact.role >= _Role.SHEET) | (contact.object == before) | (contact.object == after)
        contact.role = select(shows, contact.role, Int(_Role.HIDDEN))
    chosen, has_more = Variable(Int(0)), Variable(Bool(False))
    for index in count(0, found):
        own, rank = contacts[index], Variable(Int(0))
        for other in (contacts[place] for place in count(0, found)):
            is_later = (other.object > own.object) | (
                (other.object == own.object) & (other.binding > own.binding)
            )
            rank.value -= ((other.role > own.role) | ((other.role == own.role) & is_later)).as_int()
        with when(rank.value == ray.veil_rank):
            chosen.value = index
        has_more.value |= (rank.value > ray.veil_rank) & (own.role != _Role.HIDDEN)
    ray.has_more_layers = has_more.value & (contacts[chosen.value].role >= _Role.INTO_VEIL)
    return chosen.value


@routine
def _cross_all(
    thread: Thread, frame: Frame, mask: VaryingBool, probe: Rays, met: Ignored, span: VaryingFloat
) -> None:
    """The frame describes the ray's own hit, and the probe has found a second surface there."""
    world, contacts, ray_offset = thread.world, Array.on_stack(_Contact, MOST_IGNORED), frame.point.ray_offset
    key = Variable(met.surfaces[0])
    index, counts = Variable(Int(0)), Variable(Int(0), WIDTH)
    with masked(mask):
        with loop(WIDTH) as search:
            contact = contacts[index.value]
            contact.object, contact.binding = frame.point.object_id, frame.binding
            met.surfaces[index.value], contact.role = key.value, _cross(thread, frame)
            index.value += 1
            counts.value = met.length = index.value
            search.leave(index.value == MOST_IGNORED)
            with when(index.value > 1):
                probe.distance = span
                search.leave(~touching(world, probe, met))
            found = contacts[index.value]
            found.primitive, found.part, found.distance = probe.primitive, probe.part, probe.distance
            describe(world, probe, frame.point)
            key.value = _key_of(thread, probe)

        is_own = Variable(Int(0))
        for lane in each_lane(mask):
            ray, hit, seen = frame.lane(lane), probe.lane(lane), contacts.lane(lane)
            choice = _choose(thread, ray, counts.value.lane(lane), seen)
            chosen = seen[choice]
            hit.primitive, hit.part, hit.distance = chosen.primitive, chosen.part, chosen.distance
            is_own.value |= select(choice == 0, 1 << lane, 0)
            # It is entered again when it is shaded.
            ray.medium_beyond = remove_medium(thread, ray.medium_beyond, chosen.object, chosen.binding)
        own = Bool.from_bits(is_own.value, WIDTH)
        for lanes, rays in ((own, frame.rays), (~own, probe)):
            with when(lanes):
                describe(world, rays, frame.point)
                frame.rays.primitive, frame.rays.part = rays.primitive, rays.part
        frame.point.ray_offset = maximum(frame.point.ray_offset, ray_offset) * (1 + REACH_IN_OFFSETS)


@routine
def resolve_coincident(thread: Thread, frame: Frame, mask: VaryingBool, seeks_decals: VaryingBool) -> None:
    """May replace the hit, and moves `frame.medium_beyond` across the surfaces that are not shaded."""
    world, probe, met = thread.world, thread.child_of(frame).rays, Ignored.on_stack()
    # Rays of this kind find the camera's medium. They go on through a wall, into a fog that lies on it.
    seeks = Variable(seeks_decals | (frame.medium != 0) | (frame["Ray:Kind"] == RayKind.SHADOW))
    with when((mask & ~seeks.value).any()):
        seeks.value |= Bvh(world.bvh).opaque[frame.binding] == 0
    point, reach = frame.point, frame.point.ray_offset * REACH_IN_OFFSETS
    with when(~frame.rays.hit_lists.is_null()):
        # A coincident surface would be next on the ray's list.
        cosine = -dot(frame.rays.direction, point.geometric_normal)
        seeks.value &= ~(HitLists(frame.rays.hit_lists).empty_beyond * cosine > _WELL_APART * reach)
    with (
        masked(mask),
        when(seeks.value),
        when(may_touch(Bvh(world.bvh), point.object_id, point.position, reach)),
    ):
        normal = point.geometric_normal
        # A surface behind the ray's origin has been dealt with already.
        above = minimum(reach, -dot(frame.rays.direction, normal) * frame.rays.distance)
        key = _key_of(thread, frame.rays)
        with unmasked():
            probe.origin, probe.direction = frame.point.position + normal * above, -normal
            probe.distance = above + reach
            met.only(key)
        with when(touching(world, probe, met)):
            _cross_all(thread, frame, active(), probe, met, above + reach)
