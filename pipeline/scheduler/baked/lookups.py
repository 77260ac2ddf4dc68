"""The baked built-ins, as a shader calls them."""

from collections.abc import Callable

from pipeline.scheduler.baked import irradiance_lookup as grids
from pipeline.scheduler.baked import probe_lookup, screen_lookup
from pipeline.scheduler.baked import surface_cache_lookup as cards
from pipeline.scheduler.baked.lobes import LEAST_ROUGHNESS
from pipeline.scheduler.baked.small_emitters import SmallEmitters, emitted_irradiance
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import World
from vsl.builtins.common import saturate
from vsl.lanes import (
    WIDTH,
    Bool,
    Float,
    Int,
    Pointer,
    Variable,
    Vec,
    active,
    dot,
    length,
    minimum,
    normalize,
    select,
    when,
)

# In cells. A diffuse bounce needs no detail, so it backs out of corners, whose probes may all be outdoors.
_BOUNCE_RETREAT = 0.7
# The same for any ray whose hit has no probe in sight.
_FAR_RETREAT = 1.5


def _once_baked(table: Pointer, read: Callable[[], Vec], until_then: Callable[[], Vec] | None = None) -> Vec:
    light = Variable(Vec.filled(0), WIDTH)
    with when(~table.is_null()):
        light.value = read()
    if until_then is not None:
        with when(table.is_null()):
            light.value = until_then()
    return light.value


def _from_grid(
    grid: grids.Grid, layer: Int, surface: Frame | None, is_here: Bool, position: Vec, direction: Vec
) -> Vec:
    """At the surface being shaded, its own normal says which probes are on the right side."""
    side, cell = normalize(direction), grid.axes[0].cell
    if surface is None:
        return grids.irradiance(grid, layer, position, direction, side, Vec.filled(0))
    side = select(is_here, surface.point.geometric_normal, side)
    # The way that the ray came leads out of corners and crevices.
    way = select(is_here, surface["Surface:Distance"], 0.0)
    near = minimum(select(surface.skips_area_lights, _BOUNCE_RETREAT, grids.LIFT) * cell, way / 2)
    far, back = minimum(_FAR_RETREAT * cell, 0.9 * way), -surface.rays.direction
    return grids.irradiance(grid, layer, position, direction, side, back * near, back * far)


def irradiance(
    thread: Thread,
    surface: Frame | None,
    may_sample: bool,
    position: Vec,
    direction: Vec,
    roughness: Float | None,
) -> Vec:
    """With a roughness, it is a blend of the two lobes."""
    grid, small = grids.Grid(thread.world.baked.irradiance), SmallEmitters(thread.world.small_emitters)

    def read() -> Vec:
        is_here = Bool(False)
        if surface is not None:
            is_here = length(position - surface.point.position) < grids.LIFT * grid.axes[0].cell
        is_sampled = is_here & ~small.pointer.is_null() if may_sample else Bool(False)
        first, light = select(is_sampled, grid.without_emitters, 0), Variable(Vec.filled(0), WIDTH)
        gloss, layers = Float(0), [(first, Float(1))]
        if roughness is not None:
            # The square gives the blend about the width of GGX's own lobe.
            gloss = saturate((1 - roughness) / (1 - LEAST_ROUGHNESS)) ** 2
            layers = [(first, 1 - gloss), (first + grid.glossy, gloss)]
        for layer, share in layers:
            with when(share > 0):
                light.value += _from_grid(grid, layer, surface, is_here, position, direction) * share
        if may_sample:
            with when(is_sampled):
                light.value += emitted_irradiance.signature.call(
                    small.irradiance, thread, surface, active(), normalize(direction), gloss
                )
        return light.value

    return _once_baked(grid.pointer, read)


def reflection_probe(
    world: World, position: Vec, direction: Vec, clear: Float | None, environment: Callable[[], Vec]
) -> Vec:
    probes, parallax = probe_lookup.Probes(world.baked.reflection_probes), clear is not None
    ray = position, direction, Float(0) if clear is None else clear
    grid = grids.Grid(world.baked.irradiance)

    def stand_in() -> Vec:
        """The environment would light a room through its walls, or leave its mirrors black."""
        return _once_baked(
            grid.pointer,
            lambda: grids.in_the_open.signature.call(grid.in_the_open, grid, active(), position, direction),
            environment,
        )

    return _once_baked(
        probes.pointer,
        lambda: probe_lookup.reflection_probe(probes, active(), *ray, parallax=parallax),
        stand_in,
    )


def surface_cache(world: World, position: Vec, normal: Vec) -> Vec:
    cache = cards.Cards(world.baked.surface_cache)
    return _once_baked(cache.pointer, lambda: cards.surface_cache(cache, active(), position, normal))


def screen_color(world: World, position: Vec) -> Vec:
    return _once_baked(world.baked.screen, lambda: screen_lookup.on_screen(world, active(), position)[0])


def screen_visibility(world: World, position: Vec, normal: Vec | None = None) -> Float:
    seen = _once_baked(
        world.baked.screen, lambda: Vec.filled(screen_lookup.on_screen(world, active(), position)[1])
    ).x
    return seen if normal is None else select(dot(normal, world.view.position - position) > 0, seen, 0.0)
