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
from pipeline.rendering.bake.occluded_bounds import occluded_bounds
from pipeline.rendering.bake.photon_emission import bake_caustics
from pipeline.rendering.bake.reflection_probes import bake_reflection_probes
from pipeline.rendering.bake.region import Region, View
from pipeline.rendering.bake.screen_buffer import bake_screen
from pipeline.rendering.bake.surface_cache import bake_surface_cache
from pipeline.scheduler.debug_events import ignore_event
from pipeline.scheduler.scene_queries import GRID_LOOKUPS


class _Tables(NamedTuple):
    """The Baked record after a step, and the arrays that it points to."""

    record: np.void
    arrays: list[np.ndarray]


_kept: WeakKeyDictionary[Geometry, dict[bytes, _Tables]] = WeakKeyDictionary()


def _bake_diffuse_light(
    tracer: BatchTracer, occluded: Region, rooms: np.ndarray, cached: Region | None
) -> None:
    grid = IrradianceGrid(tracer, occluded, rooms)
    if cached is not None:
        bake_surface_cache(tracer, cached, grid)
    if tracer.engine.lookups & GRID_LOOKUPS:
        grid.bake()


def _steps(tracer: BatchTracer) -> Iterator[tuple[Callable[..., None], tuple[Any, ...], Any]]:
    """Each one's function, its arguments after the tracer, and whatever else it takes from the picture."""
    engine, sizes, view = tracer.engine, tracer.sizes, View(tracer)
    region, called = view.region(engine.geometry.bounds), engine.lookups
    if engine.mode.caustics:
        yield bake_caustics, (region,), view_digest(engine)
    if called & {*GRID_LOOKUPS, "surface_cache"}:
        occluded = region if tracer.scene.bake.min else view.region(occluded_bounds(tracer))
        arguments = occluded, view.rooms, region if "surface_cache" in called else None
        yield _bake_diffuse_light, arguments, (sizes.irradiance_probes, sizes.cache_resolution)
    if "reflection_probe" in called:
        positions = tracer.scene.bake.probes or [view.clearing]
        yield bake_reflection_probes, (positions, view.rooms), (sizes.probe_size, tracer.samples)
    if called & {"screen_color", "screen_visibility"}:
        yield bake_screen, (), view_digest(engine)


@overflowing_quietly()
def bake(engine: Bakeable) -> None:
    """Stops early if the engine is cancelled."""
    tracer, world = BatchTracer(engine), engine.world
    # These are measured from the camera. Rounded up, they mostly stay as they are while it moves.
    reach = 2.0 ** math.ceil(math.log2(np.clip(world.fields["reach"], 1e-30, 1e30)))
    radius = world.fields["scattering_radius"] if engine.mode.scattering_media else reach
    changes = {"listener": ignore_event.address(), "reach": reach, "scattering_radius": radius}
    with suppress(CancelledError), tracer.changed(**changes, filter_width=1):
        key, before, now = scene_digest(engine), _kept.get(engine.geometry, {}), {}
        for step, arguments, more in _steps(tracer):
            key = digest(key, arguments, more)
            if key in before:
                tracer.restore(*before[key])
            else:
                step(tracer, *arguments)
            now[key] = _Tables(world.fields["baked"].copy(), list(tracer.arrays))
        _kept[engine.geometry] = now
