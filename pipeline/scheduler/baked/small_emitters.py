"""The light of small emitters, which is sampled at each hit, since the grid would blur their shadows.

Large ones are left to the irradiance probes: their shadows are soft, and their samples would be noisy.
"""

import math

from pipeline.scheduler.baked.lobes import glossy_lobe
from pipeline.scheduler.debug_events import Event, LightSource, report
from pipeline.scheduler.direct_lighting import place_shadow_origin
from pipeline.scheduler.emitters import Emitters, emitter_density, sample_emitters, sample_tree
from pipeline.scheduler.incident_light import Strategy, is_facing, trace_shadow_ray
from pipeline.scheduler.light_tree import LightNode
from pipeline.scheduler.listed_lights import each_light_sample
from pipeline.scheduler.sampler import Dimension, stratified_pair
from pipeline.scheduler.spawning import is_transmitted
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode
from vsl.builtins.common import mix
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Array,
    Bool,
    Int,
    Pointer,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingPair,
    VaryingVec,
    Vec,
    active,
    dot,
    is_nonzero,
    masked,
    routine,
    select,
    when,
)

_SAMPLE = [f"Light:{field}" for field in ("Direction", "Distance", "Illumination", "Density")]


class SmallEmitters(Record):
    """The tree's leaves are numbered as those of all the emitters. `is_small` is by primitive."""

    tree: Array[LightNode]
    is_small: Array[Int]
    irradiance: Pointer


def _is_small(thread: Thread, primitive: Int) -> Bool:
    return SmallEmitters(thread.world.small_emitters).is_small[primitive] != 0


@routine
def sample_small_emitters(
    thread: Thread, frame: Frame, mask: VaryingBool, normal: VaryingVec, place: VaryingPair
) -> VaryingInt:
    return sample_tree(thread, frame, mask, SmallEmitters(thread.world.small_emitters).tree, normal, place)


@routine
def sample_large_emitters(
    thread: Thread, frame: Frame, mask: VaryingBool, normal: VaryingVec, place: VaryingPair
) -> VaryingInt:
    number = sample_emitters(thread, frame, mask, normal, place)
    with masked(mask), when(is_nonzero(frame["Light:Illumination"])):
        with masked(_is_small(thread, Emitters(thread.world.emitters).records[number].primitive)):
            frame["Light:Illumination"] = 0
    return number


@routine
def density_for_probes(thread: Thread, frame: Frame, mask: VaryingBool) -> VaryingFloat:
    """In place of `emitter_density`. It leaves a probe's own ray no weight on a small emitter."""
    density = Variable(emitter_density(thread, frame, mask))
    with masked(mask), when(~is_nonzero(frame.bounce.origin - thread.root.bounce.origin)):
        density.value = select(_is_small(thread, frame.rays.primitive), INFINITY, density.value)
    return density.value


@routine
def emitted_irradiance(
    thread: Thread, frame: Frame, mask: VaryingBool, direction: VaryingVec, gloss: VaryingFloat, *, mode: Mode
) -> VaryingVec:
    """At the frame's hit, about a unit direction. `gloss` is the narrow lobe's share.

    The shader that calls it may have a light in hand, which is put back.
    """
    world, total = thread.world, Variable(Vec.filled(0), WIDTH)
    light, sample = frame.light, [frame[name] for name in _SAMPLE]
    frame.light = world.lights[world.light_count + 1]
    with masked(mask):
        place_shadow_origin(thread, frame)
        samples = frame.light_samples
        for turn in each_light_sample(samples):
            report(thread, frame, mode, Event.LIGHT_BEGINS, 0, Strategy.FOUND_BY_RAYS, LightSource.EMITTER)
            place = stratified_pair(thread, frame, active(), Dimension.EMITTERS, samples, turn)
            sample_small_emitters(thread, frame, active(), direction, place)
            to_light = frame["Light:Direction"]
            cosine, is_above = dot(direction, to_light), is_facing(frame) | ~is_transmitted(frame, to_light)
            with when(is_nonzero(frame["Light:Illumination"]) & (cosine > 0) & is_above):
                frame["Light:Density"] *= samples.to_float()
                frame["Light:Illumination"] *= 1 / (math.pi * frame["Light:Density"])
                with when(trace_shadow_ray(thread, frame, mode, world.light_count + 2)):
                    report(thread, frame, mode, Event.LIGHT_ARRIVES, Strategy.FOUND_BY_RAYS)
                    total.value += frame["Light:Illumination"] * mix(cosine, glossy_lobe(cosine), gloss)
            report(thread, frame, mode, Event.LIGHT_ENDS)
        for name, value in zip(_SAMPLE, sample, strict=True):
            frame[name] = value
    frame.light = light
    return total.value
