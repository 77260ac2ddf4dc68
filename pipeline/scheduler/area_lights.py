"""Intersecting rays with area lights, and the radiance that they show.

They are not objects: they take no id and cast no shadow. A ray that meets the front of one ends there.
A rough bounce has sampled them already, so its rays pass them by: see `path_state`.
"""

from pipeline.geometry.packets import SHORT_OF_LIGHT
from pipeline.scheduler.channel_copies import fill_rows
from pipeline.scheduler.debug_events import Event, report
from pipeline.scheduler.light_shapes import Patch
from pipeline.scheduler.light_tree import LightNode, lights_along
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Variable,
    VaryingBool,
    active,
    each_distinct,
    masked,
    routine,
    when,
)


@routine
def _clip_at_nearest(thread: Thread, frame: Frame, mask: VaryingBool) -> VaryingBool:
    world, rays, found = thread.world, frame.rays, Variable(Bool(False), WIDTH)
    with masked(mask):
        for index in lights_along(
            Array[LightNode](LightNode, world.area_light_tree), rays.origin, rays.direction
        ):
            light = world.lights[index]
            patch = Patch(rays.origin, light.position, light.u, light.v, is_triangle=False)
            distance = patch.distance(rays.direction)
            with when(
                patch.faces_origin & patch.holds(rays.direction) & (distance * SHORT_OF_LIGHT < rays.distance)
            ):
                rays.distance = distance * SHORT_OF_LIGHT
                frame.area_light, frame.area_light_distance, found.value = index, distance, Bool(True)
    return found.value


def clip_at_area_lights(thread: Thread, frame: Frame) -> Bool:
    """Shortens the rays that would meet an area light, and gives which those are."""
    found = Variable(Bool(False), WIDTH)
    with when(~thread.world.area_light_tree.is_null()), when(~frame.skips_area_lights):
        found.value = _clip_at_nearest(thread, frame, active())
    return found.value


@routine
def show_area_light(thread: Thread, frame: Frame, mask: VaryingBool, *, mode: Mode) -> None:
    """In place of the background, for clipped rays that met nothing nearer."""
    with masked(mask):
        fill_rows(thread.world.miss_resets, frame)
        frame["Surface:Hit"], frame["Surface:Alpha"] = True, 1
        frame["Surface:Distance"] = frame.area_light_distance
        frame.point.position = frame.rays.origin + frame.rays.direction * frame.area_light_distance
        for index in each_distinct(frame.area_light):
            light = thread.world.lights[index]
            frame["Surface:Illumination"] = light.color
            frame.point.normal = frame.point.geometric_normal = light.axis
            report(thread, frame, mode, Event.AREA_LIGHT, index)
