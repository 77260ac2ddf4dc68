"""The order of baking. Each step's shaders see the tables of the steps before it."""

from contextlib import suppress

from pipeline.bake.emission import bake_caustics
from pipeline.bake.errands import ignore_event
from pipeline.bake.field import Field
from pipeline.bake.reflection_probes import bake_reflection_probes
from pipeline.bake.region import survey
from pipeline.bake.screen import bake_screen
from pipeline.bake.sender import CancelledError, Sender, overflowing_quietly
from pipeline.bake.shelter import sheltered_bounds
from pipeline.bake.surface_cache import bake_surface_cache
from pipeline.engine.core import Engine


@overflowing_quietly()
def bake(engine: Engine) -> None:
    """Stops early if the engine is cancelled."""
    sender, called = Sender(engine), engine.program.builtins
    with suppress(CancelledError), sender.changed(listener=ignore_event.address()):
        region = survey(sender, engine.geometry.bounds)
        if engine.mode.caustics:
            bake_caustics(sender, region)
        if called & {"irradiance", "surface_cache"}:
            field = Field(sender, survey(sender, sheltered_bounds(sender)))
            if "surface_cache" in called:
                bake_surface_cache(sender, region, field)
            if "irradiance" in called:
                field.bake()
        if "reflection_probe" in called:
            bake_reflection_probes(sender, region)
        if called & {"screen_color", "screen_visibility"}:
            bake_screen(sender)
