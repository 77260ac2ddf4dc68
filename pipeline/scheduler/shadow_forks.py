"""Shadow rays that fork: at a mix or a partly opaque surface, parts of the light enter different media.

A ray is in one medium at a time. So it is followed again from its start for each way through its forks, and
the light is summed, which adds no noise. The ways are counted in binary, from the first fork as the top bit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode, Need
from vsl.lanes import WIDTH, Bool, Int, Variable, Vec, is_nonzero, loop, masked, maximum, select, when

# Past this many, all of the light goes the way of its greater part.
MOST_FORKS = 4
_WAYS = 1 << MOST_FORKS


class Part(NamedTuple):
    """Of the light that crosses a surface, with the medium that it goes on in."""

    light: Vec
    medium: Int


def may_fork(thread: Thread, mode: Mode) -> Bool:
    return thread.world.wants(Need.VOLUMES) & mode.opacity


@contextmanager
def each_way(thread: Thread, shadow: Frame, mode: Mode) -> Iterator[Bool]:
    """The body follows the ray from its start, and is told whether this is the first way."""
    if not mode.opacity:
        yield Bool(True)
        return
    forks, rays, total = thread.forks, shadow.rays, Variable(Vec.filled(0), WIDTH)
    start = rays.origin, rays.distance, shadow["Light:Illumination"]
    forks.way = Int(0)
    with loop(WIDTH) as ways:
        forks.bit = Int(_WAYS)
        yield is_new_ground(thread)
        total.value += shadow["Light:Illumination"]
        forks.way += forks.bit
        ways.leave(forks.way >= _WAYS)
        rays.origin, rays.distance, shadow["Light:Illumination"] = start
    shadow["Light:Illumination"] = total.value


def is_new_ground(thread: Thread) -> Bool:
    """Whether no earlier way has come this far."""
    return thread.forks.way & (thread.forks.bit - 1) == 0


def begin_surface(thread: Thread) -> None:
    thread.forks.has_chosen = Bool(False)


def join(thread: Thread, held: Part, other: Part) -> Part:
    """Their sum if one ray can carry both, else the one on this way. The way of `held` takes no more."""
    forks = thread.forks
    added = select(forks.has_chosen, 0.0, other.light)
    light = Variable(held.light + added, WIDTH)
    medium = Variable(select(maximum(*added) > maximum(*held.light), other.medium, held.medium), WIDTH)
    differ = (held.medium != other.medium) & is_nonzero(held.light) & is_nonzero(added)
    with when(thread.world.wants(Need.VOLUMES)), when(differ & (forks.bit > 1)):
        with masked(thread.media[held.medium].has_volume | thread.media[other.medium].has_volume):
            forks.bit >>= 1
            forks.has_chosen = forks.way & forks.bit == 0
            light.value = select(forks.has_chosen, held.light, other.light)
            medium.value = select(forks.has_chosen, held.medium, other.medium)
    return Part(light.value, medium.value)
