"""Surface interactions: from a ray to its first real hit, with that surface's properties."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from pipeline.scheduler.channel_copies import reset_surface
from pipeline.scheduler.coincident_surfaces import resolve_coincident
from pipeline.scheduler.debug_events import Event, report
from pipeline.scheduler.geometry_calls import closest, describe
from pipeline.scheduler.internal_faces import skip_internal_faces
from pipeline.scheduler.kernel_dispatch import any_surface_has, details_of, run_stage
from pipeline.scheduler.media import cross_boundaries, is_passive_boundary, leave_objects, set_medium
from pipeline.scheduler.ray_differentials import DIFFERENTIALS, compute_differentials, footprint
from pipeline.scheduler.runaway import may_cast
from pipeline.scheduler.sampler import white_noise
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.visibility import hide_surface
from pipeline.scheduler.volumes import cross_volume
from pipeline.scheduler.world import Mode, Need
from vsl.lanes import (
    INFINITY,
    NAN,
    WIDTH,
    Array,
    Bool,
    Float,
    Int,
    Scope,
    Variable,
    VaryingBool,
    VaryingVec,
    Vec,
    active,
    dot,
    is_finite,
    loop,
    masked,
    minimum,
    normalize,
    routine,
    select,
    unmasked,
    when,
)
from vsl.types import Stage

_LEAST_COSINE = 1e-3


def _face_the_ray(frame: Frame) -> None:
    """A smooth or bumped normal can point away from the ray, which would turn the shading inside out."""
    cosine = -dot(frame.rays.direction, frame.point.normal)
    with when(cosine <= 0):
        frame.point.normal = normalize(frame.point.normal + frame.rays.direction * (cosine - _LEAST_COSINE))


def take_properties(
    thread: Thread, frame: Frame, mode: Mode, own_lanes: AbstractContextManager[None] | None = None
) -> None:
    """Runs the shaders of the point that the frame describes, up to its properties."""
    world = thread.world
    with own_lanes or nullcontext():
        reset_surface(world, frame)
    with when(world.wants(Need.FOOTPRINT)):
        frame["Surface:Footprint"] = footprint(thread, frame)
        with when(world.wants(Need.DERIVATIVES)):
            wanted = details_of(world, frame.binding) | select(frame.depth == 1, world.root_details, 0)
            with when(wanted & DIFFERENTIALS != 0):
                differentiate = compute_differentials.signature.call
                differentiate(world.compute_differentials, world, frame, active(), wanted)
    report(thread, frame, mode, Event.HIT)
    run_stage(thread, frame, mode, Stage.SURFACE_GEOMETRY)
    with when(any_surface_has(world, Stage.SURFACE_GEOMETRY)):
        frame.point.normal = normalize(frame.point.normal)
        # No light faces such a normal, so the fault would pass for a shadow.
        with when(~is_finite(sum(frame.point.normal, Float(0)))):
            frame["Surface:Illumination"] = NAN
    with when(world.wants(Need.SMOOTH_CORRECTIONS)):
        _face_the_ray(frame)
    run_stage(thread, frame, mode, Stage.SURFACE_PROPERTIES)


def _closest_or_known(thread: Thread, frame: Frame) -> Bool:
    rays, is_known = frame.rays, frame.is_intersected
    with when(is_known):
        # An area light may have shortened the ray since.
        rays.primitive = select(frame.known_distance < rays.distance, rays.primitive, -1)
        rays.distance, frame.is_intersected = minimum(frame.known_distance, rays.distance), Bool(False)
    with when(~is_known):
        closest(thread.world, rays)
    return active() & (rays.primitive >= 0)


def _intersect_next(
    thread: Thread, frame: Frame, mode: Mode, passed: Float | None, seeks_decals: Bool
) -> Bool:
    """`passed` is the way already gone through false hits, if there can be any."""
    world = thread.world

    def own_lanes() -> AbstractContextManager[None]:
        return unmasked() if passed is None else nullcontext()

    hit = _closest_or_known(thread, frame) if mode.sampling and WIDTH > 1 else closest(world, frame.rays)
    stretch = frame.rays.distance
    with own_lanes():
        frame["Surface:Hit"] = hit
        frame["Surface:Distance"] = select(hit, stretch if passed is None else passed + stretch, INFINITY)
    if mode.media:
        cross_volume(thread, frame, mode, stretch)
    if mode.scattering_media:
        with when(frame.flight.has_scattered):
            frame["Volume:Position"] = frame.rays.origin + frame.rays.direction * frame.flight.distance
            frame["Surface:Hit"] = False
        hit &= ~frame.flight.has_scattered
    if mode.opacity:
        frame.veil_rank, frame.veils_to_skip, frame.has_more_layers = frame.veils_to_skip, Int(0), Bool(False)
    with when(hit):
        describe(world, frame.rays, frame.point, frame.depth)
        if mode.media:
            frame.medium_beyond = frame.medium
            with when(world.wants(Need.TOUCHING)):
                resolve_coincident(thread, frame, active(), seeks_decals)
            leave_objects(thread, frame, active())
        take_properties(thread, frame, mode, own_lanes())
        hide_surface(thread, frame, mode)
    return hit


def step_across(thread: Thread, frame: Frame, mode: Mode) -> None:
    """Restarts the ray just beyond the surface that it has hit."""
    frame.rays.origin = frame.point.position - frame.point.geometric_normal * frame.point.ray_offset
    if mode.media:
        set_medium(thread, frame, frame.medium_beyond)


def step_through_hole(thread: Thread, frame: Frame, ray: Frame) -> None:
    """Restarts `ray` past the frame's hit as if it were not there, or before it if others lie on it."""
    point, direction, comes_back = frame.point, frame.rays.direction, frame.has_more_layers
    back = minimum(point.ray_offset / abs(dot(direction, point.geometric_normal)), frame.rays.distance)
    ray.rays.origin = point.position - select(
        comes_back, direction * back, point.geometric_normal * point.ray_offset
    )
    ray.veils_to_skip = select(comes_back, frame.veil_rank + 1, 0)
    set_medium(thread, ray, select(comes_back | point.entering, frame.medium, frame.medium_beyond))


def _passes_at_random(thread: Thread, frame: Frame, is_stochastic: Bool, crossed: Int) -> Bool:
    opacity, passes = frame["Surface:Opacity"], Variable(Bool(False), WIDTH)
    with when(is_stochastic & (opacity < 1)):
        passes.value, frame["Surface:Opacity"] = white_noise(thread, frame.seed, ~crossed) >= opacity, 1
    with when(opacity != opacity):
        frame["Surface:Illumination"] = NAN
    return passes.value


@routine
def intersect_surface(
    thread: Thread, frame: Frame, mask: VaryingBool, is_stochastic: VaryingBool, *, mode: Mode
) -> VaryingBool:
    """Finds each ray's first true hit within `rays.distance`, and runs the shaders up to its properties.

    Where `is_stochastic`, a surface that is partly opaque is hit or passed at random.
    """
    if not mode.media:
        with masked(mask):
            hit = _intersect_next(thread, frame, mode, None, Bool(False))
        return hit
    farthest, passed, crossed = frame.rays.distance, Variable(Float(0), WIDTH), Variable(Int(0))
    origin: Array[Vec] = Array.on_stack(VaryingVec, 1)
    with masked(mask):
        with when(thread.world.wants(Need.VOLUMES)):
            frame.transmittance, frame.medium_radiance = Vec.filled(1), Vec.filled(0)
        with loop(WIDTH) as search:
            search.leave(~_intersect_next(thread, frame, mode, passed.value, ~is_stochastic & mode.opacity))
            is_hole = frame["Surface:Opacity"] <= 0 if mode.opacity else Bool(False)
            is_false = Variable(is_hole, WIDTH)
            with when(~is_false.value):
                is_false.value = skip_internal_faces(thread, frame)
            with when(~is_false.value):
                is_false.value = cross_boundaries(thread, frame, active()) | is_passive_boundary(
                    thread, frame
                )
            # This comes last, so that every kind of ray agrees on whether it has entered a fog.
            if mode.opacity:
                is_hole |= _passes_at_random(thread, frame, is_stochastic & ~is_false.value, crossed.value)
            search.leave(~(is_false.value | is_hole))
            report(thread, frame, mode, Event.FALSE_HIT, is_hole.lane(active().first()).as_int())
            search.leave(~may_cast(thread, frame))
            with when(crossed.value == 0), unmasked():
                origin[0] = frame.rays.origin
            passed.value, crossed.value = frame["Surface:Distance"], crossed.value + 1
            _step_on(thread, frame, mode, is_hole)
            frame.rays.distance = farthest - passed.value
    with when(crossed.value > 0):
        frame.rays.origin = origin[0]
    return mask & frame["Surface:Hit"]


def _step_on(thread: Thread, frame: Frame, mode: Mode, through_hole: Bool) -> None:
    if mode.opacity:
        with when(through_hole):
            step_through_hole(thread, frame, frame)
    with when(~through_hole):
        step_across(thread, frame, mode)


@contextmanager
def crossings(
    thread: Thread, frame: Frame, mode: Mode, way_left: Callable[[], Float]
) -> Iterator[tuple[Bool, Scope]]:
    """Follows rays straight through every surface. The body runs after each stretch, with who hit."""
    with loop(WIDTH) as walk:
        hit = intersect_surface(thread, frame, active(), Bool(False), mode=mode)
        yield hit, walk
        walk.leave(~hit)
        walk.leave(~may_cast(thread, frame))
        _step_on(thread, frame, mode, frame.has_more_layers if mode.opacity else Bool(False))
        frame.rays.distance = way_left()
