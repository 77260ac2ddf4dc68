"""Alpha blending: the layers behind a surface that covers only part of a ray.

They are traced in a loop, at the depth of the ray itself, so a stack of them costs no recursion. The ray's
channels are those of the front layer, except for its light and its alpha. After a rough bounce, or once
little is left of the ray, a surface is instead hit or passed at random.
"""

from pipeline.scheduler import compositing
from pipeline.scheduler.path_state import copy_path_state
from pipeline.scheduler.runaway import may_cast
from pipeline.scheduler.sampler import mix
from pipeline.scheduler.spawning import TRACE, continue_ray
from pipeline.scheduler.surface_hits import step_through_hole
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode
from vsl.lanes import (
    WIDTH,
    Bool,
    Float,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingVec,
    Vec,
    active,
    loop,
    masked,
    maximum,
    routine,
    when,
)

_LEAST_BLENDED_WEIGHT = 0.002


def picks_at_random(frame: Frame) -> Bool:
    return frame.is_random | (maximum(*abs(frame["Ray:Weight"])) < _LEAST_BLENDED_WEIGHT)


@routine
def _trace_layers(
    thread: Thread, frame: Frame, mask: VaryingBool, farthest: VaryingFloat, *, mode: Mode
) -> tuple[VaryingVec, VaryingFloat]:
    layer, light, alpha = thread.child_of(frame), Variable(Vec.filled(0), WIDTH), Variable(Float(0), WIDTH)
    media_used = thread.media_used
    with masked(mask):
        uncovered = Variable(1 - frame["Surface:Opacity"])
        weight, passed = Variable(Vec.filled(uncovered.value)), Variable(frame["Surface:Distance"])
        continue_ray(thread, frame, layer, frame.medium)
        step_through_hole(thread, frame, layer)
        with loop(WIDTH) as layers:
            layers.leave(~may_cast(thread, frame))
            layer.seed = mix(layer.seed + 1)
            copy_path_state(frame, layer)
            layer.path_length, layer.rays.distance = frame.path_length + passed.value, farthest - passed.value
            layer["Ray:Weight"], layer.is_layer = frame["Ray:Weight"] * weight.value, Bool(True)
            if mode.compositing:
                layer.uncovered = uncovered.value
            TRACE.call(thread.world.trace, thread, layer, active())
            light.value += weight.value * layer["Surface:Illumination"]
            alpha.value += uncovered.value * layer["Surface:Alpha"]
            compositing.add_layer(thread, frame, mode, weight.value, uncovered.value)
            layers.leave(~is_partly_covered(layer))
            left = 1 - layer["Surface:Opacity"]
            uncovered.value *= left * compositing.clearness(thread, layer) if mode.compositing else left
            weight.value *= layer.transmittance * left
            passed.value += layer["Surface:Distance"]
            step_through_hole(thread, layer, layer)
        layer.is_layer = Bool(False)
    thread.media_used = media_used
    return light.value, alpha.value


def is_partly_covered(frame: Frame) -> Bool:
    return frame.hits_surface & (frame["Surface:Opacity"] < 1)


def weigh_front_layer(frame: Frame, hit: Bool) -> Vec:
    """Leaves the hit its own share of the ray's weight, or each layer would add weight. Gives the whole."""
    frame.hits_surface, whole = hit, frame["Ray:Weight"]
    with when(is_partly_covered(frame)):
        frame["Ray:Weight"] = whole * frame["Surface:Opacity"]
    return whole


def blend_layers(thread: Thread, frame: Frame, mode: Mode, farthest: Float, weight: Vec) -> None:
    """After the hit is shaded. A layer gives its own share alone; the front one adds all the others."""
    with when(is_partly_covered(frame)):
        frame["Ray:Weight"] = weight
        frame["Surface:Illumination"] *= frame["Surface:Opacity"]
        frame["Surface:Alpha"] *= frame["Surface:Opacity"]
        compositing.cover_partly(thread, frame, mode)
        with when(~frame.is_layer):
            light, alpha = _trace_layers(thread, frame, active(), farthest, mode=mode)
            frame["Surface:Illumination"] += light
            frame["Surface:Alpha"] += alpha
