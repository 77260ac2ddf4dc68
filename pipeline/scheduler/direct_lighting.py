"""Direct lighting at a hit: emission, ambient light, the listed lights, the sky and emissive geometry."""

import math

from pipeline.scheduler.blocked_light import is_measuring
from pipeline.scheduler.bsdf import power_heuristic
from pipeline.scheduler.caustics import refracts
from pipeline.scheduler.debug_events import Event, LightSource, report
from pipeline.scheduler.emitters import Emitters, emitter_density, sample_emitters
from pipeline.scheduler.geometry_calls import lift_shadows
from pipeline.scheduler.incident_light import Strategy, receive_light
from pipeline.scheduler.kernel_dispatch import has_trait, run_mixed, traits_of
from pipeline.scheduler.light_paths import begin_parts, end_direct_light
from pipeline.scheduler.light_tree import light_chance
from pipeline.scheduler.listed_lights import add_listed_lights, each_light_sample
from pipeline.scheduler.sampler import Dimension, stratified_pair
from pipeline.scheduler.scene_queries import evaluate_background
from pipeline.scheduler.sky_light import sample_sky
from pipeline.scheduler.spawning import is_transmitted, is_within_reach, offset_origin
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import GATHERING_SLOT, Mode, Need, Trait
from vsl.channels import RayKind
from vsl.lanes import (
    INFINITY,
    Bool,
    Float,
    Int,
    Variable,
    VaryingBool,
    active,
    is_nonzero,
    masked,
    routine,
    select,
    unmasked,
    when,
)

# Samples of emitters and of the light tree, each, until a path's first rough bounce. A surface
# with no BSDF takes more, as nothing else there is random and its scenes take few camera samples.
_FIRST_HIT_SAMPLES = 2
_SAMPLES_WITHOUT_BSDF = 4


def takes_light(thread: Thread, frame: Frame, mode: Mode) -> Bool:
    """False where `surface illumination` would make nothing of any light, as on glass and mirrors.

    `has_sky_light` asks the same of a whole scene, before it is rendered.
    """
    color = frame["Surface:Color"] * frame["Surface:Diffuse"] if mode.sampling else frame["Surface:Color"]
    takes = Variable(is_nonzero(color) | is_nonzero(frame["Surface:Specular"]))
    with when(~takes.value):
        takes.value = has_trait(thread.world, frame.binding, Trait.OWN_ILLUMINATION)
    return takes.value


def prepare_lighting(thread: Thread, frame: Frame, mode: Mode) -> None:
    """Notes how the hit takes light. It has no scattered ray yet."""
    world = thread.world
    if mode.sampling:
        traits = traits_of(world, frame.binding, Trait.SCATTERS | Trait.OWN_ILLUMINATION)
        scatters = traits & Trait.SCATTERS != 0
        is_two_sided = frame["Surface:Translucent"] | (scatters & refracts(frame))
        first_samples = select(scatters, _FIRST_HIT_SAMPLES, _SAMPLES_WITHOUT_BSDF)
        with unmasked():
            frame.scatters, frame.has_own_illumination = scatters, traits & Trait.OWN_ILLUMINATION != 0
            frame.light_normal = select(is_two_sided, 0.0, frame.point.normal)
            frame.light_samples = select(frame.is_random, 1, first_samples)
            frame.scatter.density, frame.scatter.is_last = Float(0), Bool(True)


def add_emission(thread: Thread, frame: Frame, mode: Mode) -> None:
    world, emission = thread.world, frame["Surface:Emission"]
    with when(is_nonzero(emission)):
        weight = Variable(Float(1), emission.width)
        if mode.sampling:
            with when(~world.emitters.is_null()), when(frame.bounce.density > 0):
                density = emitter_density.signature.call(world.emitter_density, thread, frame, active())
                weight.value = power_heuristic(
                    frame.bounce.density, density * frame.bounce.light_samples.to_float()
                )
        frame.found_weight = weight.value
        report(thread, frame, mode, Event.EMISSION)
        frame["Surface:Illumination"] += emission * weight.value
        if mode.compositing:
            frame.found_light = emission * weight.value


def _receive_radiance(thread: Thread, frame: Frame, mode: Mode, samples: Int, hint: Int) -> None:
    """Light:Illumination holds the radiance of one of the frame's samples."""
    with when(is_nonzero(frame["Light:Illumination"])):
        frame["Light:Density"] *= samples.to_float()
        frame["Light:Illumination"] *= 1 / (math.pi * frame["Light:Density"])
        receive_light(thread, frame, active(), Strategy.FOUND_BY_RAYS, hint, mode=mode)
    report(thread, frame, mode, Event.LIGHT_ENDS)


def _add_sky(thread: Thread, frame: Frame, mode: Mode) -> None:
    world = thread.world
    frame.light = world.lights[world.light_count]
    # With a BSDF's ray to help, one sample of the sky is enough.
    samples = select(frame.scatters, 1, frame.light_samples)
    for turn in each_light_sample(samples):
        report(thread, frame, mode, Event.LIGHT_BEGINS, 0, Strategy.FOUND_BY_RAYS, LightSource.SKY)
        place = stratified_pair(thread, frame, active(), Dimension.SKY, samples, turn)
        direction, density = sample_sky.signature.call(
            world.sample_sky, world.sky, active(), frame.light_normal, frame.scatter.is_last, place
        )
        frame["Light:Direction"], frame["Light:Distance"] = direction, INFINITY
        frame["Light:Illumination"], frame["Light:Density"] = 0, density
        with when(density > 0):
            frame["Light:Illumination"] = evaluate_background(
                thread, frame, active(), direction, RayKind.SCATTER
            )
        _receive_radiance(thread, frame, mode, samples, world.light_count + 1)


def _report_emitter(thread: Thread, frame: Frame, mode: Mode, number: Int) -> None:
    emitters, lane = Emitters(thread.world.emitters), active().first()
    with when(number >= 0):
        record = emitters.records[number.lane(lane)]
        chance = light_chance(emitters.tree, active(), frame.shadow_origin, frame.light_normal, record.link)
        report(thread, frame, mode, Event.LIGHT_PICKED, chance.lane(lane).as_int(), record.primitive)


def _lies_on_hit(frame: Frame) -> Bool:
    """From just above a surface that glows, a light sample may fall on it. No scattered ray would meet it."""
    sampled = frame.shadow_origin + frame["Light:Direction"] * frame["Light:Distance"]
    return is_within_reach(frame.point, frame.point.position - sampled)


def _add_emitters(thread: Thread, frame: Frame, mode: Mode) -> None:
    world = thread.world
    frame.light = world.lights[world.light_count + 1]
    for turn in each_light_sample(frame.light_samples):
        report(thread, frame, mode, Event.LIGHT_BEGINS, 0, Strategy.FOUND_BY_RAYS, LightSource.EMITTER)
        place = stratified_pair(thread, frame, active(), Dimension.EMITTERS, frame.light_samples, turn)
        number = sample_emitters.signature.call(
            world.sample_emitters, thread, frame, active(), frame.light_normal, place
        )
        with when(is_transmitted(frame, frame["Light:Direction"])), when(_lies_on_hit(frame)):
            frame["Light:Illumination"] = 0
        if mode.events:
            _report_emitter(thread, frame, mode, number)
        _receive_radiance(thread, frame, mode, frame.light_samples, world.light_count + 2)


@routine
def sample_lights(
    thread: Thread, frame: Frame, mask: VaryingBool, found_too: VaryingBool, *, mode: Mode
) -> None:
    """Every kind of light. The sky and emitters, which rays can find, are sampled only where `found_too`."""
    world = thread.world
    with masked(mask):
        add_listed_lights(thread, frame, mode)
        with when(world.wants(Need.SKY_LIGHT)):
            has_table = ~world.sky.densities.pointer.is_null()
            helps = select(
                frame.scatters, has_table | frame.scatter.is_last, world.wants(Need.SKY_LIGHTS_ALL)
            )
            with when(found_too & (helps | is_measuring(frame, mode))):
                _add_sky(thread, frame, mode)
        with when(~world.emitters.is_null()), when(found_too):
            _add_emitters(thread, frame, mode)


def _takes_found_lights(thread: Thread, frame: Frame) -> Bool:
    """A surface with no BSDF that gathers light for itself would count the sky and emitters twice."""
    takes = Variable(frame.scatters)
    with when(~frame.scatters):
        frame["Surface:Gathers"] = False
        with when(thread.world.common[GATHERING_SLOT] != 0):
            run_mixed(thread, frame, active(), frame.binding, GATHERING_SLOT)
        has_use = is_nonzero(frame["Surface:Color"]) | ~is_nonzero(frame["Surface:Reflection"])
        takes.value = has_use & ~frame["Surface:Gathers"]
    return takes.value


def place_shadow_origin(thread: Thread, frame: Frame) -> None:
    with unmasked():
        frame.shadow_origin = offset_origin(frame, Bool(False))
    with when(thread.world.wants(Need.SHADOW_LIFT)):
        lift_shadows(thread.world, frame.rays, frame.point)
        with unmasked():
            frame.shadow_origin += frame.point.shadow_lift


def illuminate(thread: Thread, frame: Frame, mode: Mode) -> None:
    """Call `prepare_lighting` first."""
    world = thread.world
    with when(world.wants(Need.EMISSION)):
        add_emission(thread, frame, mode)
    begin_parts(thread, frame, mode)
    with when(world.wants(Need.AMBIENT)):
        share = frame["Surface:Diffuse"] if mode.sampling else 1
        frame["Surface:Illumination"] += frame["Surface:Color"] * share * world.ambient
    if mode.sampling:
        is_lit = Variable(frame.scatters)
        with when(~frame.scatters):
            is_lit.value = takes_light(thread, frame, mode)
        with when(is_lit.value):
            place_shadow_origin(thread, frame)
            found_too = _takes_found_lights(thread, frame)
            sample_lights(thread, frame, active(), found_too, mode=mode)
    else:
        with when(world.light_count > 0), when(takes_light(thread, frame, mode)):
            place_shadow_origin(thread, frame)
            add_listed_lights(thread, frame, mode)
    end_direct_light(thread, frame, mode)
    with when(world.wants(Need.LOCAL)):
        frame["Surface:Illumination"] *= frame["Surface:Local"]
