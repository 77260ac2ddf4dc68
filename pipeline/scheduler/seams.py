"""Passing through the seams inside a mesh.

Rounding decides which of a seam's two faces a ray meets, so it would leave the mesh or enter it twice.
"""

from pipeline.geometry import Scenery
from pipeline.geometry.seams import faces_itself
from pipeline.geometry.surface import REACH_IN_GAPS
from pipeline.scheduler.state import Frame, Thread
from pipeline.scheduler.world import Need
from vsl.lanes import WIDTH, Bool, Bool16, Variable, active, masked, routine, select, when


@routine
def _find_seams(thread: Thread, frame: Frame, mask: Bool16) -> Bool16:
    scenery, point, found = Scenery(thread.world.scenery), frame.point, Variable(Bool(False), WIDTH)
    with masked(mask), when(thread.media[frame.medium].object == point.object_id):
        outward = select(point.entering, point.geometric_normal, -point.geometric_normal)
        place = point.position, outward, point.gap, point.object_id, point.binding
        found.value = faces_itself.signature.call(
            thread.world.faces_itself, scenery, scenery.root, active(), *place
        )
        with masked(found.value):
            frame.beyond, point.gap = frame.medium, point.gap * (1 + REACH_IN_GAPS)
    return found.value


def pass_seams(thread: Thread, frame: Frame) -> Bool:
    """Gives the hits that are on seams, made ready to be stepped across with no change of medium."""
    found = Variable(Bool(False), WIDTH)
    with when(thread.world.wants(Need.SEAMS)):
        found.value = _find_seams(thread, frame, active())
    return found.value
