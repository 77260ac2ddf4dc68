"""Whitted-style recursion: tracing a packet, and the rules by which its surfaces cast more rays."""

from pipeline.scheduler import albedo, compositing, light_paths, ray_queue
from pipeline.scheduler.area_lights import clip_at_area_lights, show_area_light
from pipeline.scheduler.baked.looked_up_hits import is_looked_up
from pipeline.scheduler.bsdf import sample_bsdf
from pipeline.scheduler.channel_copies import copy_rows, expose_next_ray, fill_rows, reset_next_ray
from pipeline.scheduler.debug_events import (
    AFTER_ALL,
    Event,
    capture,
    capture_first_ray,
    count_rays,
    each_captured_kind,
    follow_path,
    keeps_kinds_apart,
    note_depth,
    report,
)
from pipeline.scheduler.direct_lighting import illuminate, prepare_lighting
from pipeline.scheduler.kernel_dispatch import any_surface_has, kernel_numbers, run_stage
from pipeline.scheduler.opacity import blend_layers, picks_at_random, weigh_front_layer
from pipeline.scheduler.path_state import pass_on_path_state
from pipeline.scheduler.random_walk import intersect_through_media
from pipeline.scheduler.ray_limits import begin_casting, is_too_deep, is_too_faint, play_roulette
from pipeline.scheduler.runaway import may_cast
from pipeline.scheduler.sampler import Dimension, drawing_from
from pipeline.scheduler.scene_queries import shade_miss
from pipeline.scheduler.sky_light import sky_mis_weight
from pipeline.scheduler.spawning import (
    inherit_ray_state,
    is_transmitted,
    offset_origin,
    set_near,
    shift_origin,
)
from pipeline.scheduler.surface_hits import intersect_surface
from pipeline.scheduler.thread_state import Counter, Frame, Thread
from pipeline.scheduler.world import SLOTS, Mode, Need
from vsl.builtins.optics import reflect, refract_at, transmitted_cosine_squared
from vsl.channels import RayKind, Stop
from vsl.lanes import (
    INFINITY,
    NAN,
    Bool,
    Float,
    Int,
    Signature,
    Variable,
    VaryingBool,
    Vec,
    active,
    dot,
    is_finite,
    is_nonzero,
    loop,
    masked,
    maximum,
    normalize,
    region,
    routine,
    select,
    unmasked,
    when,
)
from vsl.types import Stage

CAST = Signature((Thread, Frame, VaryingBool, VaryingBool), VaryingBool)


def _find_end(thread: Thread, frame: Frame, mode: Mode) -> tuple[Bool, Bool, Bool]:
    """The rays that end on a surface, those that end on an area light, and those that leave the scene."""
    clipped = clip_at_area_lights(thread, frame) if mode.sampling else Bool(False)
    is_stochastic = picks_at_random(frame) if mode.opacity else Bool(False)
    if not mode.scattering_media:
        hit = intersect_surface(thread, frame, active(), is_stochastic, mode=mode)
        return hit, ~hit & clipped, ~hit & ~clipped
    is_lost, has_turned = intersect_through_media(thread, frame, active(), is_stochastic, mode=mode)
    goes_on, clipped = ~frame["Surface:Hit"] & ~is_lost, clipped & ~has_turned
    return frame["Surface:Hit"], goes_on & clipped, goes_on & ~clipped


def shade_hit(thread: Thread, frame: Frame, mode: Mode) -> None:
    compositing.begin_hit(thread, frame, mode)
    begin_casting(thread, frame)
    prepare_lighting(thread, frame, mode)
    if mode.sampling:
        with when(frame.scatters):
            pick_scattered_ray(thread, frame, mode)
    illuminate(thread, frame, mode)
    if mode.sampling:
        follow_scattered_ray(thread, frame, mode)
    with when(thread.world.wants(Need.SECONDARY_RAYS)):
        reflect_and_refract(thread, frame, mode)
    run_stage(thread, frame, mode, Stage.SURFACE_FINISHING)


def _leave_unlit(thread: Thread, frame: Frame, mode: Mode) -> None:
    frame["Surface:Illumination"] = 0
    if mode.compositing:
        albedo.begin_albedo(thread, frame, mode)
        light_paths.begin_parts(thread, frame, mode)
        frame["Surface:Shadow"] = 0


def cast_photons(thread: Thread, frame: Frame, mode: Mode) -> None:
    """The same for a photon, which takes no light, and ends at a diffuse bounce."""
    if mode.sampling:
        with when(frame.scatters):
            pick_scattered_ray(thread, frame, mode)
            with when(frame.scatter.kind != RayKind.SCATTER):
                frame.photon.is_random = Bool(True)
                follow_scattered_ray(thread, frame, mode)
    reflect_and_refract(thread, frame, mode)
    run_stage(thread, frame, mode, Stage.SURFACE_FINISHING)


def _shade_sky(thread: Thread, frame: Frame, mode: Mode) -> None:
    shade_miss(thread, frame, mode)
    if mode.sampling:
        with when((frame.bounce.density != 0) | mode.events):
            frame.found_weight = sky_mis_weight(thread, frame, frame.bounce.density)
            report(thread, frame, mode, Event.SKY_WEIGHED)
            frame["Surface:Illumination"] *= frame.found_weight
    compositing.leave_out_sky(thread, frame, mode)
    # A ray that goes nowhere meets nothing; showing the sky for it would hide the fault.
    with when(~is_finite(dot(frame.rays.origin, frame.rays.direction))):
        with when(is_nonzero(frame["Ray:Weight"])):
            frame["Surface:Illumination"] = NAN


@routine
def trace(thread: Thread, frame: Frame, mask: VaryingBool, *, mode: Mode) -> None:
    """Works out the Surface channels for the rays that are set up in the frame."""
    media_used, farthest = thread.media_used, frame.rays.distance
    if mode.capture:
        frame.has_cast = Bool(False)
    with masked(mask):
        report(thread, frame, mode, Event.RAY_BEGINS)
        note_depth(thread, frame, mode)
        compositing.begin_ray(frame, mode)
        hit, sees_light, misses = _find_end(thread, frame, mode)
        if mode.opacity:
            weight = weigh_front_layer(frame, hit)
        # Hits go first: lighting overwrites idle lanes.
        with when(hit):
            is_lit = ~is_looked_up(thread, frame)
            with when(is_lit):
                shade_hit(thread, frame, mode)
            with when(~is_lit):
                _leave_unlit(thread, frame, mode)
        if mode.sampling:
            with when(sees_light):
                show_area_light(thread, frame, active(), mode=mode)
        with when(misses):
            _shade_sky(thread, frame, mode)
        compositing.end_surface(thread, frame, mode, hit)
        if mode.opacity:
            blend_layers(thread, frame, mode, farthest, weight)
        if mode.media:
            with when(thread.world.wants(Need.VOLUMES)), unmasked():
                ray_queue.put_off_media(thread, frame, mode)
                frame["Surface:Illumination"] = (
                    frame.medium_radiance + frame.transmittance * frame["Surface:Illumination"]
                )
                compositing.add_media(thread, frame, mode)
        capture(thread, frame, mode, AFTER_ALL)
        report(thread, frame, mode, Event.RAY_ENDS)
    # The next layer starts in the media that this one has entered.
    with when(~frame.is_layer if mode.opacity else True):
        thread.media_used = maximum(media_used, thread.media_kept)


def pick_scattered_ray(thread: Thread, frame: Frame, mode: Mode) -> None:
    """It comes before the lights, whose MIS weights depend on whether it will be cast.

    That must not hang on the lobe that is picked, so a limit on either kind of ray leaves all to the lights.
    """
    sample_bsdf(thread, frame, mode)
    light_paths.note_scattered_ray(thread, frame, mode)
    frame.total_reflection = Bool(False)
    with when(kernel_numbers(thread.world, frame.binding, SLOTS[Stage.SCATTER_SAMPLING]) != 0):
        frame.scatter.is_last = is_too_deep(thread, frame, Int(RayKind.REFLECTION))
        with when(thread.world.wants(Need.KIND_LIMITS)), when(~is_nonzero(frame.light_normal)):
            frame.scatter.is_last |= is_too_deep(thread, frame, Int(RayKind.REFRACTION))


def follow_scattered_ray(thread: Thread, frame: Frame, mode: Mode) -> None:
    scatter = frame.scatter
    with when(frame.scatters & is_nonzero(scatter.weight)):
        frame["Traced Ray:Direction"] = scatter.direction
        frame["Traced Ray:Weight"] = scatter.weight * frame["Surface:Local"]
        frame.is_casting_rough = scatter.density != 0
        is_last = ~(is_nonzero(frame["Surface:Reflection"]) | is_nonzero(frame["Surface:Transparency"]))
        with drawing_from(frame, Dimension.SCATTERED_RAY):
            for _ in each_captured_kind(thread, mode, scatter.kind):
                _follow(thread, frame, mode, scatter.kind, is_last)
        frame.is_casting_rough = Bool(False)


def reflect_and_refract(thread: Thread, frame: Frame, mode: Mode) -> None:
    reflects, transmits = is_nonzero(frame["Surface:Reflection"]), is_nonzero(frame["Surface:Transparency"])
    with when(reflects | transmits):
        cosine = -dot(frame.rays.direction, frame.point.normal)
        own_eta = frame["Surface:Eta"]
        eta = select(own_eta != 0, own_eta, frame.eta if mode.media else Float(1))
        total = transmitted_cosine_squared(cosine, eta) < 0
        with unmasked():
            frame.total_reflection = total
        if mode.events:
            with when(total):
                report(thread, frame, mode, Event.TOTAL_REFLECTION)
        has_reflection, has_refraction = reflects | total, transmits & ~total
        # Lanes that pick one ray at random go on together, or the packet would shed some at every hit.
        goes_early = ~has_reflection & (thread.world.wants(Need.RANDOM) & ~keeps_kinds_apart(thread, mode))
        first, second = active() & (has_reflection | goes_early), active() & has_refraction & ~goes_early
        has_first = first.any()
        has_two = Variable(has_first & second.any())
        casting, reflecting = Variable(select(has_first, first, second)), Variable(has_reflection & has_first)
        with loop() as turns:
            is_reflection = reflecting.value
            with masked(casting.value):
                _aim(thread, frame, is_reflection, cosine, eta)
                kind = select(is_reflection, Int(RayKind.REFLECTION), Int(RayKind.REFRACTION))
                _follow(thread, frame, mode, kind, ~(is_reflection & has_refraction))
            turns.leave(~has_two.value)
            casting.value, reflecting.value, has_two.value = second, False, False


def _aim(thread: Thread, frame: Frame, is_reflection: Bool, cosine: Float, eta: Float) -> None:
    """Sets the Traced Ray's direction and weight."""
    direction, weight = Variable(frame.rays.direction), Variable(frame["Surface:Transparency"])
    with when(~is_reflection & (eta != 1)):
        direction.value = refract_at(frame.rays.direction, frame.point.normal, eta, cosine)
    with when(is_reflection):
        direction.value = frame.rays.direction + frame.point.normal * (2 * cosine)
        weight.value = frame["Surface:Reflection"] + select(frame.total_reflection, weight.value, 0.0)
    frame["Traced Ray:Direction"], frame["Traced Ray:Weight"] = direction.value, weight.value
    with when(thread.world.wants(Need.SMOOTH_CORRECTIONS)):
        with when(is_transmitted(frame, direction.value) == is_reflection):
            frame["Traced Ray:Direction"] = reflect(direction.value, frame.point.geometric_normal)


def _follow(thread: Thread, frame: Frame, mode: Mode, kind: Int, is_last: Bool) -> None:
    """`is_last` marks the hits that cast no other ray after this."""
    world = thread.world
    frame["Traced Ray:Kind"] = kind
    with when(world.wants(Need.RAY_CHANNELS)):
        frame["Traced Ray:Origin"], frame["Traced Ray:MaxDistance"] = frame.point.position, INFINITY
        frame["Traced Ray:Stop"] = 0
    reset_next_ray(world, frame)
    expose_next_ray(world, frame)
    with region() as following:
        run_stage(thread, frame, mode, Stage.RAY_SETUP)
        with when(any_surface_has(world, Stage.RAY_SETUP)), when(~is_nonzero(frame["Traced Ray:Weight"])):
            report(thread, frame, mode, Event.NO_WEIGHT)
            following.leave()
        is_cast = cast(thread, frame, active(), is_last, mode=mode)
        with when(world.wants(Need.SUPPLIED_LIGHT)), when(~is_cast):
            frame["Surface:Illumination"] += frame["Traced Ray:Illumination"] * frame["Traced Ray:Weight"]
        following.leave(~is_cast)
        run_stage(thread, frame, mode, Stage.SECONDARY_RAY)
    # Queued rays of other pixels are traced below this frame later, and must not find it set.
    with when(world.wants(Need.RAY_CHANNELS)):
        frame["Traced Ray:HitLighting"] = 0
    light_paths.settle_ray(thread, frame, mode)


@routine
def cast(thread: Thread, frame: Frame, mask: VaryingBool, is_last: VaryingBool, *, mode: Mode) -> VaryingBool:
    """Traces the frame's Traced Ray or, past the depth or the threshold, terminates it. Gives who traced."""
    world, child, kind = thread.world, thread.child_of(frame), frame["Traced Ray:Kind"]
    child.rays.direction = normalize(frame["Traced Ray:Direction"])
    child["Ray:Weight"] = weight = frame["Ray:Weight"] * frame["Traced Ray:Weight"]
    strength = maximum(*abs(weight))
    with masked(mask):
        too_deep = is_too_deep(thread, frame, kind, frame["Traced Ray:Weight"])
        stopped = too_deep | is_too_faint(thread, frame, strength)
        boost = play_roulette(thread, frame, mode, strength)
        is_cast = ~stopped & (boost != 0)
        with when(world.wants(Need.RAY_CHANNELS)):
            frame["Traced Ray:Direction"] = child.rays.direction
        expose_next_ray(world, frame)
        with when(is_cast), when(may_cast(thread, frame)):
            _trace_child(thread, frame, mode, boost, is_last)
        with when(~is_cast):
            _terminate(thread, frame, mode, too_deep, stopped)
        if mode.sampling:
            frame.is_casting_rough = Bool(False)
        reset_next_ray(world, frame)
        capture_first_ray(thread, frame, mode)
    return mask & is_cast


def _trace_child(thread: Thread, frame: Frame, mode: Mode, boost: Float, is_last: Bool) -> None:
    world, child, kind = thread.world, thread.child_of(frame), frame["Traced Ray:Kind"]
    for counter in (Counter.REFLECTION, Counter.REFRACTION, *[Counter.SCATTER] * mode.sampling):
        with masked(kind == counter):
            count_rays(thread, counter)
    across = is_transmitted(frame, child.rays.direction)
    with unmasked():
        child.rays.origin, child.rays.distance = offset_origin(frame, across), Float(INFINITY)
    with when(world.wants(Need.RAY_CHANNELS)):
        with masked(kind == Counter.CUSTOM):
            count_rays(thread, Counter.CUSTOM)
        start = shift_origin(frame, child.rays.origin, frame["Traced Ray:Origin"], child.rays.direction)
        with unmasked():
            child.rays.origin, child.rays.distance = start, frame["Traced Ray:MaxDistance"]
    set_near(thread, frame, child, kind)
    inherit_ray_state(thread, frame, child, mode, kind, across)
    if mode.sampling:
        pass_on_path_state(thread, frame, child, mode, kind, across)
    follow_path(thread, frame, child, mode, kind)
    ray_queue.trace_or_put_off(thread, frame, mode, boost, is_last)
    # Scaling the light, not the weight, is right whatever a shader multiplies it by.
    with when(boost != 1):
        child["Surface:Illumination"] *= boost
        report(thread, frame, mode, Event.SURVIVES, boost.lane(active().first()).as_int())
    compositing.take_ray(thread, frame, mode, boost, across)
    copy_rows(world.returns, child, frame)


def _terminate(thread: Thread, frame: Frame, mode: Mode, too_deep: Bool, stopped: Bool) -> None:
    for counter, lanes in ((Counter.DEPTH_STOPS, too_deep), (Counter.THRESHOLD_STOPS, ~too_deep)):
        with masked(lanes):
            count_rays(thread, counter)
    with when(thread.world.wants(Need.RAY_CHANNELS)):
        reason = select(stopped, Int(Stop.THRESHOLD), Int(Stop.ROULETTE))
        frame["Traced Ray:Stop"] = select(too_deep, Int(Stop.DEPTH), reason)
    fill_rows(thread.world.returns, frame, zero=True)
    report(thread, frame, mode, Event.STOPPED)
    # The survivors make up for a ray that roulette ends, so nothing may stand in for it.
    with when(any_surface_has(thread.world, Stage.RAY_TERMINATION) | mode.capture), when(stopped):
        if mode.sampling:
            with when(frame.is_casting_rough & thread.world.wants(Need.SKY_LIGHT)):
                left = sky_mis_weight(thread, thread.child_of(frame), frame.scatter.density)
                frame.sky_counted = select(frame.scatter.is_last, 1.0, 1 - left)
        run_stage(thread, frame, mode, Stage.RAY_TERMINATION)
        if mode.sampling:
            frame.sky_counted = Float(0)


def cast_custom(thread: Thread, frame: Frame, origin: Vec, direction: Vec, weight: Vec) -> Bool:
    """The `trace` built-in."""
    frame["Traced Ray:Origin"] = origin
    frame["Traced Ray:Direction"] = direction
    frame["Traced Ray:Weight"] = weight
    frame["Traced Ray:MaxDistance"] = INFINITY
    frame["Traced Ray:Kind"] = RayKind.CUSTOM
    frame["Traced Ray:Stop"] = 0
    return CAST.call(thread.world.cast, thread, frame, active(), Bool(False))
