"""Limits that stop a render which would never end."""

from enum import IntEnum

from pipeline.scheduler.thread_state import Frame, Thread
from vsl.lanes import WIDTH, Bool, Int, IntLike, active, when

MOST_RAYS_PER_SAMPLE = 1_000_000
# Each of a GPU's many threads reserves room for all its links, and stack for a walk down the longest list.
# A ray that is trapped in glass takes a few links at each of its 128 bounces.
MOST_MEDIA = 1 << 16 if WIDTH > 1 else 1 << 11
MOST_NESTED_ON_GPU = 256


class Reason(IntEnum):
    LOOP = 1
    RAYS = 2
    MEDIA = 3
    NESTING = 4


def fail(thread: Thread, reason: Reason, binding: IntLike, slot: IntLike = 0, site: IntLike = 0) -> None:
    fault = thread.fault
    with when(fault.reason == 0):
        fault.reason, fault.in_lane = Int(reason), active().first()
        fault.binding, fault.slot, fault.site = Int.of(binding), Int.of(slot), Int.of(site)
    thread.world.stop = Int(1)


def is_running(thread: Thread) -> Bool:
    """False once any thread has failed, or Python wants them all to stop."""
    return thread.world.address_of("stop").load_shared() == 0


def may_cast(thread: Thread, frame: Frame) -> Bool:
    """Charges a ray from this frame's surface to the camera sample."""
    thread.rays_left -= 1
    with when(thread.rays_left < 0):
        fail(thread, Reason.RAYS, frame.lane(active().first()).binding)
    return is_running(thread)
