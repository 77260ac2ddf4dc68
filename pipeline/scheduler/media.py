"""Nested dielectrics and participating media, by priority (Schmidt and Budge).

Each ray has a list of the objects that it is inside, by falling priority and then latest first. Lists are
never changed, so a ray shares its parent's; links come from a stack that `trace` unwinds. Link 0 is the
scene's own medium, and ends every list.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from pipeline.scheduler.kernel_dispatch import has_trait
from pipeline.scheduler.runaway import MOST_MEDIA, MOST_NESTED_ON_GPU, Reason, fail
from pipeline.scheduler.thread_state import BUILT_IN_ROWS, Frame, Medium, Thread
from pipeline.scheduler.world import Need, Trait
from vsl.channels import CHANNELS
from vsl.lanes import (
    ROW,
    WIDTH,
    Bool,
    Float,
    Int,
    Pointer,
    Variable,
    VaryingBool,
    VaryingInt,
    each_lane,
    is_nonzero,
    masked,
    minimum,
    routine,
    select,
    when,
)

_OF_A_MEDIUM = (
    "Surface:Refraction",
    *(f"Volume:{field}" for field in ("Absorption", "Scattering", "Anisotropy", "Priority")),
)


def _channel_rows(frame: Frame, *names: str) -> list[Pointer]:
    return [
        frame.pointer.offset(BUILT_IN_ROWS[name] + part * ROW)
        for name in names
        for part in range(CHANNELS[name].type.size)
    ]


def _each_unlike_lane(
    frame: Frame, lanes: Int, inputs: Sequence[Pointer], outputs: Sequence[Pointer]
) -> Iterator[tuple[Frame, Int]]:
    """Like `each_lane`, but lanes with the first one's `inputs` share its turn and its `outputs`.

    Gives a lane's view of the frame, and the bits of all that it stands for.
    """
    with when(lanes != 0):
        first, point = lanes.trailing_zeros(), frame.point
        rows = [frame.address_of("medium_beyond"), point.address_of("object_id"), point.address_of("binding")]
        differences = (row.load(VaryingInt) ^ row.offset(first, 4).load(Int) for row in (*rows, *inputs))
        alike = (reduce(or_, differences) == 0).bits() & lanes
        for index in each_lane(lanes & ~alike | 1 << first):
            yield frame.lane(index), select(index == first, alike, 1 << index)
        with masked(Bool.from_bits(alike, WIDTH)):
            for row in (rows[0], *outputs):
                row.store(VaryingInt, row.offset(first, 4).load(Int))


def _new_link(thread: Thread, binding: Int) -> Int:
    link = thread.media_used
    with when(link == MOST_MEDIA - 1):
        fail(thread, Reason.MEDIA, binding)
    thread.media_used = minimum(link + 1, MOST_MEDIA - 1)
    return link


def _join(thread: Thread, link: Int, rest: Int) -> Int:
    # After a failure the last link is handed out again and again; it must not lead to itself.
    rest = select(link == MOST_MEDIA - 1, 0, rest)
    thread.media[link].next, thread.media[link].length = rest, thread.media[rest].length + 1
    with when(thread.media[link].borrows_index):
        own, outer = thread.media[link], thread.media[rest]
        own.index, own.shares_space = outer.index, outer.borrows_index & (outer.priority == own.priority)
        own.has_volume |= own.shares_space & outer.has_volume
        own.varies |= own.shares_space & outer.varies
    return link


def _copy_onto(thread: Thread, original: Medium, rest: Int) -> Int:
    link = _new_link(thread, original.binding)
    for field in Medium.offsets:
        setattr(thread.media[link], field, getattr(original, field))
    return _join(thread, link, rest)


@routine
def remove_medium(thread: Thread, head: Int, object: Int, binding: Int) -> Int:
    """The list without an object's first link. A `binding` of -1 stands for any."""
    first, result = thread.media[head], Variable(head)
    with when(head != 0):
        result.value = first.next
        with when((first.object != object) | ((binding >= 0) & (first.binding != binding))):
            rest = remove_medium(thread, first.next, object, binding)
            result.value = head
            with when(rest != first.next):
                result.value = _copy_onto(thread, first, rest)
    return result.value


@routine
def _inserted(thread: Thread, head: Int, link: Int) -> Int:
    first, result = thread.media[head], Variable(link)
    outranked = (head != 0) & (first.priority > thread.media[link].priority)
    with when(outranked):
        result.value = _copy_onto(thread, first, _inserted(thread, first.next, link))
    with when(~outranked):
        _join(thread, link, head)
    return result.value


def leave_object(thread: Thread, ray: Frame) -> None:
    """For one lane. Parts of a mesh that touch are told apart by material, but one solid may have several."""
    inside, object = ray.medium_beyond, ray.point.object_id
    first = thread.media[inside]
    is_first = (inside != 0) & (first.object == object) & (first.binding == ray.binding)
    ray.medium_beyond = first.next
    with when(~is_first):
        ray.medium_beyond = remove_medium(thread, inside, object, ray.binding)
        with when(ray.medium_beyond == inside):
            ray.medium_beyond = remove_medium(thread, inside, object, -1)


@routine
def leave_objects(thread: Thread, frame: Frame, mask: VaryingBool) -> None:
    """Before `surface properties`: drops what the ray leaves here, and finds Surface:Outside."""
    with masked(mask):
        frame["Surface:Outside"] = frame["Ray:Medium"]
        leaving = (mask & (frame.medium != 0) & ~frame.point.entering).bits()
        for ray, _ in _each_unlike_lane(frame, leaving, [], _channel_rows(frame, "Surface:Outside")):
            leave_object(thread, ray)
            ray["Surface:Outside"] = thread.media[ray.medium_beyond].index


def fill_medium(thread: Thread, medium: Medium, ray: Frame) -> None:
    """From what `surface properties` left in one lane."""
    index, absorption, scattering, anisotropy, priority = (ray[name] for name in _OF_A_MEDIUM)
    medium.object, medium.binding, medium.priority = ray.point.object_id, ray.binding, priority
    medium.index, medium.borrows_index = select(index != 0, index, 1.0), index == 0
    medium.absorption, medium.scattering = absorption, scattering
    medium.anisotropy, medium.shares_space = anisotropy, Bool(False)
    traits = thread.world.traits[ray.binding]
    medium.has_volume = _dims_light(ray) | (traits & Trait.OWN_VOLUME != 0)
    medium.varies = traits & Trait.HETEROGENEOUS != 0


def _dims_light(frame: Frame) -> Bool:
    return is_nonzero(frame["Volume:Absorption"]) | is_nonzero(frame["Volume:Scattering"])


def enter_object(thread: Thread, ray: Frame) -> Int:
    """Adds the object that one lane has hit to its list `beyond`, and gives the new link."""
    if WIDTH == 1:
        with when(thread.media[ray.medium_beyond].length >= MOST_NESTED_ON_GPU):
            fail(thread, Reason.NESTING, ray.binding)
            ray.medium_beyond = Int(0)
    link = _new_link(thread, ray.binding)
    fill_medium(thread, thread.media[link], ray)
    ray.medium_beyond = _inserted(thread, ray.medium_beyond, link)
    return link


def has_inside(thread: Thread, frame: Frame) -> Bool:
    """Whether the surface bounds a medium. One that gives its own ratio opts out."""
    world = thread.world
    is_filled = Variable(
        (frame["Surface:Refraction"] != 0) | has_trait(world, frame.binding, Trait.OWN_VOLUME)
    )
    with when(world.wants(Need.VOLUMES)):
        is_filled.value |= _dims_light(frame)
    return is_filled.value & (frame["Surface:Eta"] == 0)


@routine
def cross_boundaries(thread: Thread, frame: Frame, mask: VaryingBool) -> VaryingBool:
    """After `surface properties`: finds the media beyond and the ratio. Gives the false hits.

    A hit is false where the same object fills the space on both sides.
    """
    media, false_hits = thread.media, Variable(Int(0))
    with masked(mask):
        frame.eta = Float(1)
        is_boundary = has_inside(thread, frame)
        # A sheet bends nothing, but the boundary that it lies on does.
        with (
            when(~is_boundary & (frame.medium_beyond != frame.medium)),
            when(is_nonzero(frame["Surface:Transparency"])),
        ):
            frame.eta = frame["Ray:Medium"] / media[frame.medium_beyond].index
        # Most rays that leave an object come out into the open, and need no look at their lists.
        comes_out = is_boundary & ~frame.point.entering & (frame.medium != 0) & (frame.medium_beyond == 0)
        with masked(comes_out):
            frame.eta = frame["Ray:Medium"] / media[0].index
        boundaries, entering = (mask & is_boundary & ~comes_out).bits(), frame.point.entering.bits()
        inputs = [frame.address_of("medium"), *_channel_rows(frame, *_OF_A_MEDIUM)]
        for ray, lanes in _each_unlike_lane(frame, boundaries & entering, inputs, [frame.address_of("eta")]):
            before, link = media[ray.medium], enter_object(thread, ray)
            ray.eta = before.index / media[ray.medium_beyond].index
            is_outranked = (ray.medium_beyond != link) & (media[ray.medium_beyond].object == before.object)
            false_hits.value |= select(is_outranked, lanes, 0)
        for index in each_lane(boundaries & ~entering):
            ray = frame.lane(index)
            before, after, inside = media[ray.medium], media[ray.medium_beyond], ray["Surface:Refraction"]
            was_listed = ray.medium_beyond != ray.medium
            # Met from behind without having been entered, as an open sheet can be.
            ray.eta = select(was_listed | (inside == 0), before.index, inside) / after.index
            is_outranked = (ray.medium != 0) & (before.priority > ray["Volume:Priority"])
            is_false = select(was_listed, before.object == after.object, is_outranked)
            false_hits.value |= select(is_false, 1 << index, 0)
    return Bool.from_bits(false_hits.value, mask.width)


def is_passive_boundary(thread: Thread, frame: Frame) -> Bool:
    """Whether the surface only changes the ray's medium, as the wall of a fog does."""
    is_passive = Variable(Bool(False), WIDTH)
    with when((frame.medium_beyond != frame.medium) & (frame.eta == 1) & (frame["Surface:Eta"] == 0)):
        fields = ("Color", "Specular", "Reflection", "Illumination", "Emission")
        effects = (is_nonzero(frame[f"Surface:{field}"]) for field in fields)
        with when(~reduce(or_, effects, is_nonzero(frame["Surface:Transparency"] - 1))):
            is_passive.value = has_trait(thread.world, frame.binding, Trait.PASSIVE)
    return is_passive.value


def set_medium(thread: Thread, frame: Frame, head: Int) -> None:
    frame.medium, frame["Ray:Medium"] = head, thread.media[head].index
