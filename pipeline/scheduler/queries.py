"""Questions about the scene that take no part in the recursion."""

from pipeline.scheduler.geometry import closest
from pipeline.scheduler.recursion import shade_miss
from pipeline.scheduler.rows import reset_surface
from pipeline.scheduler.spawning import hand_down
from pipeline.scheduler.stages import run_bound
from pipeline.scheduler.state import Frame, Thread
from pipeline.scheduler.world import OPACITY_SLOT, Mode
from vsl.lanes import (
    INFINITY,
    Array,
    Bool,
    Bool16,
    Float16,
    Int,
    Vec16,
    count,
    is_nonzero,
    masked,
    normalize,
    routine,
    select,
)


@routine
def probe(
    thread: Thread, frame: Frame, mask: Bool16, start: Vec16, direction: Vec16, most: Float16
) -> Float16:
    """The distance to the nearest hit, or infinity. The direction has unit length."""
    rays = thread.child_of(frame).rays
    rays.origin, rays.direction, rays.distance = start, direction, most
    with masked(mask):
        hit = closest(thread.world, rays)
    return select(hit, rays.distance, INFINITY)


@routine
def look_at_sky(thread: Thread, frame: Frame, mask: Bool16, direction: Vec16) -> Vec16:
    """What the scene's `background` shader gives in a direction."""
    sky = thread.child_of(frame)
    sky.rays.origin, sky.rays.direction = frame.rays.origin, normalize(direction)
    sky["Surface:Hit"], sky["Surface:Distance"], sky["Ray:Weight"] = False, INFINITY, frame["Ray:Weight"]
    with masked(mask):
        hand_down(thread, frame, sky, Mode(), frame["Ray:Kind"], Bool(False))
        shade_miss(thread, sky, Mode())
    return sky["Surface:Illumination"]


@routine
def find_transparent(thread: Thread, answers: Array[Bool], bindings: Int) -> None:
    """Runs each binding's opacity kernel, which reads nothing that differs from hit to hit."""
    for binding in count(0, bindings):
        reset_surface(thread.world, thread.root)
        run_bound(thread, thread.root, OPACITY_SLOT, binding)
        answers[binding] = is_nonzero(thread.root.lane(0)["Surface:Transparency"])
