"""The shader graph: shaders joined by the channels that they read and write."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from materials import DEFAULTS_NAME
from pipeline.graph.frame_layout import SIDE
from pipeline.graph.recipes import Recipe, Role
from pipeline.graph.shader_order import Step, is_ray_filter, ordered_steps
from vsl import tree
from vsl.analysis import prune, uses
from vsl.analysis.definite_writes import always_replaces, writes_only_zero
from vsl.channels import PROPERTIES, with_views
from vsl.types import Stage

# The roots of liveness: channels that the scheduler itself reads.
SCHEDULER_READS = frozenset(
    {
        *(f"Surface:{field}" for field in ("Normal", "Color", "Specular", "Translucent", "Local")),
        *(
            f"Surface:{field}"
            for field in ("Reflection", "Transparency", "Refraction", "Eta", "Illumination")
        ),
        *(f"Surface:{field}" for field in ("Opacity", "Emission", "Diffuse", "Roughness", "RouletteDepth")),
        *(
            f"Traced Ray:{field}"
            for field in ("Origin", "Direction", "Weight", "MaxDistance", "HitLighting", "Illumination")
        ),
        *(f"Scatter:{field}" for field in ("Direction", "Value", "Density", "Specular", "Weight", "Glossy")),
        *(f"Volume:{field}" for field in ("Scattering", "Anisotropy")),
        *(f"Volume:{field}" for field in ("Absorption", "Priority", "Transmittance", "Emission")),
        "Ray:Origin",
        "Ray:Direction",
        "Light:Illumination",
        "Image:Illumination",
    }
)
_COEFFICIENTS = {"Volume:Absorption", "Volume:Scattering"}


class Plan(NamedTuple):
    """What one recipe runs in one stage. `default` is set if a step calls `default()` and there is one."""

    steps: tuple[Step, ...]
    default: Step | None = None

    @property
    def all_steps(self) -> tuple[Step, ...]:
        return (*self.steps, self.default) if self.default else self.steps

    @property
    def is_default(self) -> bool:
        return all(step.layer is None for step in self.steps)

    def pruned(self, live: frozenset[str], keep_prints: bool, keep_effects: bool = True) -> "Plan":
        def cut(step: Step) -> Step:
            return step._replace(shader=prune(step.shader, live, keep_prints, keep_effects))

        return Plan(tuple(map(cut, self.steps)), self.default and cut(self.default))


def _replaces(steps: Iterable[Step], channel: str) -> bool:
    for step in steps:
        if channel not in dict(step.wires).values() and always_replaces(step.shader, channel):
            return True
        if channel in step.reads():
            return False
    return False


class Memo(NamedTuple):
    """What has been worked out from one parse. With it, a new wire costs only the shaders that it changes."""

    plans: dict[tuple[Recipe, Stage], Plan]
    pruned: dict[tuple[tree.Shader, frozenset[str], bool], tree.Shader]
    kernels: dict[Any, Any]


# By the parse's default material, as trees compare by identity.
_memos: WeakKeyDictionary[tree.Material, Memo] = WeakKeyDictionary()


class ShaderGraph:
    """`plans` hold the shaders as written; `live` names the channels that reach the picture or an output."""

    def __init__(
        self,
        library: tree.Library,
        recipes: Sequence[Recipe],
        outputs: Iterable[str],
        keep_prints: bool = False,
    ) -> None:
        self.library = library
        self.memo = _memos.setdefault(library.materials[DEFAULTS_NAME], Memo({}, {}, {}))
        self.plans = {}
        for key in ((recipe, stage) for recipe in recipes for stage in recipe.role.value):
            self.plans[key] = self.memo.plans[key] = self.memo.plans.get(key) or self._plan(*key)
        self._keep_prints = keep_prints
        self.live = self._live_channels(outputs)

    def pruned(self, plan: Plan) -> Plan:
        """What is left of a plan when only live channels count."""
        return Plan(
            tuple(self._cut(step, self.live) for step in plan.steps),
            plan.default and self._cut(plan.default, self.live),
        )

    def always_replaced(self) -> frozenset[str]:
        """The properties that every recipe sets afresh before it reads them."""
        names = {channel.name for channel in PROPERTIES} & self.live
        for (recipe, stage), plan in self.plans.items():
            if recipe.role is Role.MEDIUM:
                continue
            if stage is Stage.SURFACE_GEOMETRY:
                names.difference_update(*(step.reads() for step in plan.all_steps))
            elif stage is Stage.SURFACE_PROPERTIES:
                names = {name for name in names if _replaces(plan.steps, name)}
        return frozenset(names)

    def is_always_zero(self, channel: str) -> bool:
        """Whether a property is 0 at every hit, whatever the parameters."""
        for (recipe, stage), plan in self.plans.items():
            if not all(writes_only_zero(step.shader, channel) for step in plan.all_steps):
                return False
            is_reset = recipe.role is Role.SURFACE and stage is Stage.SURFACE_PROPERTIES
            if is_reset and self.library.channels[channel].initial and not _replaces(plan.steps, channel):
                return False
        return True

    def _cut(self, step: Step, live: Set[str]) -> Step:
        key = step.shader, uses(step.shader).writes & live, self._keep_prints
        if key not in self.memo.pruned:
            self.memo.pruned[key] = prune(*key)
        return step._replace(shader=self.memo.pruned[key])

    def _plan(self, recipe: Recipe, stage: Stage) -> Plan:
        steps = tuple(ordered_steps(self.library, recipe, stage))
        shader = self.library.materials[DEFAULTS_NAME].shaders.get(stage)
        if shader is None:
            return Plan(steps)
        if not steps:
            return Plan((Step(shader, None),))
        calls_default = any("default" in uses(step.shader).builtins for step in steps)
        writes = {channel for step in steps for channel in uses(step.shader).writes}
        # A `volume` that gives only coefficients leaves Beer's law to the default.
        gives_coefficients = writes & _COEFFICIENTS and "Volume:Transmittance" not in writes
        is_partial = (stage is Stage.VOLUME and gives_coefficients) or all(
            is_ray_filter(step) or step.is_node for step in steps
        )
        if is_partial and not calls_default:
            return Plan((*steps, Step(shader, None)))
        return Plan(steps, Step(shader, None) if calls_default else None)

    def _live_channels(self, outputs: Iterable[str]) -> frozenset[str]:
        """The least fixed point. A step is looked at again whenever a channel that it writes becomes live."""
        steps = dict.fromkeys(step for plan in self.plans.values() for step in plan.all_steps)
        writers: dict[str, list[Step]] = defaultdict(list)
        for step in steps:
            for name in uses(step.shader).writes:
                writers[name].append(step)
        sources: dict[str, list[str]] = defaultdict(list)
        for channel in self.library.channels.values():
            for view in with_views(channel)[1:]:
                sources[view.name].append(channel.name)
                if channel.sample == "Ray":
                    sources[channel.name].append(view.name)
        live: set[str] = set()
        found = {*SCHEDULER_READS, *outputs, *(name for name in writers if name.startswith(SIDE))}
        while found:
            live |= found
            steps |= dict.fromkeys(step for name in found for step in writers[name])
            reads = (self._cut(step, live).reads() for step in steps)
            found, steps = set().union(*reads, *(sources[name] for name in found)) - live, {}
        return frozenset(live)
