"""Memory for a mixed material: each side shades a copy of the hit, in a frame of its own.

Those frames lie within the stride of the hit's frame. So a side's rays, a stride further on, overwrite
neither the hit nor another side.
"""

from collections.abc import Iterator
from inspect import get_annotations
from typing import Annotated, Any

from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import RowMoves
from vsl.channels import CHANNELS
from vsl.lanes import (
    Array,
    Inline,
    Int,
    Record,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    count,
    each_distinct,
    masked,
    routine,
    when,
)

_OF_THE_HIT = (
    *(name for name, channel in CHANNELS.items() if channel.sample == "Ray"),
    *(f"Surface:{field}" for field in ("Hit", "Distance", "Outside")),
)
# A side's frame is also the frame of the rays that a side of the level above casts.
_UNSET_BETWEEN_RAYS = ("hit_lists", "flight", "is_layer", "deferred")


class Mix(Record):
    """In place of a binding's parameters. The sides' bindings follow the one that finds their shares."""

    shares_binding: Int
    count: Int
    # From the hit's frame to the first side's, and on to each next one.
    spacing: Int
    # For each side, whether it has a BSDF and leaves its ray to the default shaders.
    may_share: Array[Int]
    # Rows of users' channels: those that are averaged, and those that are taken from a side that sets them.
    blended: Annotated[RowMoves, Inline()]
    picked: Annotated[RowMoves, Inline()]


class Side(Record):
    """Its frame's channels follow it. The `share` comes first, and is of the hit's covered part."""

    share: VaryingFloat
    shares_ray: VaryingBool
    # Whether this side alone would have made it a false hit.
    is_false: VaryingBool
    frame: Annotated[Frame, Inline()]


def each_mix(thread: Thread, bindings: Int) -> Iterator[Mix]:
    for binding in each_distinct(bindings):
        yield Mix(thread.world.parameters[binding])


def side_of(frame: Frame, mix: Mix, index: Int) -> Side:
    return Side(frame.pointer.offset((index + 1) * mix.spacing - Side.offsets["frame"]))


def each_side(frame: Frame, mix: Mix) -> Iterator[Side]:
    """A loop whose body runs in the lanes where a side has a share."""
    for index in count(0, mix.count):
        side = side_of(frame, mix, index)
        with when(side.share != 0):
            yield side


def copy_user_rays(thread: Thread, source: Frame, target: Frame) -> None:
    moves = thread.world.pending_resets
    for index in count(0, moves.length):
        row = moves.items[index].source
        target.pointer.offset(row).store(VaryingInt, source.pointer.offset(row).load(VaryingInt))


def _copy_fields(source: Record, target: Record) -> None:
    for name, note in get_annotations(type(source), eval_str=True).items():
        if name in _UNSET_BETWEEN_RAYS:
            continue
        value: Any = getattr(source, name)
        if Inline() in getattr(note, "__metadata__", ()):
            _copy_fields(value, getattr(target, name))
        else:
            setattr(target, name, value)


@routine
def copy_hit(thread: Thread, frame: Frame, mask: VaryingBool, copy: Frame) -> None:
    """All that is known of a hit before its shaders run."""
    with masked(mask):
        _copy_fields(frame, copy)
        for name in _OF_THE_HIT:
            copy[name] = frame[name]
        copy_user_rays(thread, frame, copy)
