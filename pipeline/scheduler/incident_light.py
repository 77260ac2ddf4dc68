"""Next-event estimation for one light sample: the BSDF, the shadow ray and its transmittance, the MIS weight.

The sample stands in the Light channels. Light:Illumination is irradiance over pi, as a `surface illumination`
shader expects, and Light:Density is 0 for a light with no size.
"""

import math
from enum import IntEnum

from pipeline.geometry import Bvh
from pipeline.geometry.multi_hit import HitLists
from pipeline.scheduler.blocked_light import add_unblocked, is_measuring
from pipeline.scheduler.bsdf import evaluate_bsdf
from pipeline.scheduler.caustics import leave_to_photons, refracts
from pipeline.scheduler.debug_events import Event, count_rays, report, report_blocked
from pipeline.scheduler.geometry_calls import HINT_SIZE, occluded
from pipeline.scheduler.kernel_dispatch import has_trait, kernel_numbers, run_stage
from pipeline.scheduler.light_paths import note_bsdf_light, noting_highlight
from pipeline.scheduler.shadow_forks import Part, begin_surface, each_way, join, may_fork
from pipeline.scheduler.spawning import aim_shadow_ray, inherit_ray_state, is_transmitted, offset_origin
from pipeline.scheduler.surface_hits import crossings
from pipeline.scheduler.thread_state import Counter, Frame, Thread
from pipeline.scheduler.world import SLOTS, Mode, Need, Trait
from vsl.channels import RayKind
from vsl.lanes import (
    WIDTH,
    Bool,
    Float,
    Int,
    IntLike,
    Variable,
    VaryingBool,
    active,
    dot,
    is_nonzero,
    masked,
    minimum,
    region,
    routine,
    select,
    unmasked,
    when,
)
from vsl.types import Stage


class Strategy(IntEnum):
    """How a sample was made, and so what its MIS weight is set against."""

    # A point on one of [[lights]]; the BSDF's direction is tried against the same light.
    LISTED = 0
    # The BSDF's direction, where it meets one of [[lights]].
    BSDF = 1
    # A point on the sky or an emitter, which the scattered ray may find too.
    FOUND_BY_RAYS = 2


@routine
def filter_light(thread: Thread, frame: Frame, mask: VaryingBool, across: VaryingBool, *, mode: Mode) -> None:
    """Carries the light through each surface and medium on the shadow ray, which is set up in the child."""
    shadow, media_used = thread.child_of(frame), thread.media_used
    shadow.light, shadow.path_step, thread.carries_distant_light = frame.light, Int(-1), frame.light.distant
    for channel in ("Light:Direction", "Light:Distance", "Light:Illumination", "Ray:Weight"):
        shadow[channel] = frame[channel]
    if mode.sampling:
        shadow.scatters = frame.scatters
        # A scattered ray finds the sky only through all of the fog, and MIS needs the two to agree.
        is_sky = frame.light.pointer.equals(thread.world.lights.address(thread.world.light_count))
        thread.carries_distant_light &= ~(is_sky & frame.scatters)
    start, length = shadow.rays.origin, shadow.rays.distance

    def way_left() -> Float:
        return length - dot(shadow.rays.origin - start, shadow.rays.direction)

    with masked(mask):
        with each_way(thread, shadow, mode) as is_first:
            inherit_ray_state(thread, frame, shadow, mode, RayKind.SHADOW, across)
            with when(is_first):
                report(thread, shadow, mode, Event.RAY_BEGINS)
            is_refracted = Variable(Bool(False), WIDTH)
            with crossings(thread, shadow, mode, way_left) as (hit, walk):
                if mode.media:
                    shadow["Light:Illumination"] *= shadow.transmittance
                with when(hit):
                    filter_at_surface(thread, frame, shadow, mode, is_refracted)
                walk.leave(~is_nonzero(shadow["Light:Illumination"]))
                with when(thread.world.wants(Need.FOOTPRINT)):
                    shadow.path_length += shadow["Surface:Distance"]
        report(thread, shadow, mode, Event.RAY_ENDS)
        frame["Light:Illumination"] = shadow["Light:Illumination"]
    thread.media_used, thread.carries_distant_light = media_used, Bool(False)


def filter_at_surface(
    thread: Thread, frame: Frame, shadow: Frame, mode: Mode, is_refracted: Variable[Bool]
) -> None:
    """`shadow.scatters` says whether the hit that the light is for has a BSDF."""
    before = shadow["Light:Illumination"]
    if mode.opacity:
        begin_surface(thread)
    run_stage(thread, shadow, mode, Stage.SURFACE_FILTERING)
    if mode.caustics:
        leave_to_photons(thread, frame, shadow, is_refracted)
    if mode.sampling:
        # A scattered ray will reach rough glass, which samples the lights for itself.
        with when(shadow.scatters & refracts(shadow) & (shadow["Surface:Roughness"] > 0)):
            with when(has_trait(thread.world, shadow.binding, Trait.SCATTERS)):
                shadow["Light:Illumination"] = 0
    if mode.opacity:
        opacity = minimum(shadow["Surface:Opacity"], 1.0)
        covered = Part(shadow["Light:Illumination"] * opacity, shadow.medium_beyond)
        stays_outside = shadow.point.entering & ~shadow.has_more_layers
        uncovered = Part(before * (1 - opacity), select(stays_outside, shadow.medium, shadow.medium_beyond))
        shadow["Light:Illumination"], shadow.medium_beyond = join(thread, covered, uncovered)


def _starts_in_volume(thread: Thread, frame: Frame, across: Bool) -> Bool:
    inside = Variable(Bool(False), WIDTH)
    with when(thread.world.wants(Need.VOLUMES)):
        inside.value = thread.media[select(across, frame.medium_beyond, frame.medium)].has_volume
    return inside.value


def is_facing(frame: Frame) -> Bool:
    return dot(frame.point.normal, frame["Light:Direction"]) > 0


def trace_shadow_ray(thread: Thread, frame: Frame, mode: Mode, hint: IntLike) -> Bool:
    """Gives the lanes where any light arrives. `hint` numbers the light's entry in the shadow cache."""
    world, rays, across = thread.world, thread.child_of(frame).rays, Variable(Bool(False), WIDTH)
    with unmasked():
        rays.origin = frame.shadow_origin
    with (
        when(world.wants(Need.TRANSLUCENCY)),
        when(~is_facing(frame) & is_transmitted(frame, frame["Light:Direction"])),
    ):
        across.value = Bool(True)
        rays.origin = offset_origin(frame, Bool(True))
    with unmasked():
        aim_shadow_ray(thread, frame, rays)
        if mode.sampling:
            # Far from the origin, rounding moves an emitter's surface by more than the ray stops short.
            rays.distance -= 4 * frame.point.ray_offset
    count_rays(thread, Counter.SHADOW)
    # Each way through a ray's forks must meet the very same points, and only the first could use a list.
    lists, is_listed = HitLists.empty(), ~Bvh(world.bvh).list_hits.is_null() & ~may_fork(thread, mode)
    with lists.kept_for(rays, is_listed):
        blocked, filtered = occluded(world, rays, thread.hints.offset(hint, HINT_SIZE))
    report_blocked(thread, frame, mode, blocked)
    arrives = Variable(~blocked)
    if mode.media:
        filtered |= ~blocked & _starts_in_volume(thread, frame, across.value)
    with when(filtered), lists.kept_for(rays, is_listed):
        filter_light(thread, frame, active(), across.value, mode=mode)
        arrives.value = is_nonzero(frame["Light:Illumination"])
    return arrives.value


def weigh_by_bsdf(thread: Thread, frame: Frame, mode: Mode, strategy: Int) -> None:
    """Finds Scatter:Value and Light:Weight, by the power heuristic."""
    evaluate_bsdf(thread, frame, mode, frame["Light:Direction"])
    density = frame["Light:Density"]
    is_alone = Variable(density == 0)
    with when(frame.scatter.is_last):
        is_unsampled = kernel_numbers(thread.world, frame.binding, SLOTS[Stage.SCATTER_SAMPLING]) == 0
        is_alone.value |= is_unsampled | (strategy == Strategy.FOUND_BY_RAYS)
    ratio = select(is_alone.value, 0.0, frame["Scatter:Density"] / density)
    # The light has been divided by its own density, whichever strategy picked the direction.
    frame["Light:Weight"] = 1 / select(strategy == Strategy.BSDF, ratio + 1 / ratio, 1 + ratio * ratio)


def _runs_shader(frame: Frame, strategy: Int) -> Bool:
    """Whether `surface illumination` takes this light. A mirror's ray shows the sky and emitters itself."""
    is_listed = strategy == Strategy.LISTED
    sees_itself = (strategy == Strategy.FOUND_BY_RAYS) & is_nonzero(frame["Surface:Reflection"])
    wanted = select(frame.scatters, is_listed & frame.has_own_illumination, ~sees_itself)
    return wanted & (is_facing(frame) | frame["Surface:Translucent"])


def run_illumination(thread: Thread, frame: Frame, mode: Mode) -> None:
    with noting_highlight(thread, frame, mode):
        run_stage(thread, frame, mode, Stage.SURFACE_ILLUMINATION)


def add_light(thread: Thread, frame: Frame, mode: Mode, strategy: Int) -> None:
    """Adds what the surface makes of the light that has arrived."""
    light = frame["Light:Illumination"]
    with when(frame.scatters):
        frame["Surface:Illumination"] += light * frame["Scatter:Value"] * (math.pi * frame["Light:Weight"])
        note_bsdf_light(thread, frame, mode)
    runs_shader = _runs_shader(frame, strategy) & ~is_measuring(frame, mode)
    with when(~frame.scatters & ~runs_shader):
        cosine = abs(dot(frame.point.normal, frame["Light:Direction"]))
        frame["Surface:Illumination"] += light * frame["Surface:Color"] * cosine
    with when(runs_shader):
        run_illumination(thread, frame, mode)


@routine
def receive_light(
    thread: Thread, frame: Frame, mask: VaryingBool, strategy: Int, hint: Int, *, mode: Mode
) -> None:
    with masked(mask), region() as receiving:
        is_wanted = Variable(is_facing(frame) | frame["Surface:Translucent"])
        frame["Light:Weight"] = 1
        with when(frame.scatters):
            weigh_by_bsdf(thread, frame, mode, strategy)
            is_wanted.value = is_nonzero(frame["Scatter:Value"]) | _runs_shader(frame, strategy)
        receiving.leave(~is_wanted.value)
        offered = frame["Light:Illumination"]
        arrives = trace_shadow_ray(thread, frame, mode, hint)
        if mode.compositing:
            with when(frame.measures_shadow):
                add_unblocked(thread, frame, mode, offered, arrives)
        receiving.leave(~arrives)
        report(thread, frame, mode, Event.LIGHT_ARRIVES, strategy)
        add_light(thread, frame, mode, strategy)
