"""Bake queries: batches of arbitrary rays sent through the scheduler, with a record of each hit."""

import math
from enum import Enum, auto

from pipeline.scheduler.bsdf import power_heuristic
from pipeline.scheduler.camera import aim_camera_ray, begin_path, find_medium, prepare_root
from pipeline.scheduler.caustics import refracts
from pipeline.scheduler.direct_lighting import illuminate, prepare_lighting
from pipeline.scheduler.emitters import sample_emitters
from pipeline.scheduler.incident_light import trace_shadow_ray
from pipeline.scheduler.kernel_dispatch import run_stage
from pipeline.scheduler.media import set_medium
from pipeline.scheduler.runaway import MOST_RAYS_PER_SAMPLE, is_running
from pipeline.scheduler.sampler import Dimension, stratified_pair
from pipeline.scheduler.scene_queries import shade_miss
from pipeline.scheduler.spawning import TRACE
from pipeline.scheduler.surface_hits import crossings, intersect_surface
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode
from vsl.channels import RayKind
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Array,
    Bool,
    Float,
    Int,
    Record,
    Variable,
    VaryingBool,
    VaryingInt,
    Vec,
    active,
    count,
    each_lane,
    is_finite,
    is_nonzero,
    lane_numbers,
    length_squared,
    masked,
    maximum,
    minimum,
    routine,
    select,
    when,
)
from vsl.types import Stage

# The most hits recorded along one PIERCE ray.
MOST_LAYERS = 64
EMITTER_SAMPLES = 32
# Of the light tree and of small emitters: for a probe's hit, and for a texel of the cache.
_PROBE_SAMPLES, _TEXEL_SAMPLES = 4, 16
# Behind thicker fog, a surface's own light is lost in rounding.
_LEAST_VISIBILITY = 1e-4
# Distances between hits can be squared in single precision.
_FARTHEST_HIT = 1e18


class BakeQuery(Enum):
    """All but the last two give one hit for each ray."""

    SKY = auto()  # the background, whatever is in the way
    CAMERA = auto()  # no hit, but the camera's ray through the pixel that stands in place of a direction
    EMITTERS = auto()  # no hit, but one sample of the emitters, as irradiance over pi, and its direction
    FIND = auto()  # the first hit, unlit
    VIEW = auto()  # all that the shaders make of a camera ray's hit, without the fog before it
    LOOK = auto()  # all that they make of a reflected ray
    GATHER = auto()  # the same for a diffuse bounce, which passes area lights by
    MATTE = auto()  # emission and direct light at the first hit, with no highlight or mirror ray
    PIERCE = auto()  # the same at every surface along the ray
    PHOTON = auto()  # `world.trace` does the writing


_KINDS = {
    BakeQuery.VIEW: RayKind.CAMERA,
    BakeQuery.CAMERA: RayKind.CAMERA,
    BakeQuery.LOOK: RayKind.REFLECTION,
}


class BakeHit(Record):
    """`ray` counts within the batch. The normal is the geometric one, and `color` is the diffuse colour.

    `back_of` is the `object` if it was met from behind or from within, or else 0. `is_random` and `path`
    are a photon's. `reflection` is the largest part of Surface:Reflection.
    """

    ray: Int
    hit: Bool
    object: Int
    back_of: Int
    is_random: Bool
    path: Int
    reflection: Float
    light: Vec
    color: Vec
    position: Vec
    normal: Vec
    direction: Vec


class Batch(Record):
    """Rays `first` onwards of a longer run. Each `group` of the run starts in the medium of its first ray.

    `found` goes on counting when the room for hits runs out.
    """

    origins: Array[Vec]
    directions: Array[Vec]
    first: Int
    length: Int
    group: Int
    hits: Array[BakeHit]
    room: Int
    found: Int
    light: Int
    # The rays' cone, for texture filtering: its width at the start, and its gain for each unit of length.
    width: Float
    spread: Float
    # If not 0, emitters are sampled from the origins too. For MIS, the rays for each unit of solid angle.
    density: Float
    in_flight: VaryingInt


def record_hits(batch: Batch, frame: Frame, mode: Mode, light: Vec) -> None:
    """A hit for each running lane, with only finite numbers in it, whatever the shaders have done.

    Bad light is left out, as on the film. A hit with no normal, or far beyond any shape, counts as a miss.
    """
    color = (
        frame["Surface:Color"] * frame["Surface:Local"] * (frame["Surface:Diffuse"] if mode.sampling else 1)
    )
    light, color = (select(is_finite(each), each, 0.0) for each in (light, color))
    is_placed = length_squared(frame.point.position) < _FARTHEST_HIT**2
    hit = frame["Surface:Hit"] & is_placed & is_finite(frame.point.geometric_normal)
    for lane in each_lane(active()):
        with when(batch.found < batch.room):
            ray, bake_hit = frame.lane(lane), batch.hits[batch.found]
            bake_hit.ray, bake_hit.hit = batch.lane(lane).in_flight, hit.lane(lane)
            bake_hit.light, bake_hit.direction = light.lane(lane), ray.rays.direction
            bake_hit.is_random, bake_hit.path = ray.photon.is_random, ray.photon.path
            with when(hit.lane(lane)):
                bake_hit.position, bake_hit.normal = ray.point.position, ray.point.geometric_normal
                bake_hit.color, bake_hit.object = color.lane(lane), ray.point.object_id
                bake_hit.reflection = maximum(*ray["Surface:Reflection"])
                bake_hit.back_of = select(ray.point.entering, 0, ray.point.object_id)
        batch.found += 1


@routine
def _shade_as_matte(thread: Thread, frame: Frame, mask: VaryingBool, *, mode: Mode) -> None:
    with masked(mask):
        frame["Surface:Specular"] = 0
        prepare_lighting(thread, frame, mode)
        frame.scatters = Bool(False)
        frame.light_samples = select(frame.bounce.density > 0, _PROBE_SAMPLES, _TEXEL_SAMPLES)
        illuminate(thread, frame, mode)
        run_stage(thread, frame, mode, Stage.SURFACE_FINISHING)


def _pass_on_diffusely(frame: Frame, mode: Mode) -> None:
    """Makes a mirror or a metal matte, or it would swallow bounced light. A window shows its far side's."""
    reflection, transparency = frame["Surface:Reflection"], frame["Surface:Transparency"]
    color = frame["Surface:Color"] * frame["Surface:Local"]
    if mode.sampling:
        color *= select(refracts(frame), frame["Surface:Diffuse"], 1.0)
        frame["Surface:Diffuse"] = 1
    is_window = maximum(*transparency) > maximum(*(color + reflection))
    frame["Surface:Color"], frame["Surface:Local"] = select(is_window, transparency, color + reflection), 1
    frame.point.geometric_normal *= select(is_window, -1.0, 1.0)


def _pierce(thread: Thread, batch: Batch, mode: Mode) -> None:
    root, layers = thread.root, Variable(Int(0))
    with crossings(thread, root, mode, lambda: Float(INFINITY)) as (hit, steps):
        steps.leave(~hit)
        _shade_as_matte(thread, root, active(), mode=mode)
        record_hits(batch, root, mode, root["Surface:Illumination"])
        layers.value += 1
        steps.leave(layers.value == MOST_LAYERS)


def _clear_fog(frame: Frame) -> None:
    frame["Surface:Illumination"] = (
        frame["Surface:Illumination"] - frame.medium_radiance
    ) / frame.transmittance
    frame["Surface:Hit"] &= minimum(*frame.transmittance) > _LEAST_VISIBILITY


def _aim_camera(thread: Thread) -> None:
    root = thread.root
    thread.pixel, root.rays.origin = (
        Vec(root.rays.direction.x, root.rays.direction.y),
        thread.world.view.position,
    )
    aim_camera_ray(thread, Mode())
    root.point.position, root.point.geometric_normal = root.rays.origin, root.rays.direction
    root["Surface:Hit"] = True


def _sample_emitters(thread: Thread, batch: Batch, mode: Mode) -> None:
    """Next-event estimation for a point in the open."""
    world, root, origin = thread.world, thread.root, thread.root.rays.origin
    root.light, root.shadow_origin = world.lights[world.light_count + 1], origin
    root["Surface:Hit"], root["Surface:Distance"], root["Surface:Illumination"] = False, 0, 0
    root.scatters, root.point.ray_offset = Bool(False), maximum(*abs(origin)) * 1e-6
    place = stratified_pair(thread, root, active(), Dimension.EMITTERS, Int(1), Int(0))
    sample_emitters.signature.call(world.sample_emitters, thread, root, active(), Vec.filled(0), place)
    with when(is_nonzero(root["Light:Illumination"])):
        root.point.normal = root.rays.direction = root["Light:Direction"]
        density = root["Light:Density"] * EMITTER_SAMPLES
        with when(trace_shadow_ray(thread, root, mode, world.light_count + 2)):
            weight = power_heuristic(density, batch.density) / (math.pi * density)
            root["Surface:Illumination"] = root["Light:Illumination"] * weight


def _run(thread: Thread, batch: Batch, mode: Mode, bake_query: BakeQuery) -> None:
    root = thread.root
    if bake_query is BakeQuery.PIERCE:
        _pierce(thread, batch, mode)
        return
    if bake_query is BakeQuery.SKY:
        root["Surface:Hit"], root["Surface:Distance"] = False, INFINITY
        shade_miss(thread, root, mode)
    elif bake_query is BakeQuery.CAMERA:
        _aim_camera(thread)
    elif bake_query is BakeQuery.EMITTERS:
        _sample_emitters(thread, batch, mode)
    elif bake_query is BakeQuery.FIND:
        intersect_surface(thread, root, active(), Bool(True), mode=mode)
    elif bake_query is BakeQuery.MATTE:
        hit = intersect_surface(thread, root, active(), Bool(True), mode=mode)
        with when(hit):
            _shade_as_matte(thread, root, active(), mode=mode)
            _pass_on_diffusely(root, mode)
        with when(~hit):
            shade_miss(thread, root, mode)
    else:
        TRACE.call(thread.world.trace, thread, root, active())
    if bake_query is BakeQuery.VIEW and mode.media:
        _clear_fog(root)
    if bake_query is not BakeQuery.PHOTON:
        record_hits(batch, root, mode, root["Surface:Illumination"])


@routine
def run_batch(thread: Thread, batch: Batch, *, mode: Mode, bake_query: BakeQuery) -> None:
    root, medium, media_used = thread.root, Variable(Int(0)), Variable(Int(1))
    thread.rays_left, thread.bake_query = Int(MOST_RAYS_PER_SAMPLE), batch.pointer
    prepare_root(thread, mode)
    thread.cone_width, thread.cone_spread = batch.width, batch.spread
    root["Ray:Kind"] = _KINDS.get(bake_query, RayKind.CUSTOM)
    root.skips_area_lights, root.path_step = Bool(bake_query is BakeQuery.GATHER), Int(-1)
    for start in count(0, batch.length, WIDTH):
        rays = start + lane_numbers(WIDTH)
        thread.rays_left, batch.in_flight = Int(MOST_RAYS_PER_SAMPLE), rays
        thread.sample = (batch.first + rays) % batch.group
        # All probes sample the same points of the emitters, so that neighbours are off by the same amount.
        begin_path(
            thread, root, Int(0) if bake_query is BakeQuery.EMITTERS else (batch.first + rays) // batch.group
        )
        with when(is_running(thread)):
            if mode.media and bake_query is not BakeQuery.SKY:
                with when((start == 0) | ((batch.first + start) % batch.group == 0)):
                    thread.media_used = Int(1)
                    medium.value = find_medium(thread, batch.origins[start], mode)
                    media_used.value = thread.media_used
                thread.media_used = media_used.value
                set_medium(thread, root, medium.value)
            root["Ray:Weight"], root.rays.distance, root.path_length = 1, Float(INFINITY), Float(0)
            with masked(rays < batch.length):
                root.rays.origin, root.rays.direction = batch.origins[rays], batch.directions[rays]
                root.bounce.density = batch.density
                root.bounce.origin, root.bounce.normal = root.rays.origin, Vec.filled(0)
                root.bounce.light_samples = Int(EMITTER_SAMPLES)
                _run(thread, batch, mode, bake_query)
