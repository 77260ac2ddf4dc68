"""Spawning a ray from a surface: the one place that offsets origins and passes on ray state."""

from pipeline.geometry.clearance import clearance
from pipeline.geometry.packets import SHORT_OF_LIGHT, Rays, SurfacePoint
from pipeline.geometry.surface_interaction import REACH_IN_OFFSETS
from pipeline.scheduler.channel_copies import copy_rows, reset_next_ray
from pipeline.scheduler.media import set_medium
from pipeline.scheduler.sampler import branch_seed
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode, Need
from vsl.builtins.optics import reflect
from vsl.channels import RayKind
from vsl.lanes import (
    Bool,
    Float,
    Int,
    IntLike,
    Signature,
    Variable,
    VaryingBool,
    Vec,
    active,
    dot,
    is_nonzero,
    length,
    maximum,
    select,
    unmasked,
    when,
)

TRACE = Signature((Thread, Frame, VaryingBool))

# For an origin on some other surface, whose normal is unknown: a few dozen rounding errors.
RELATIVE_NUDGE = 1e-5
# The square of any longer distance overflows.
_FARTHEST_AIMED = 1e19
# Rounding may put the hit of a longer ray well beside its triangle, where the clearance does not hold.
_LONGEST_IN_OFFSETS = 2.0**23


def is_transmitted(frame: Frame, direction: Vec) -> Bool:
    return dot(direction, frame.point.geometric_normal) < 0


def is_within_reach(point: SurfacePoint, gap: Vec) -> Bool:
    """Whether a gap, measured along the point's normal, is too small to part two surfaces."""
    return dot(gap, point.geometric_normal) < REACH_IN_OFFSETS * point.ray_offset


def keep_on_side(frame: Frame, direction: Vec, is_astray: Bool) -> Vec:
    """A bent normal can send a reflection into the true surface, or a refraction out of it."""
    return select(is_astray, reflect(direction, frame.point.geometric_normal), direction)


def offset_origin(frame: Frame, across: Bool) -> Vec:
    point = frame.point
    return point.position + point.geometric_normal * select(across, -point.ray_offset, point.ray_offset)


def spawn_origin(frame: Frame, origin: Vec, direction: Vec) -> Vec:
    """A safe start for a ray from `origin`, which a shader may have moved away from the hit."""
    return shift_origin(frame, offset_origin(frame, is_transmitted(frame, direction)), origin, direction)


def shift_origin(frame: Frame, at_hit: Vec, origin: Vec, direction: Vec) -> Vec:
    """The same, given the safe start `at_hit`."""
    start, moved = Variable(at_hit), origin - frame.point.position
    with when(is_nonzero(moved)):
        nudge: Float = maximum(*abs(origin)) * RELATIVE_NUDGE + frame.point.ray_offset
        start.value += moved + direction * nudge
    return start.value


def set_near(thread: Thread, frame: Frame, child: Frame, kind: Int) -> None:
    """Gives the child's rays their t_min, unless a shader has said where they start."""
    world, point = thread.world, frame.point
    with when(world.wants(Need.CLEARANCE)):
        leaves_hit = Variable(active() & (frame.rays.distance < _LONGEST_IN_OFFSETS * point.ray_offset))
        with when(world.wants(Need.RAY_CHANNELS)):
            is_moved = is_nonzero(frame["Traced Ray:Origin"] - point.position)
            leaves_hit.value &= (kind != RayKind.CUSTOM) & ~is_moved
        cosine = dot(child.rays.direction, point.geometric_normal)
        arguments = frame.rays, leaves_hit.value, select(point.entering, cosine, -cosine)
        distance = clearance.signature.call(world.clearance, world.bvh, *arguments)
        with unmasked():
            child.rays.near = maximum(distance - 2 * point.ray_offset, 0.0)


def samples_emitter(thread: Thread, frame: Frame) -> Bool:
    """Whether the frame's light is the record that stands for emitters."""
    world = thread.world
    return frame.light.pointer.equals(world.lights.address(world.light_count + 1))


def aim_shadow_ray(thread: Thread, frame: Frame, rays: Rays) -> None:
    """From its origin. One that a smooth mesh has lifted must not overshoot, into a ceiling perhaps."""
    world, direction, distance = thread.world, frame["Light:Direction"], frame["Light:Distance"]
    rays.direction, rays.distance = direction, distance * SHORT_OF_LIGHT
    with when(world.wants(Need.SHADOW_LIFT)):
        # Emitters are sampled from the lifted point.
        is_emitter = samples_emitter(thread, frame)
        with when(~is_emitter & is_nonzero(frame.point.shadow_lift) & (distance < _FARTHEST_AIMED)):
            to_light = frame.point.position - rays.origin + direction * distance
            way = length(to_light)
            rays.direction, rays.distance = to_light * (1 / way), way * SHORT_OF_LIGHT


def inherit_ray_state(
    thread: Thread, frame: Frame, child: Frame, mode: Mode, kind: IntLike, across: Bool
) -> None:
    """What a ray inherits, shadow rays too. It does not set the child's origin, direction or weight."""
    world = thread.world
    if mode.media:
        medium = select(across, frame.medium_beyond, frame.medium) & active().as_int()
        with unmasked():
            set_medium(thread, child, medium)
    with when(world.wants(Need.SEEDS)):
        # Only some samples of a pixel filter a shadow; they must stay in step with the rest.
        seed = branch_seed(frame, advance=kind is not RayKind.SHADOW)
        with unmasked():
            child.seed, child.dimension = seed, Int(0)
    with unmasked():
        depth = frame.depth + 1
        child.depth, child["Ray:Depth"], child["Ray:Kind"] = depth, depth, kind
        with when(world.wants(Need.FOOTPRINT)):
            child.path_length = frame.path_length + frame["Surface:Distance"]
        copy_rows(world.inheritance, frame, child)


def continue_ray(thread: Thread, frame: Frame, child: Frame, medium: Int) -> None:
    """Makes the child the same ray as the frame's, at the same depth, but for where it starts and ends."""
    reset_next_ray(thread.world, frame)
    inherit_ray_state(thread, frame, child, Mode(), frame["Ray:Kind"], Bool(False))
    set_medium(thread, child, medium)
    child.rays.direction, child.path_length, child.path_step = (
        frame.rays.direction,
        frame.path_length,
        Int(-1),
    )
    child.depth, child["Ray:Depth"] = frame.depth, frame.depth
    child.reflections, child.refractions = frame.reflections, frame.refractions
