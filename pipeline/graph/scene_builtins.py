"""The built-ins that need the scene."""

from collections.abc import Callable
from typing import Any, Protocol

from pipeline.graph.image_builtins import IMAGE_BUILTINS, environment_color
from pipeline.scheduler import sampler, scene_queries
from pipeline.scheduler.baked import lookups
from pipeline.scheduler.recursion import cast_custom
from pipeline.scheduler.spawning import spawn_origin
from pipeline.scheduler.thread_state import Frame, Thread
from vsl.channels import CHANNELS
from vsl.lanes import Float, Vec, active, normalize
from vsl.types import Stage

_AT_A_SURFACE = CHANNELS["Surface:Position"].readers - {Stage.BACKGROUND}
# Sampling a light runs the other stages, which could sample one in turn without end.
_MAY_SAMPLE = {
    Stage.SURFACE_ILLUMINATION,
    Stage.RAY_SETUP,
    Stage.SECONDARY_RAY,
    Stage.RAY_TERMINATION,
    Stage.SURFACE_FINISHING,
}


class Caller(Protocol):
    thread: Thread
    frame: Frame
    stage: Stage | None

    def run_default(self) -> None: ...


def _environment(caller: Caller, direction: Vec) -> Vec:
    if caller.stage is Stage.BACKGROUND:
        return environment_color(caller.thread.world, direction)
    frame = caller.frame
    light = scene_queries.evaluate_background(caller.thread, frame, active(), direction, frame["Ray:Kind"])
    return light * (1 - frame.sky_counted) if caller.stage is Stage.RAY_TERMINATION else light


def _probe(caller: Caller, origin: Vec, direction: Vec, most: Float) -> Float:
    direction = normalize(direction)
    start = spawn_origin(caller.frame, origin, direction) if caller.stage in _AT_A_SURFACE else origin
    return scene_queries.probe(caller.thread, caller.frame, active(), start, direction, most)


def _irradiance(caller: Caller, position: Vec, direction: Vec, roughness: Float | None = None) -> Vec:
    surface = caller.frame if caller.stage in _AT_A_SURFACE else None
    return lookups.irradiance(
        caller.thread, surface, caller.stage in _MAY_SAMPLE, position, direction, roughness
    )


def _reflection_probe(caller: Caller, position: Vec, direction: Vec, beyond: Float | None = None) -> Vec:
    world = caller.thread.world
    return lookups.reflection_probe(
        world, position, direction, beyond, lambda: _environment(caller, direction)
    )


SCENE_BUILTINS: dict[str, Callable[..., Any]] = {
    **IMAGE_BUILTINS,
    "default": lambda caller: caller.run_default(),
    "environment": _environment,
    "irradiance": _irradiance,
    "prefiltered_radiance": _irradiance,
    "probe": _probe,
    "random": lambda caller: sampler.random(caller.thread, caller.frame),
    "random2": lambda caller: sampler.random_pair(caller.thread, caller.frame),
    "reflection_probe": _reflection_probe,
    "screen_color": lambda caller, position: lookups.screen_color(caller.thread.world, position),
    "screen_visibility": lambda caller, *surface: lookups.screen_visibility(caller.thread.world, *surface),
    "surface_cache": lambda caller, *surface: lookups.surface_cache(caller.thread.world, *surface),
    "trace": lambda caller, *ray: cast_custom(caller.thread, caller.frame, *ray),
}
