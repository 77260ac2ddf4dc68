"""Camera ray generation, and the media that camera rays start in."""

import math
from typing import Annotated

from pipeline.scheduler.channel_copies import fill_rows, reset_surface
from pipeline.scheduler.kernel_dispatch import has_trait, run_bound, run_stage
from pipeline.scheduler.media import cross_boundaries, fill_medium, has_inside, set_medium
from pipeline.scheduler.sampler import mix, random_pair
from pipeline.scheduler.sides import each_mix, each_side
from pipeline.scheduler.surface_hits import crossings
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.visibility import hiding
from pipeline.scheduler.world import SLOTS, Mode, Need, Trait
from pipeline.util.vectors import spread_over_sphere
from vsl.builtins.elementary import cos, sin
from vsl.channels import RayKind
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Array,
    Bool,
    Float,
    Int,
    Variable,
    VaryingBool,
    VaryingInt,
    VaryingVec,
    Vec,
    Wide,
    active,
    copysign,
    count,
    dot,
    floor,
    is_finite,
    is_nonzero,
    length,
    masked,
    maximum,
    normalize,
    routine,
    select,
    sqrt,
    unmasked,
    when,
)
from vsl.types import Stage

# All the test rays agree about a closed object, and about half of them about a plane or a wide sheet.
_APPROACHES, _VOTES_TO_BE_INSIDE = 16, 5
# In pixels: how far apart the rays are that measure a camera shader's ray cone.
_STEP = 0.25


def _test_directions(first: int) -> Vec:
    """Directions spread evenly over the sphere, none along an axis."""
    directions = spread_over_sphere(_APPROACHES, 0.5)[first : first + WIDTH]
    return Vec(*(Float.from_lanes(list(axis)) for axis in directions.T))


def _enter_mix(thread: Thread, frame: Frame) -> None:
    """A camera is in one medium: that of the largest side that has any."""
    largest = Variable(Float(0), WIDTH)
    for mixed in each_mix(thread, frame.binding):
        for side in each_side(frame, mixed):
            own = side.frame
            with when((side.share > largest.value) & has_inside(thread, own)):
                cross_boundaries(thread, own, active())
                largest.value, frame.medium_beyond = side.share, own.medium_beyond


@routine
def _walk(
    thread: Thread, mask: VaryingBool, start: VaryingVec, end: VaryingVec, medium: Int, *, mode: Mode
) -> VaryingInt:
    """The list of media at `end`, for rays that go straight there from a `start` that lies in `medium`."""
    frame = thread.child_of(thread.root)
    frame["Ray:Kind"], frame["Ray:Weight"], frame.path_step = RayKind.SHADOW, 1, Int(-1)
    frame.seed, frame.dimension, frame.rays.origin = Int(0), Int(0), start
    set_medium(thread, frame, medium)

    def aim() -> Float:
        remaining = end - frame.rays.origin
        frame.rays.direction = normalize(remaining)
        # An end that lies on a surface may just have been stepped over.
        return select(dot(remaining, end - start) > 0, length(remaining), 0.0)

    frame.rays.distance = aim()
    with hiding(thread, mode, Trait.HIDDEN_CAMERA), masked(mask):
        with when(is_nonzero(end - start)), crossings(thread, frame, mode, aim) as (hit, _):
            with when(hit), when(frame.point.entering & has_trait(thread.world, frame.binding, Trait.MIXED)):
                _enter_mix(thread, frame)
    return frame.medium


def find_medium(thread: Thread, place: Vec, mode: Mode) -> Int:
    """The list of media around a point: what rays are inside when they reach it from far away."""
    found = Array.on_stack(VaryingInt, _APPROACHES // WIDTH)
    for packet in range(_APPROACHES // WIDTH):
        far_away = place - _test_directions(packet * WIDTH) * thread.world.reach
        found[packet] = _walk(thread, Bool(True), far_away, place, Int(0), mode=mode)
    heads = found.pointer.load(Annotated[Int, Wide(_APPROACHES)])
    chosen, objects = Variable(Int(0)), thread.media[heads].object
    for lane in count(0, _APPROACHES):
        head = heads.lane(lane)
        is_deeper = thread.media[head].length > thread.media[chosen.value].length
        with when(is_deeper & ((objects == thread.media[head].object).count() >= _VOTES_TO_BE_INSIDE)):
            chosen.value = head
    return chosen.value


def prepare_root(thread: Thread, mode: Mode) -> None:
    """What is the same for every camera ray."""
    world, root = thread.world, thread.root
    root.depth, root["Ray:Depth"], root["Ray:Kind"], root["Ray:Weight"] = Int(1), 1, RayKind.CAMERA, 1
    thread.cone_width, thread.cone_spread = Float(0), world.view.pitch
    if mode.media:
        with when(thread.media_used == 0):
            root.point.binding, root.point.object_id = world.medium_binding, Int(0)
            root["Surface:Outside"], thread.media_used = 1, Int(1)
            reset_surface(world, root)
            run_bound(thread, root, SLOTS[Stage.SURFACE_PROPERTIES], world.medium_binding)
            fill_medium(thread, thread.media[0], root.lane(0))
            thread.camera_medium = find_medium(thread, world.view.position, mode)
            thread.media_kept = thread.media_used


def begin_path(thread: Thread, frame: Frame, identity: Int) -> None:
    """`identity` tells one pixel's random numbers from another's."""
    world = thread.world
    with when(world.wants(Need.SEEDS)):
        frame.seed, frame.dimension = mix(identity + mix(world.seed)), Int(0)
        thread.pixel_id = identity
    fill_rows(world.camera_resets, frame)


@routine
def measure_cone(thread: Thread, mask: VaryingBool) -> None:
    """The ray cone of a user's camera shader, by finite differences, with the sample's own random numbers.

    Steps stay inside the pixel, so they do not cross the seams of a camera that shows several views.
    """
    world, root, pixel = thread.world, thread.root, thread.pixel
    frame, step = thread.child_of(root), (pixel - pixel.map(floor)).map(lambda at: copysign(_STEP, 0.5 - at))

    def ray_through(place: Vec) -> tuple[Vec, Vec]:
        thread.pixel, frame.seed, frame.dimension = place, root.seed, root.dimension
        frame.depth, frame["Ray:Depth"], frame["Ray:Kind"], frame["Ray:Weight"] = Int(1), 1, RayKind.CAMERA, 1
        fill_rows(world.camera_resets, frame)
        run_bound(thread, frame, SLOTS[Stage.CAMERA], world.camera_binding)
        return frame.rays.origin, normalize(frame.rays.direction)

    with masked(mask):
        others = [ray_through(pixel + offset) for offset in (Vec(step.x, 0), Vec(0, step.y))]
        width, spread = (
            maximum(*(length(other[part] - own) for other in others)) * (1 / _STEP)
            for part, own in enumerate(ray_through(pixel))
        )
        is_known = (width + spread > 0) & is_finite(width + spread)
        thread.cone_width = select(is_known, width, 0.0)
        thread.cone_spread = select(is_known, spread, world.view.pitch)


@routine
def sample_lens(thread: Thread, mask: VaryingBool) -> None:
    with masked(mask):
        # The pair before the path's first, so that looking at the lens changes no other random number.
        thread.root.dimension = Int(-2)
        place = random_pair(thread, thread.root)
        angle = place.y * math.tau
        thread.lens = Vec(cos(angle), sin(angle)) * sqrt(place.x)


def aim_camera_ray(thread: Thread, mode: Mode) -> None:
    world, root = thread.world, thread.root
    if mode.scattering_media:
        # The last ray's was lowered by what its media took.
        root["Ray:Weight"] = 1
    with when(world.wants(Need.LENS)):
        sample_lens.signature.call(world.sample_lens, thread, active())
    with when(world.wants(Need.CAMERA_CONE)):
        measure_cone.signature.call(world.measure_cone, thread, active())
    run_stage(thread, root, mode, Stage.CAMERA, world.camera_binding)
    with unmasked():
        root.rays.direction, root.rays.distance = normalize(root.rays.direction), Float(INFINITY)
        if mode.media:
            set_medium(thread, root, thread.camera_medium)
    if mode.media:
        with when(world.wants(Need.MOVING_ORIGIN)):
            thread.media_used, start = thread.media_kept, world.view.position
            medium = _walk(thread, active(), start, root.rays.origin, thread.camera_medium, mode=mode)
            set_medium(thread, root, medium)
