"""The light that a hit would get with nothing in the way, which is what a shadow catcher divides by."""

from pipeline.geometry import Bvh
from pipeline.scheduler.geometry_calls import closest
from pipeline.scheduler.kernel_dispatch import traits_of
from pipeline.scheduler.spawning import RELATIVE_NUDGE, aim_shadow_ray, samples_emitter
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Job, LightRecord, Mode, Trait
from vsl.builtins.optics import luminance
from vsl.lanes import Bool, Int, Variable, Vec, dot, loop, maximum, select, when

# A ratio of sums is biased by about one over their number, and the less the more alike their terms are.
CATCHER_SAMPLES, _LISTED_SAMPLES = 8, 4
_MOST_CROSSINGS = 16


def is_measuring(frame: Frame, mode: Mode) -> Bool:
    return frame.measures_shadow if mode.compositing else Bool(False)


def samples_of(light: LightRecord, frame: Frame, mode: Mode) -> Int:
    """How many a light with a size takes."""
    if not mode.compositing:
        return light.samples
    has_size = (light.area > 0) | (light.radius > 0)
    return select(frame.measures_shadow & has_size, maximum(light.samples, _LISTED_SAMPLES), light.samples)


def add_unblocked(thread: Thread, frame: Frame, mode: Mode, light: Vec, arrives: Bool) -> None:
    """A catcher's shadow is in the photograph already, and an emitter's far side is no light at all."""
    world, rays, counts = thread.world, thread.child_of(frame).rays, Variable(Bool(True), arrives.width)
    is_emitter = samples_emitter(thread, frame)
    screens = select(is_emitter, Int(Trait.CATCHES_SHADOWS | Trait.GLOWS), Int(Trait.CATCHES_SHADOWS))
    with when(~arrives & (is_emitter | world.does(Job.SHADOWS_OF_CATCHERS))):
        rays.origin = frame.shadow_origin
        aim_shadow_ray(thread, frame, rays)
        left, crossed = Variable(rays.distance), Variable(Int(0))
        # Other objects are not in the photograph, so the ray goes on through them.
        with loop(arrives.width) as crossing:
            rays.distance = left.value
            crossing.leave(~closest(world, rays))
            traits = traits_of(world, Bvh(world.bvh).primitives[rays.primitive].binding)
            counts.value = (traits & screens == 0) | (traits & Trait.HIDDEN_SHADOW != 0)
            crossed.value += 1
            crossing.leave(~counts.value | (crossed.value >= _MOST_CROSSINGS))
            step = rays.distance + (maximum(*abs(rays.origin)) + rays.distance) * RELATIVE_NUDGE
            rays.origin += rays.direction * step
            left.value -= step
    with when(counts.value):
        frame.unblocked += luminance(light) * abs(dot(frame.point.normal, frame["Light:Direction"]))
