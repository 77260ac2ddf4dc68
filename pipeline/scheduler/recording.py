"""The debugger's taps. Each emits nothing unless the scheduler is compiled for it.

Events go to a Python listener, which reads the frames. Captures copy channels into spare rows of the root
frame, where the film finds them.
"""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum, auto

from pipeline.scheduler.rows import copy_rows, fill_rows
from pipeline.scheduler.state import Counter, Frame, Mode, Thread
from vsl.channels import Kind
from vsl.lanes import Int, IntLike, Pointer, Signature, active, maximum, select, unmasked, when

# The event, its frame, the lanes that it concerns, and three details.
LISTENER = Signature((Int, Pointer, Int, Int, Int, Int))
AFTER_ALL = -1


class Event(IntEnum):
    RAY_BEGINS = auto()
    HIT = auto()
    FALSE_HIT = auto()
    MISS = auto()
    AREA_LIGHT = auto()  # the number of the light at which the ray ends
    RAY_ENDS = auto()
    NO_WEIGHT = auto()
    TOTAL_REFLECTION = auto()
    STOPPED = auto()
    LIGHT_BEGINS = auto()  # the light's number
    SHADOW_BLOCKED = auto()
    LIGHT_ENDS = auto()
    # These have a binding, a slot and a site as details.
    SHADER_BEGINS = auto()
    SHADER_ENDS = auto()
    PRINT = auto()
    NOT_FINITE = auto()


def report(thread: Thread, frame: Frame, mode: Mode, event: Event, *details: IntLike) -> None:
    if mode.events:
        padded = (*details, 0, 0, 0)[:3]
        LISTENER.call(thread.world.listener, int(event), frame.pointer, active().bits(), *padded)


def tally(thread: Thread, counter: Counter | Int) -> None:
    """Counts the running lanes. This one is always on: it is a single vector addition."""
    running = active().as_int()
    with unmasked():
        thread.counters[counter] -= running


def note_depth(thread: Thread, frame: Frame, mode: Mode) -> None:
    if mode.capture:
        thread.deepest = maximum(thread.deepest, frame.depth)


@contextmanager
def capturing_sample(thread: Thread, mode: Mode) -> Iterator[None]:
    """Around one camera ray: clears the captures, and measures what the ray cost."""
    if not mode.capture:
        yield
        return

    def totals() -> list[Int]:
        rays = sum((thread.counters[kind] for kind in Kind), Int(0))
        return [rays, thread.counters[Counter.DEPTH_STOPS], thread.counters[Counter.THRESHOLD_STOPS]]

    for moves in (thread.world.captures, thread.world.first_ray_captures):
        fill_rows(moves, thread.root, zero=True)
    thread.deepest, before = Int(0), totals()
    yield
    thread.rays_cast, thread.depth_stops, thread.threshold_stops = map(operator.sub, totals(), before)


def follow_path(thread: Thread, frame: Frame, child: Frame, mode: Mode, kind: Int) -> None:
    if mode.capture:
        world, step = thread.world, frame.path_step
        # The path's array has one element past its end, which matches no kind.
        on_path = (step >= 0) & (world.capture_path[maximum(step, 0)] == kind)
        child.path_step = select(on_path, step + 1, -1)


def capture(thread: Thread, frame: Frame, mode: Mode, slot: int) -> None:
    """Called after each stage, and with AFTER_ALL when the ray is done."""
    if mode.capture:
        world = thread.world
        with when((world.capture_slot == slot) & (frame.path_step == world.capture_path_length)):
            copy_rows(world.captures, frame, thread.root)


def capture_first_ray(thread: Thread, frame: Frame, mode: Mode) -> None:
    if mode.capture:
        with when(frame.path_step == thread.world.capture_path_length), when(~frame.has_cast):
            copy_rows(thread.world.first_ray_captures, frame, thread.root)
            frame.has_cast = active()
