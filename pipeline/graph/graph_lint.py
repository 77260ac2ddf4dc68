"""Static analysis of a whole shader graph, for the mistakes that a render and `check` both warn of."""

from collections.abc import Iterator
from functools import partial

from pipeline.graph.findings import Emitter, Findings, ListWarning
from pipeline.graph.list_warnings import list_warnings
from pipeline.graph.recipes import Recipe
from pipeline.graph.shader_graph import ShaderGraph
from pipeline.graph.shader_order import Step
from pipeline.scheduler.scene_queries import BAKED_LOOKUPS
from vsl import tree
from vsl.analysis import uses
from vsl.analysis.realsoft_habits import unseen_image_colors, wrong_weights
from vsl.analysis.value_sources import ValueSources
from vsl.analysis.walk import with_callees
from vsl.diagnostics import Diagnostic
from vsl.types import Stage

_LIGHT = {"Surface:Illumination", "Surface:Emission", "Volume:Emission", "Image:Illumination"}
# All of these are 0 in a scene where nothing makes light.
_ARRIVING = {*_LIGHT, "Light:Illumination", "Traced Ray:Illumination", "Traced Ray:MediaGlow"}
# The built-ins that return light.
_LOOK_UPS = {"environment", *BAKED_LOOKUPS} - {"screen_visibility"}


def lint(graph: ShaderGraph) -> Findings:
    own: dict[Recipe, list[Step]] = {}
    for (recipe, _), plan in graph.plans.items():
        own.setdefault(recipe, []).extend(step for step in plan.steps if step.layer is not None)
    in_shaders: list[Diagnostic] = []
    in_lists: list[ListWarning] = []
    emitters: list[Emitter] = []
    for recipe, steps in own.items():
        in_shaders += wrong_weights([step.shader for step in steps])
        in_lists += list_warnings(recipe, steps)
        emitters += (Emitter(recipe, step.layer or 0, each) for step in steps for each in _emissions(step))
    if "Image:Color" not in graph.live:
        in_shaders += unseen_image_colors([step.shader for steps in own.values() for step in steps])
    return Findings(tuple(dict.fromkeys(in_shaders)), tuple(in_lists), tuple(dict.fromkeys(emitters)))


def _emissions(step: Step) -> Iterator[frozenset[str]]:
    """For each write that may make light, the parameters that stop it by being 0."""
    used = uses(step.shader)
    if step.shader.stage is Stage.SURFACE_ILLUMINATION or used.writes.isdisjoint(_LIGHT):
        return
    settable = [each for each in used.parameters if each.name not in dict(step.wires)]
    for routine in with_callees([step.shader]):
        sources = ValueSources(routine)
        values = [write.value for write in sources.channel_writes if write.place.name in _LIGHT]
        if not values:
            continue
        is_dark = sources.zero_test(_is_arriving_light)
        tests = {each.name: sources.zero_test(partial(_is_arriving_light, also=each)) for each in settable}
        for value in values:
            if not is_dark(value):
                yield frozenset(name for name, is_zero in tests.items() if is_zero(value))


def _is_arriving_light(value: tree.Expression, also: tree.Parameter | None = None) -> bool:
    if isinstance(value, tree.BuiltinCall):
        return value.name in _LOOK_UPS
    return isinstance(value, tree.Read) and (value.place is also or value.place.name in _ARRIVING)
