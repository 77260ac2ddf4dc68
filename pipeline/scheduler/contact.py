"""Surfaces that lie on each other: two glass boxes that share a face, or one that stands on the floor.

Rounding decides which of the two a ray meets, and the offset then carries it past the other. So a ray
inside a medium looks for a second surface at each hit. The one that it is not merely leaving is shaded,
and it leaves the other in the same step.
"""

from pipeline.scheduler.geometry import describe, touching
from pipeline.scheduler.media import ABSENT, place_in_list
from pipeline.scheduler.state import Frame, Thread
from vsl.lanes import Bool, Bool16, Int, Variable, each_lane, masked, routine, select, when

_REACH_IN_GAPS = 2


def _rank(thread: Thread, head: Int, ray: Frame) -> Int:
    """-1 unless the ray is leaving one of its media."""
    place = place_in_list(thread, head, ray.point.object_id)
    return select(ray.point.entering | (place == ABSENT), -1, place)


@routine
def resolve_contact(thread: Thread, frame: Frame, mask: Bool16) -> None:
    world, twin = thread.world, thread.child_of(frame)
    with masked(mask):
        normal, reach = frame.point.geometric_normal, frame.point.gap * _REACH_IN_GAPS
        twin.rays.origin, twin.rays.direction = frame.point.position + normal * reach, -normal
        twin.rays.distance = 2 * reach
        with when(touching(world, twin.rays, frame.point.object_id)):
            describe(world, twin.rays, twin.point)
            swaps = Variable(Int(0))
            for index in each_lane(mask & (twin.rays.primitive >= 0)):
                ray, other = frame.lane(index), twin.lane(index)
                rank, other_rank = _rank(thread, ray.medium, ray), _rank(thread, ray.medium, other)
                with when(other_rank > rank):
                    ray.also_leaves = other.point.object_id
                with when(other_rank < rank):
                    ray.also_leaves = ray.point.object_id
                    swaps.value |= 1 << index
            with when(Bool.from_bits(swaps.value, mask.width)):
                gap = frame.point.gap
                describe(world, twin.rays, frame.point)
                frame.point.gap = gap * (1 + _REACH_IN_GAPS)
