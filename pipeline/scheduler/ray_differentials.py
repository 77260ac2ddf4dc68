"""Ray differentials from a ray cone: the ellipse that one sample covers on a surface."""

from pipeline.geometry.packets import EVERY_DETAIL, LOCAL_POSITION, TANGENTS, VERTEX_EXTRAS
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import World
from vsl.lanes import (
    Float,
    VaryingBool,
    VaryingInt,
    Vec,
    cross,
    dot,
    length_squared,
    masked,
    maximum,
    routine,
    select,
    sqrt,
    when,
)

# Beside the flags of a hit's details: that its derivatives are read.
DIFFERENTIALS = EVERY_DETAIL + 1
# Bounds the ellipse's length where the ray skims the surface.
_LEAST_COSINE = 1e-4
# Below this, the ray is taken to be head-on, and any axes will do.
_LEAST_SINE_SQUARED = 1e-6


def footprint(thread: Thread, frame: Frame) -> Float:
    """The width of the ray cone at the frame's hit."""
    return thread.cone_width + thread.cone_spread * (frame.path_length + frame["Surface:Distance"])


@routine
def compute_differentials(world: World, frame: Frame, mask: VaryingBool, wanted: VaryingInt) -> None:
    """The x axis is the short one, square to the ray; the y axis is the long one."""
    point, direction = frame.point, frame.rays.direction
    normal, width = point.geometric_normal, frame["Surface:Footprint"] * world.filter_width
    sideways = cross(direction, normal)
    any_way = select(abs(normal.x) < 0.9, Vec(0, normal.z, -normal.y), Vec(-normal.z, 0, normal.x))
    sideways = select(length_squared(sideways) > _LEAST_SINE_SQUARED, sideways, any_way)
    short = sideways * (width / sqrt(length_squared(sideways)))
    long = cross(normal, short) * (1 / maximum(abs(dot(direction, normal)), _LEAST_COSINE))
    with masked(mask):
        frame["Surface:dPdx"], frame["Surface:dPdy"] = short, long
        with when(wanted & TANGENTS != 0):
            # Divided by the area, these are the rates at which u and v change along the surface.
            to_u, to_v = cross(point.bitangent, normal), cross(normal, point.tangent)
            area = dot(point.tangent, to_u)
            per_area = select(area != 0, 1 / area, 0.0)
            for axis, step in (("x", short), ("y", long)):
                frame[f"Surface:dUVd{axis}"] = Vec(dot(step, to_u), dot(step, to_v)) * per_area
        with when(wanted & VERTEX_EXTRAS != 0):
            for axis, step in (("x", short), ("y", long)):
                frame[f"Surface:dUV2d{axis}"] = Vec(
                    dot(step, point.to_second_u), dot(step, point.to_second_v)
                )
        with when(wanted & LOCAL_POSITION != 0):
            to_local = point.local_x, point.local_y, point.local_z
            for axis, step in (("x", short), ("y", long)):
                frame[f"Surface:dLocald{axis}"] = Vec(*(dot(step, row) for row in to_local))
