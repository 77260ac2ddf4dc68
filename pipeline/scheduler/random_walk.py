"""Volumetric path tracing: a random walk through scattering media, with light sampling at each event.

A ray that follows a rough bounce walks in its own frame, and so comes to its surface by a crooked way. Any
other keeps its surface free of noise: it is only attenuated, and a second ray along the same line is made to
scatter at least once.
"""

from pipeline.geometry import Bvh
from pipeline.scheduler.bsdf import phase_function, sample_phase_function
from pipeline.scheduler.debug_events import Event, report
from pipeline.scheduler.direct_lighting import sample_lights
from pipeline.scheduler.light_paths import clamp_indirect
from pipeline.scheduler.path_state import note_rough_bounce
from pipeline.scheduler.runaway import may_cast
from pipeline.scheduler.sampler import Dimension, mix, stratified_pair, white_noise
from pipeline.scheduler.spawning import TRACE, continue_ray
from pipeline.scheduler.surface_hits import intersect_surface
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode, Need
from vsl.builtins.elementary import exp, log
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Bool,
    Float,
    Int,
    Variable,
    VaryingBool,
    Vec,
    active,
    dot,
    is_nonzero,
    loop,
    masked,
    maximum,
    minimum,
    routine,
    select,
    when,
)

_ROULETTE_WEIGHT = 0.25


def _pick_flight(thread: Thread, frame: Frame, is_first: Bool) -> None:
    """`flight.forced` is, for each component, the chance of the scattering that must happen."""
    flight = frame.flight
    place = stratified_pair(thread, frame, active(), Dimension.FLIGHT, Int(1), Int(0))
    chances = select(is_first & is_nonzero(flight.forced), flight.forced, 1.0)
    with when(is_first):
        pick = place.y * sum(chances, Float(0))
        is_red, is_blue = pick < chances.x, (pick >= chances.x + chances.y) & (chances.z > 0)
        flight.hero = Vec(*(select(each, 1.0, 0.0) for each in (is_red, ~is_red & ~is_blue, is_blue)))
        flight.odds = Vec.filled(1 / 3)
    flight.depth_left = -log(1 - place.x * dot(chances, flight.hero))


def _light_event(thread: Thread, frame: Frame, mode: Mode) -> None:
    """Picks the next direction, and leaves the direct light in Surface:Illumination."""
    point, scatter = frame.point, frame.scatter
    point.position = frame.shadow_origin = frame["Volume:Position"]
    point.normal = point.geometric_normal = point.shadow_lift = frame.light_normal = Vec.filled(0)
    point.ray_offset, frame.medium_beyond, frame.light_samples = Float(0), frame.medium, Int(1)
    frame.scatters, frame.has_own_illumination, scatter.is_last = Bool(True), Bool(False), Bool(False)
    frame["Surface:Illumination"], frame["Volume:Anisotropy"] = 0, frame.flight.anisotropy
    frame["Surface:Translucent"], frame["Surface:Diffuse"] = False, 1
    place = stratified_pair(thread, frame, active(), Dimension.BSDF, Int(1), Int(0))
    scatter.direction = sample_phase_function(frame, place)
    scatter.density = phase_function(frame, scatter.direction)
    report(thread, frame, mode, Event.VOLUME_SCATTERS)
    # Under a surface that blocks shadow rays, the walk's own ray finds whatever glows inside.
    is_sealed = (frame.medium != 0) & (Bvh(thread.world.bvh).opaque[thread.media[frame.medium].binding] != 0)
    with when(~is_sealed | thread.world.wants(Need.LIGHTS_IN_SOLIDS)):
        sample_lights(thread, frame, active(), ~is_sealed, mode=mode)
    note_rough_bounce(frame, frame)
    frame.bounce.density = select(is_sealed, 0.0, frame.bounce.density)


def _walk(thread: Thread, frame: Frame, mode: Mode) -> tuple[Bool, Bool]:
    flight, events = frame.flight, Variable(Int(0))
    radiance, weight = Variable(Vec.filled(0), WIDTH), Variable(Vec.filled(1), WIDTH)
    is_lost, has_turned = Variable(Bool(False), WIDTH), Variable(Bool(False), WIDTH)
    path_weight, flight.is_sampled = frame["Ray:Weight"], Bool(True)
    with loop(WIDTH) as walk:
        _pick_flight(thread, frame, events.value == 0)
        intersect_surface(thread, frame, active(), Bool(True), mode=mode)
        # The ray that forced this one has counted all up to the first event.
        is_counted = is_nonzero(flight.forced) & (events.value == 0)
        radiance.value += select(is_counted, 0.0, weight.value * frame.medium_radiance)
        weight.value *= frame.transmittance
        # Without the last stretch, the densest component would gain at each walk.
        frame["Ray:Weight"] = path_weight * weight.value
        is_lost.value = is_counted | flight.has_scattered
        walk.leave(~flight.has_scattered)
        _light_event(thread, frame, mode)
        radiance.value += weight.value * frame["Surface:Illumination"]
        flight.has_scattered, has_turned.value = Bool(False), Bool(True)
        events.value += 1
        chance = maximum(*abs(frame["Ray:Weight"])) * (1 / _ROULETTE_WEIGHT)
        is_over = white_noise(thread, frame.seed, Dimension.FLIGHT) >= chance
        walk.leave(is_over | (events.value >= thread.world.volume_depth) | ~may_cast(thread, frame))
        weight.value *= select(chance < 1, 1 / chance, 1.0)
        frame["Ray:Weight"], frame.seed = path_weight * weight.value, mix(frame.seed + 1)
        frame.rays.origin, frame.rays.direction = frame.point.position, frame.scatter.direction
        frame.rays.distance = Float(INFINITY)
    flight.is_sampled, flight.forced = Bool(False), Vec.filled(0)
    frame.medium_radiance, frame.transmittance = radiance.value, select(is_lost.value, 0.0, weight.value)
    with when(is_lost.value):
        frame["Surface:Hit"], frame["Surface:Illumination"] = False, 0
    return is_lost.value, has_turned.value


def _split(thread: Thread, frame: Frame, mode: Mode, is_stochastic: Bool) -> None:
    child, medium, farthest = thread.child_of(frame), frame.medium, frame.rays.distance
    frame.flight.scattering_depth, veils_to_skip = Vec.filled(0), frame.veils_to_skip
    intersect_surface(thread, frame, active(), is_stochastic, mode=mode)
    with when(is_nonzero(frame.flight.scattering_depth)):
        chances = frame.flight.scattering_depth.map(lambda depth: 1 - exp(-depth))
        share = sum(chances, Float(0)) * (1 / 3)
        with when(share > 0):
            continue_ray(thread, frame, child, medium)
            child.rays.origin, child.rays.distance = (
                frame.rays.origin,
                minimum(farthest, frame["Surface:Distance"]),
            )
            # Thin fog keeps its few paths if roulette leaves out the share. But then the two rays weigh
            # more than their parent, which past the default depth would make the tree explode.
            is_deep = frame.depth >= thread.world.soft_depth
            child["Ray:Weight"] = frame["Ray:Weight"] * select(is_deep, share, 1.0)
            child.flight.forced = chances
            child.veils_to_skip = veils_to_skip
            child.is_random = child.skips_area_lights = Bool(True)
            TRACE.call(thread.world.trace, thread, child, active())
            if mode.compositing:
                direct = child.parts.volume + child.parts.emission
                clamp_indirect(thread, child, mode, frame["Ray:Weight"] * share, direct)
            frame.medium_radiance += child["Surface:Illumination"] * share
            frame["Ray:Weight"] *= frame.transmittance


@routine
def intersect_through_media(
    thread: Thread, frame: Frame, mask: VaryingBool, is_stochastic: VaryingBool, *, mode: Mode
) -> tuple[VaryingBool, VaryingBool]:
    """As `intersect_surface`. It gives the rays that ended in a medium, and those that turned in one."""
    is_lost, has_turned = Variable(Bool(False), WIDTH), Variable(Bool(False), WIDTH)
    with masked(mask):
        walks = frame.is_random
        with when(walks):
            is_lost.value, has_turned.value = _walk(thread, frame, mode)
        with when(~walks):
            _split(thread, frame, mode, is_stochastic)
    return is_lost.value, has_turned.value
