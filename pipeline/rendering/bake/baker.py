"""The order of baking. Each step's shaders see the tables of the steps before it.

The tables stay with the geometry. A step is skipped if its inputs, and those of the steps before it, are the
same as last time, so the picture is the same either way.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pipeline.geometry import Geometry
from pipeline.rendering.bake.bakeable import Bakeable
from pipeline.rendering.bake.batch_tracer import BatchTracer, CancelledError, overflowing_quietly
from pipeline.rendering.bake.dependencies import digest, scene_digest, view_digest
from pipeline.rendering.bake.irradiance_grid import IrradianceGrid
from pipeline.rendering.bake.photon_emission import bake_caustics
from pipeline.rendering.bake.reflection_probes import bake_reflection_probes
from pipeline.rendering.bake.region import View
from pipeline.rendering.bake.scope import Scope, scope_for
from pipeline.rendering.bake.screen_buffer import bake_screen
from pipeline.rendering.bake.surface_cache import bake_surface_cache
from pipeline.rendering.world_record import reach_from
from pipeline.scheduler.debug_events import ignore_event
from pipeline.scheduler.scene_queries import GRID_LOOKUPS


class _Tables(NamedTuple):
    """The Baked record after a step, and the arrays that it points to."""

    record: np.void
    arrays: list[np.ndarray]


class _Step(NamedTuple):
    """The `arguments` come after the tracer. `more` is whatever else the step takes from the picture."""

    function: Callable[..., None]
    arguments: tuple[Any, ...]
    reach: float
    more: Any


_kept: WeakKeyDictionary[Geometry, dict[bytes, _Tables]] = WeakKeyDictionary()


def _bake_diffuse_light(tracer: BatchTracer, scope: Scope) -> None:
    grid = IrradianceGrid(tracer, scope.regions[0], scope.rooms)
    for cached in scope.regions[1:]:
        bake_surface_cache(tracer, cached, grid)
    if tracer.engine.lookups & GRID_LOOKUPS:
        grid.bake()


def _steps(tracer: BatchTracer, scene_key: bytes) -> Iterator[_Step]:
    engine, sizes, view = tracer.engine, tracer.sizes, View(tracer, tracer.scene.camera)
    called, bounds, reach = engine.lookups, engine.geometry.bounds, float(tracer.world.fields["reach"])
    if engine.mode.caustics:
        yield _Step(bake_caustics, (view.region(bounds),), reach, view_digest(engine))
    if called & {*GRID_LOOKUPS, "surface_cache"}:
        scope = scope_for(tracer, view, scene_key)
        own_reach = max(reach_from(region.center, region.radius, bounds) for region in scope.regions)
        yield _Step(
            _bake_diffuse_light, (scope,), own_reach, (sizes.irradiance_probes, sizes.cache_resolution)
        )
    if "reflection_probe" in called:
        positions = tracer.scene.bake.probes or [view.clearing]
        yield _Step(
            bake_reflection_probes, (positions, view.rooms), reach, (sizes.probe_size, tracer.samples)
        )
    if called & {"screen_color", "screen_visibility"}:
        yield _Step(bake_screen, (), reach, view_digest(engine))


@overflowing_quietly()
def bake(engine: Bakeable) -> None:
    """Stops early if the engine is cancelled."""
    tracer, world = BatchTracer(engine), engine.world
    with suppress(CancelledError), tracer.changed(listener=ignore_event.address(), filter_width=1):
        key, before, now = scene_digest(engine), _kept.get(engine.geometry, {}), {}
        for step in _steps(tracer, key):
            # Rounded up, it mostly stays as it is while the camera moves.
            reach = 2.0 ** math.ceil(math.log2(np.clip(step.reach, 1e-30, 1e30)))
            key = digest(key, step.arguments, reach, step.more)
            if key in before:
                tracer.restore(*before[key])
            else:
                with tracer.changed(reach=reach):
                    step.function(tracer, *step.arguments)
            now[key] = _Tables(world.fields["baked"].copy(), list(tracer.arrays))
        _kept[engine.geometry] = now
