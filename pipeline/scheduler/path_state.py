"""What a ray must know of the path before it, so that no light is counted twice.

A rough bounce samples the lights, by shadow rays that go straight through smooth glass. So its scattered ray,
and the refractions that follow from it, weigh the sky and emitters by MIS, and pass area lights by.
"""

from pipeline.geometry import Bvh
from pipeline.scheduler.bsdf import COUNTED
from pipeline.scheduler.direct_lighting import takes_light
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode, Need
from vsl.channels import RayKind
from vsl.lanes import WIDTH, Bool, BoolLike, Int, Variable, is_nonzero, select, unmasked, when


def is_gathering_ray(thread: Thread, frame: Frame, mode: Mode, across: Bool) -> Bool:
    """Whether a ray from `trace()` stands for a diffuse bounce, whose listed lights have been sampled."""
    return takes_light(thread, frame, mode) & (~across | frame["Surface:Translucent"])


def note_rough_bounce(frame: Frame, ray: Frame) -> None:
    """For the ray that the frame has picked from its BSDF or its phase function."""
    ray.bounce.density = select(frame.scatter.is_last, COUNTED, frame.scatter.density)
    ray.bounce.light_samples = frame.light_samples
    ray.bounce.origin, ray.bounce.normal = frame.shadow_origin, frame.light_normal
    ray.skips_area_lights = ray.is_random = Bool(True)


def copy_path_state(frame: Frame, child: Frame, goes_on: BoolLike = True) -> None:
    """Except where the ray `goes_on`, the bounce is forgotten. It overwrites the child's idle lanes."""
    with unmasked():
        child.bounce.density = select(goes_on, frame.bounce.density, 0.0)
        child.skips_area_lights, child.is_random = frame.skips_area_lights & goes_on, frame.is_random
    with when(child.bounce.density != 0), unmasked():
        child.bounce.origin, child.bounce.normal = frame.bounce.origin, frame.bounce.normal
        child.bounce.light_samples = frame.bounce.light_samples


def pass_on_path_state(
    thread: Thread, frame: Frame, child: Frame, mode: Mode, kind: Int, across: Bool
) -> None:
    with when(~frame.is_casting_rough):
        goes_on = Variable(Bool(False), WIDTH)
        with when((frame.bounce.density != 0) | frame.skips_area_lights):
            is_clear = Variable(is_nonzero(frame["Surface:Transparency"]))
            with when(frame.scatters & across):
                is_clear.value = Bvh(thread.world.bvh).opaque[frame.binding] == 0
            goes_on.value = (across & is_clear.value) | (
                (kind == RayKind.REFLECTION) & frame.total_reflection
            )
        copy_path_state(frame, child, goes_on.value)
        with when(thread.world.wants(Need.RAY_CHANNELS)), when(kind == RayKind.CUSTOM):
            gathers = is_gathering_ray(thread, frame, mode, across)
            child.skips_area_lights |= gathers
            child.is_random |= gathers
    with when(frame.is_casting_rough):
        note_rough_bounce(frame, child)
