"""Starting a ray from a surface: the one place that offsets origins and hands state down."""

from pipeline.scheduler.media import enter_list
from pipeline.scheduler.rows import copy_rows
from pipeline.scheduler.sampling import branch_seed
from pipeline.scheduler.state import Frame, Thread
from pipeline.scheduler.world import Mode, Need
from vsl.channels import Kind
from vsl.lanes import (
    Bool,
    Float,
    Int,
    IntLike,
    Variable,
    Vec,
    dot,
    is_nonzero,
    maximum,
    select,
    unmasked,
    when,
)

# For an origin on some other surface, whose normal is unknown: a few dozen rounding errors.
_RELATIVE_NUDGE = 1e-5


def goes_across(frame: Frame, direction: Vec) -> Bool:
    return dot(direction, frame.point.geometric_normal) < 0


def off_surface(frame: Frame, across: Bool) -> Vec:
    point = frame.point
    return point.position + point.geometric_normal * select(across, -point.gap, point.gap)


def starting_point(frame: Frame, origin: Vec, direction: Vec) -> Vec:
    """A safe start for a ray from `origin`, which a shader may have moved away from the hit."""
    start = Variable(off_surface(frame, goes_across(frame, direction)))
    moved = origin - frame.point.position
    with when(is_nonzero(moved)):
        nudge: Float = maximum(*abs(origin)) * _RELATIVE_NUDGE + frame.point.gap
        start.value += moved + direction * nudge
    return start.value


def hand_down(thread: Thread, frame: Frame, child: Frame, mode: Mode, kind: IntLike, across: Bool) -> None:
    """What a ray inherits, shadow rays too. It does not set the child's origin, direction or weight."""
    world = thread.world
    if mode.media:
        enter_list(thread, child, select(across, frame.beyond, frame.medium))
    with when(world.wants(Need.RANDOM)):
        # Only some samples of a pixel filter a shadow; they must stay in step with the rest.
        child.seed, child.dimension = branch_seed(frame, advance=kind is not Kind.SHADOW), Int(0)
    with unmasked():
        depth = frame.depth + 1
        child.depth, child["Ray:Depth"], child["Ray:Kind"] = depth, depth, kind
        with when(world.wants(Need.FOOTPRINT)):
            child.travelled = frame.travelled + frame["Surface:Distance"]
        copy_rows(world.inheritance, frame, child)
