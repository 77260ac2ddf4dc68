"""Camera rays, and the media that they start in."""

import math

import numpy as np

from pipeline.scheduler.media import enter_list, fill_medium, has_volume_shader
from pipeline.scheduler.rows import fill_rows
from pipeline.scheduler.sampling import mix, random_pair
from pipeline.scheduler.stages import run_bound, run_stage
from pipeline.scheduler.state import SLOTS, Frame, Mode, Need, Thread
from pipeline.scheduler.surfaces import crossings, reset_surface
from vsl.builtins.elementary import cos, sin
from vsl.channels import Kind
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Float,
    Int,
    Variable,
    Vec,
    count,
    is_nonzero,
    length,
    normalize,
    routine,
    sqrt,
    unmasked,
    when,
)
from vsl.types import Stage

# All the approaches agree about a closed object, and about half of them about a plane or a wide sheet.
_VOTES_TO_BE_INSIDE = 5


def _approaches() -> Vec:
    """Directions spread evenly over the sphere, none along an axis."""
    lanes = np.arange(WIDTH) + 0.5
    height, turn = 1 - 2 * lanes / WIDTH, lanes * math.pi * (3 - math.sqrt(5))
    radius = np.sqrt(1 - height**2)
    return Vec(
        *(Float.from_lanes(list(axis)) for axis in (radius * np.cos(turn), height, radius * np.sin(turn)))
    )


@routine
def find_medium(thread: Thread, place: Vec, *, mode: Mode) -> Int:
    """The list of media around a point: what rays are inside when they reach it from far away."""
    frame = thread.child_of(thread.root)
    frame["Ray:Kind"], frame["Ray:Weight"], frame.path_step = Kind.SHADOW, 1, Int(-1)
    frame.seed, frame.dimension, thread.media_used = Int(0), Int(0), Int(1)
    enter_list(thread, frame, Int(0))
    approaches = _approaches()
    frame.rays.origin, frame.rays.direction = place - approaches * thread.world.reach, approaches
    frame.rays.distance = thread.world.reach

    def aim_again() -> Float:
        remaining = place - frame.rays.origin
        frame.rays.direction = normalize(remaining)
        return length(remaining)

    with crossings(thread, frame, mode, aim_again):
        pass
    chosen, heads = Variable(Int(0)), frame.medium
    objects = thread.media[heads].object
    for lane in count(0, WIDTH):
        head = frame.lane(lane).medium
        is_deeper = thread.media[head].length > thread.media[chosen.value].length
        with when(is_deeper & ((objects == thread.media[head].object).count() >= _VOTES_TO_BE_INSIDE)):
            chosen.value = head
    return chosen.value


def prepare_root(thread: Thread, mode: Mode) -> None:
    """What is the same for every camera ray."""
    world, root = thread.world, thread.root
    root.depth, root["Ray:Depth"], root["Ray:Kind"], root["Ray:Weight"] = Int(1), 1, Kind.CAMERA, 1
    if mode.media:
        with when(thread.media_used == 0):
            root.point.binding, root.point.object_id, root["Surface:Outside"] = (
                world.medium_binding,
                Int(0),
                1,
            )
            reset_surface(world, root)
            run_bound(thread, root, SLOTS[Stage.SURFACE_PROPERTIES], world.medium_binding)
            fill_medium(thread.media[0], root.lane(0), has_volume_shader(thread, root).lane(0))
            _locate_camera(thread, mode, world.view.position)


def _locate_camera(thread: Thread, mode: Mode, place: Vec) -> None:
    thread.camera_medium, thread.camera_medium_origin = find_medium(thread, place, mode=mode), place


def begin_path(thread: Thread, frame: Frame, identity: Int) -> None:
    """`identity` tells one pixel's random numbers from another's."""
    world = thread.world
    with when(world.wants(Need.RANDOM)):
        frame.seed, frame.dimension = mix(identity + mix(world.seed)), Int(0)
    fill_rows(world.camera_resets, frame)


def aim_camera_ray(thread: Thread, mode: Mode, first_lane: Int) -> None:
    world, root = thread.world, thread.root
    with when(world.wants(Need.LENS)):
        place = random_pair(thread, root)
        angle = place.y * math.tau
        thread.lens = Vec(cos(angle), sin(angle)) * sqrt(place.x)
    run_stage(thread, root, mode, Stage.CAMERA, world.camera_binding)
    with unmasked():
        root.rays.direction, root.rays.distance = normalize(root.rays.direction), Float(INFINITY)
        if mode.media:
            origin = root.lane(first_lane).rays.origin
            has_moved = is_nonzero(origin - thread.camera_medium_origin)
            with when(world.wants(Need.MOVING_ORIGIN) & has_moved):
                _locate_camera(thread, mode, origin)
            enter_list(thread, root, thread.camera_medium)
