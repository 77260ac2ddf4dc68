"""Unshaded ray queries and background look-ups, for built-ins."""

from pipeline.scheduler.channel_copies import fill_rows
from pipeline.scheduler.debug_events import Event, report
from pipeline.scheduler.geometry_calls import closest
from pipeline.scheduler.kernel_dispatch import run_bound, run_stage
from pipeline.scheduler.spawning import inherit_ray_state
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import CONSTANTS, CONSTANTS_SLOT, INITIALIZATION_SLOT, Mode
from vsl.channels import CHANNELS
from vsl.lanes import (
    INFINITY,
    Array,
    Bool,
    Float,
    Int,
    Record,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingVec,
    Vec,
    count,
    masked,
    normalize,
    routine,
    select,
)
from vsl.types import Stage


@routine
def probe(
    thread: Thread,
    frame: Frame,
    mask: VaryingBool,
    start: VaryingVec,
    direction: VaryingVec,
    most: VaryingFloat,
) -> VaryingFloat:
    """The distance to the nearest hit, or infinity. The direction has unit length."""
    rays = thread.child_of(frame).rays
    rays.origin, rays.direction, rays.distance = start, direction, most
    with masked(mask):
        hit = closest(thread.world, rays)
    return select(hit, rays.distance, INFINITY)


def shade_miss(thread: Thread, frame: Frame, mode: Mode) -> None:
    world = thread.world
    frame["Surface:Illumination"], frame["Surface:Alpha"] = 0, 0
    fill_rows(world.miss_resets, frame)
    report(thread, frame, mode, Event.MISS)
    run_stage(thread, frame, mode, Stage.BACKGROUND, world.background_binding)


@routine
def evaluate_background(
    thread: Thread, frame: Frame, mask: VaryingBool, direction: VaryingVec, kind: VaryingInt
) -> VaryingVec:
    """What the scene's `background` shader gives in a direction."""
    sky = thread.child_of(frame)
    sky.rays.origin, sky.rays.direction = frame.rays.origin, normalize(direction)
    sky["Surface:Hit"], sky["Surface:Distance"], sky["Ray:Weight"] = False, INFINITY, frame["Ray:Weight"]
    sky.bounce.density = Float(0)
    with masked(mask):
        inherit_ray_state(thread, frame, sky, Mode(), kind, Bool(False))
        shade_miss(thread, sky, Mode())
    return sky["Surface:Illumination"]


# The bits of `Constants.lookups`. These say what a binding may read if no shader sets a user's Ray channel.
BAKED_LOOKUPS = {
    "irradiance": 1,
    "reflection_probe": 2,
    "surface_cache": 4,
    "screen_color": 8,
    "screen_visibility": 16,
    "prefiltered_radiance": 32,
}
GRID_LOOKUPS = frozenset({"irradiance", "prefiltered_radiance"})
SETS_RAY_CHANNEL = 64
# Shifted so far, they say what it may read otherwise.
WITH_RAY_CHANNELS = 8
# The frame holds no hit, so this channel is free to carry them.
LOOKUP_FLAGS = "Surface:ObjectId"


class Constants(Record):
    """The channels of CONSTANTS, for one binding. NaN stands for a value that differs from hit to hit."""

    opacity: Float
    emission: Vec
    local: Vec
    reflection: Vec
    transparency: Vec
    refraction: Float
    absorption: Vec
    scattering: Vec
    lookups: Int


@routine
def find_constants(thread: Thread, found: Array[Constants], bindings: Int) -> None:
    """Initializes each binding too, since its constants may depend on its variables."""
    for binding in count(0, bindings):
        run_bound(thread, thread.root, INITIALIZATION_SLOT, binding)
        for name in sorted(CONSTANTS):
            thread.root[name] = CHANNELS[name].initial
        thread.root[LOOKUP_FLAGS] = 0
        run_bound(thread, thread.root, CONSTANTS_SLOT, binding)
        found[binding].lookups = thread.root.lane(0)[LOOKUP_FLAGS]
        for name in sorted(CONSTANTS):
            setattr(found[binding], CHANNELS[name].field.lower(), thread.root.lane(0)[name])
