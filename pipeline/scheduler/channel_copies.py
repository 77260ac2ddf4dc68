"""Copying and resetting the channels that differ from scene to scene, from lists that Python makes."""

from pipeline.scheduler.thread_state import Frame
from pipeline.scheduler.world import RowMoves, World
from vsl.lanes import VaryingInt, clamp, count


def copy_rows(moves: RowMoves, source: Frame, target: Frame) -> None:
    for index in count(0, moves.length):
        move = moves.items[index]
        target.pointer.offset(move.target).store(
            VaryingInt, source.pointer.offset(move.source).load(VaryingInt)
        )


def fill_rows(moves: RowMoves, target: Frame, zero: bool = False) -> None:
    for index in count(0, moves.length):
        move = moves.items[index]
        target.pointer.offset(move.target).store(VaryingInt, 0 if zero else move.source)


def _take_object_values(world: World, frame: Frame) -> None:
    for index in count(0, world.object_moves.length):
        move = world.object_moves.items[index]
        # Idle lanes may hold any id.
        column = clamp(frame.point.object_id, 0, world.last_object)
        frame.pointer.offset(move.target).store(VaryingInt, world.object_words[move.source + column])


def reset_surface(world: World, frame: Frame) -> None:
    frame["Surface:Illumination"], frame["Surface:Alpha"] = 0, 1
    fill_rows(world.resets, frame)
    _take_object_values(world, frame)
    reset_next_ray(world, frame)
    expose_next_ray(world, frame)


def reset_next_ray(world: World, frame: Frame) -> None:
    """The next ray will inherit this ray's own `Ray` channels, unless a shader sets others for it."""
    copy_rows(world.pending_resets, frame, frame)


def expose_next_ray(world: World, frame: Frame) -> None:
    """Lets shaders read, under `Traced Ray`, the `Ray` channels that the next ray will inherit."""
    copy_rows(world.pending_copies, frame, frame)
