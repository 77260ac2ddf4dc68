"""Lint warnings for lists of materials: dead stores across shaders, and surfaces that create energy."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from pipeline.graph.coloring import PLACES
from pipeline.graph.findings import ListWarning
from pipeline.graph.frame_layout import is_output
from pipeline.graph.recipes import Recipe
from pipeline.graph.shader_order import Step
from vsl import tree
from vsl.analysis import prune, uses
from vsl.analysis.definite_writes import always_replaces
from vsl.analysis.value_sources import ValueSources
from vsl.analysis.walk import walk, with_callees
from vsl.builtins import BUILTINS
from vsl.channels import as_written
from vsl.types import Stage, Type

_COLOR = "Surface:Color"
_RAY_SHARES = {"Surface:Reflection", "Surface:Transparency"}
_BLEND = "a list runs its materials in turn; 'Mix' blends two"


def list_warnings(recipe: Recipe, steps: Sequence[Step]) -> Iterator[ListWarning]:
    """`steps` are the recipe's own, with those of each stage in order."""
    if sum(layer.is_listed for layer in recipe.layers) > 1 and not recipe.sides:
        yield from list(_added_energy(recipe, steps)) or _replaced_writes(recipe, steps)


def _slice(step: Step, channels: set[str]) -> Step:
    return step._replace(shader=prune(step.shader, channels, keep_prints=False, keep_effects=False))


def _is_pattern(step: Step, channel: str) -> bool:
    cut = _slice(step, {channel})
    reads = cut.reads()
    return bool(reads & PLACES or reads - uses(cut.shader).reads or any(map(is_output, reads)))


def _replacer(step: Step, later: Sequence[Step], channel: str) -> Step | None:
    """The shader that overwrites the step's value before anything can have used it."""
    for each in (step, *later):
        used = uses(each.shader)
        # default() and trace() run other shaders, which may read it.
        if any(BUILTINS[name].has_effect for name in used.builtins):
            return None
        is_wired = any(wire == channel for _, wire in each.wires)
        if each is not step and not is_wired and always_replaces(each.shader, channel):
            return each
        if channel in each.reads() and channel in _slice(each, set(used.writes) - {channel}).reads():
            return None
    return None


def _replaced_writes(recipe: Recipe, steps: Sequence[Step]) -> Iterator[ListWarning]:
    """Lists are for replacing a plain value. Losing a pattern to one, or a whole material, is a mistake."""
    for layer in range(len(recipe.layers)):
        writes = [
            (step, channel, _replacer(step, _later(steps, at), channel))
            for at, step in enumerate(steps)
            if step.layer == layer
            for channel in sorted(uses(step.shader).writes)
            if not is_output(channel)
        ]
        lost = [(step, channel, by) for step, channel, by in writes if by]
        for step, channel, by in lost:
            was, becomes = _is_pattern(step, channel), _is_pattern(by, channel)
            if was > becomes or (was == becomes and len(lost) == len(writes)):
                first, second = f"{{{layer}}}", f"{{{by.layer}}}"
                message = f"{second} always replaces the {as_written(channel)} that {first} writes"
                note = (
                    f"a list runs in order, so put {first} after {second}, or leave it out"
                    if was > becomes
                    else _BLEND
                )
                yield ListWarning(recipe, layer, message, note)
                break


def _later(steps: Sequence[Step], at: int) -> list[Step]:
    return [step for step in steps[at + 1 :] if step.shader.stage is steps[at].shader.stage]


def _has_no_diffuse(step: Step) -> bool:
    for routine in with_callees([step.shader]):
        sources = ValueSources(routine)
        is_zero = sources.zero_test(lambda value: False)
        if not all(is_zero(write.value) for write in sources.channel_writes if write.place.name == _COLOR):
            return False
    return _COLOR in uses(step.shader).writes


def _spends_all_light(step: Step) -> bool:
    """On its rays. A share that is just a parameter may be small, but Fresnel's always reaches 1."""
    shares = uses(_slice(step, _RAY_SHARES).shader)
    is_fresnel = not shares.builtins.isdisjoint({"schlick", "fresnel"})
    return (
        bool(shares.writes & _RAY_SHARES) and (is_fresnel or not shares.parameters) and _has_no_diffuse(step)
    )


def _plain_parameter(step: Step, channels: set[str]) -> tuple[int, str] | None:
    """Its layer and name, if the step only copies one parameter to these channels."""
    cut = _slice(step, channels)
    nodes = [node for routine in with_callees([cut.shader]) for node in walk(routine.body)]
    parameters = list(uses(cut.shader).parameters)
    if cut.reads() or any(isinstance(node, tree.Binary | tree.BuiltinCall) for node in nodes):
        return None
    is_plain = len(parameters) == 1 and parameters[0].type in (Type.FLOAT, Type.VEC3)
    return (step.layer or 0, parameters[0].name) if is_plain else None


def _base_color(step: Step) -> tuple[int, str] | None:
    marked = (each.name for each in uses(step.shader).parameters if each.is_base_color)
    return next(((step.layer or 0, name) for name in marked if name not in dict(step.wires)), None)


def _only_color(step: Step) -> tuple[int, str] | None:
    """The one colour among the parameters behind Surface:Color. Maps and the like may multiply it."""
    colors = [each.name for each in uses(_slice(step, {_COLOR}).shader).parameters if each.type is Type.VEC3]
    return (step.layer or 0, colors[0]) if len(colors) == 1 and colors[0] not in dict(step.wires) else None


def _too_much(recipe: Recipe, first: Step, second: Step, what: str) -> ListWarning:
    message = (
        f"{{{second.layer}}} adds {what} to all that {{{first.layer}}} reflects, "
        "so the surface can give back more light than it gets"
    )
    return ListWarning(recipe, second.layer or 0, message, _BLEND)


def _added_energy(recipe: Recipe, steps: Sequence[Step]) -> Iterator[ListWarning]:
    samplers = [step.layer or 0 for step in steps if step.shader.stage is Stage.SCATTER_SAMPLING]
    if len(samplers) > 1:
        message = f"{{{samplers[0]}}} and {{{samplers[1]}}} each scatter all of the surface's light"
        yield ListWarning(recipe, samplers[1], message, _BLEND)
        return
    properties = [step for step in steps if step.shader.stage is Stage.SURFACE_PROPERTIES]
    casting = [step for step in properties if uses(step.shader).writes & {*_RAY_SHARES, "Surface:Local"}]
    coloring = [step for step in properties if always_replaces(step.shader, _COLOR)]
    spending = [step for step in casting if _spends_all_light(step)]
    for first, second in pairwise(spending):
        if (uses(first.shader).writes - uses(second.shader).writes) & _RAY_SHARES:
            yield _too_much(recipe, first, second, "its own rays")
            return
    # A BSDF's own rays do not make room for an earlier material's.
    casting = [step for step in casting if step.layer not in samplers]
    if not casting or not coloring:
        return
    shiny, diffuse = casting[-1], coloring[-1]
    if diffuse is shiny and samplers and samplers[0] < (shiny.layer or 0) and _has_no_diffuse(shiny):
        message = f"{{{shiny.layer}}} always replaces the {_COLOR} that {{{samplers[0]}}} scatters"
        yield ListWarning(recipe, shiny.layer or 0, message, _BLEND)
    if properties.index(diffuse) <= properties.index(shiny) or _has_no_diffuse(diffuse):
        return
    warning = _too_much(recipe, shiny, diffuse, "diffuse light")
    ray_share = _plain_parameter(shiny, _RAY_SHARES)
    color = _plain_parameter(diffuse, {_COLOR}) or _base_color(diffuse)
    if diffuse.layer in samplers:
        color = color or _only_color(diffuse)
    if _spends_all_light(shiny):
        yield warning._replace(note=f"{_BLEND}, and a parameter that is wired to a channel takes a pattern")
    elif ray_share and color and "Surface:Local" not in uses(shiny.shader).writes:
        note = f"keep '{ray_share[1]}' plus '{color[1]}' at 1 or less, or blend the two with 'Mix'"
        yield warning._replace(note=note, shares=(ray_share, color))
