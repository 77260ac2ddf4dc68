"""Compiles the shader graph to a program: one small kernel for each stage of each recipe."""

import itertools
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence, Set
from functools import partial
from typing import Any

from pipeline.geometry.primitives.distance_field import FIELD_FUNCTION, FieldQuery
from pipeline.graph.distance_functions import distance_function, parameter_types
from pipeline.graph.frame_layout import NODE, FrameLayout, is_output
from pipeline.graph.graph_lint import lint
from pipeline.graph.image_host import ImageHost
from pipeline.graph.initialization_host import InitializationHost
from pipeline.graph.kernel_host import KernelHost
from pipeline.graph.library import Declarations
from pipeline.graph.program import FieldCall, Kernel, Program, Request, Site
from pipeline.graph.recipes import Recipe, Role
from pipeline.graph.shader_graph import Plan, ShaderGraph
from pipeline.graph.shader_order import Step
from pipeline.scheduler.kernel_dispatch import KERNEL
from pipeline.scheduler.scene_queries import (
    BAKED_LOOKUPS,
    GRID_LOOKUPS,
    LOOKUP_FLAGS,
    SETS_RAY_CHANNEL,
    WITH_RAY_CHANNELS,
)
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import (
    CONSTANTS,
    CONSTANTS_SLOT,
    GATHERING_SLOT,
    INITIALIZATION_SLOT,
    SLOT_COUNT,
    SLOTS,
)
from vsl import tree
from vsl.analysis import uses
from vsl.analysis.partial_evaluation import constant_writes, reached_bits, reached_calls
from vsl.analysis.walk import walk, with_callees
from vsl.back import operations
from vsl.back.lower import call_function
from vsl.channels import STARTS_AFRESH, Channel
from vsl.diagnostics import Span
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Code,
    Float,
    Int,
    Module,
    Pointer,
    Signature,
    Vec,
    compile_module,
    masked,
    toolchain,
    when,
)
from vsl.lanes.target import current_target
from vsl.types import Stage

_BEFORE_LIGHTING = (Stage.SURFACE_GEOMETRY, Stage.SURFACE_PROPERTIES)
_OFF_THE_HIT = (Stage.SURFACE_FILTERING, Stage.VOLUME)
_KNOWN_AT_A_HIT = ("Surface:", "Ray:", "Camera:", "Scene:", NODE)
# Setting LLVM up for a module takes as long as a small kernel does. So with this many recipes, kernels share
# modules of about this many characters of IR. With fewer, each has its own, which other scenes may use too.
_MANY_RECIPES, _MODULE_SIZE = 32, 200_000
# With this many, each kernel runs so seldom that LLVM's time for it counts for more than a call or two in it.
_FAVOURS_SIZE_FROM = 256


def compile_program(declarations: Declarations, request: Request) -> Program:
    compiler = _Compiler(declarations, request)
    slots = {recipe: compiler.slots_of(recipe) for recipe in request.recipes}
    fields = tuple(compiler.field_kernel(index, call) for index, call in enumerate(request.fields))
    compiler.end_module()
    return Program(
        compiler.layout,
        compiler.kernels,
        slots,
        compiler.default_kernels,
        fields,
        tuple(parameter_types(distance_function(compiler.library, call)) for call in request.fields),
        compiler.graph.live,
        {stage: frozenset(names) for stage, names in compiler.reads.items()},
        frozenset(compiler.writes),
        compiler.graph.always_replaced(),
        not all(map(compiler.graph.is_always_zero, ("Surface:Color", "Surface:Specular"))),
        frozenset(compiler.builtins),
        _first_prints(compiler.graph),
        lint(compiler.graph),
    )


def _first_prints(graph: ShaderGraph) -> dict[Stage, Span]:
    prints: dict[Stage, Span] = {}
    for (_, stage), plan in graph.plans.items():
        for step in plan.steps:
            if stage not in prints and uses(step.shader).prints:
                nodes = (node for routine in with_callees([step.shader]) for node in walk(routine.body))
                prints[stage] = next(node.span for node in nodes if isinstance(node, tree.Print))
    return prints


class _Compiler:
    def __init__(self, declarations: Declarations, request: Request) -> None:
        self.library, self.events = declarations.library(), request.events
        self.graph = ShaderGraph(self.library, request.recipes, request.outputs, keep_prints=request.events)
        self.layout = FrameLayout.of(declarations)
        self.kernels: dict[int, Kernel] = {}
        self._module, self._in_module = Module(), list[Callable[[Code], Kernel]]()
        self._module_size = _MODULE_SIZE if len(request.recipes) >= _MANY_RECIPES else 1
        self._favours_size = len(request.recipes) >= _FAVOURS_SIZE_FROM
        self.default_kernels: dict[Stage, int] = {}
        self.reads: dict[Stage, set[str]] = defaultdict(set)
        self.writes: set[str] = set()
        self.builtins: set[str] = set()
        steps = (step for plan in self.graph.plans.values() for step in plan.steps)
        self._constants_kernels: dict[Hashable, int] = {}
        self._has_lookups = any(uses(step.shader).builtins & BAKED_LOOKUPS.keys() for step in steps)

    def slots_of(self, recipe: Recipe) -> tuple[int, ...]:
        slots = [0] * SLOT_COUNT
        for stage in recipe.role.value:
            plan = self.graph.plans[recipe, stage]
            if not plan.is_default:
                slots[SLOTS[stage]] = self._stage_kernel(recipe, stage, plan)
                continue
            if stage not in self.default_kernels:
                self.default_kernels[stage] = self._stage_kernel(recipe, stage, plan)
            slots[SLOTS[stage]] = self.default_kernels[stage]
        slots[INITIALIZATION_SLOT] = self._initialization_kernel(recipe)
        slots[CONSTANTS_SLOT] = self._constants_kernel(recipe)
        if recipe.role is Role.SURFACE:
            slots[GATHERING_SLOT] = self._gathering_kernel(recipe)
        return tuple(slots)

    def _stage_kernel(self, recipe: Recipe, stage: Stage, whole: Plan) -> int:
        plan = self.graph.pruned(whole)
        for step in plan.all_steps:
            self.reads[stage] |= step.reads()
            self.writes |= uses(step.shader).writes
            self.builtins |= uses(step.shader).builtins
        title = "default" if plan.is_default else str(recipe)
        return self._plans_kernel(f"{title}.{stage.value}", recipe, SLOTS[stage], [(stage, plan)])

    def _initialization_kernel(self, recipe: Recipe) -> int:
        if not any(self.library.materials[layer.material].variables for layer in recipe.layers):
            return 0
        sites: list[Site] = []

        def body(thread: Thread, frame: Frame, mask: Bool, bindings: Int) -> None:
            host = InitializationHost(self.library, self.layout, False, INITIALIZATION_SLOT, thread, frame)
            host.sites = sites
            with masked(mask):
                host.initialize(recipe, bindings)

        return self._add(f"{recipe}.initialization", KERNEL, body, sites)

    def _constants_kernel(self, recipe: Recipe) -> int:
        """Tells the renderer, once for each set of values, what a surface has that others do without."""

        def evaluated(step: Step) -> tree.Shader:
            wired = dict(step.wires)
            return constant_writes(
                step.shader,
                CONSTANTS,
                lambda place: isinstance(place, tree.Parameter) and place.name not in wired,
            )

        plans = self._evaluated_plans(recipe, _BEFORE_LIGHTING, evaluated, CONSTANTS)
        plans += self._lookup_plans(recipe) if self._has_lookups else []
        # Most only say that a channel varies, and so are the same for many recipes.
        key = _literal_writes(plans) or recipe
        if key not in self._constants_kernels:
            title = f"{recipe}.evaluated"
            self._constants_kernels[key] = self._plans_kernel(title, recipe, CONSTANTS_SLOT, plans)
        return self._constants_kernels[key]

    def _lookup_plans(self, recipe: Recipe) -> list[tuple[Stage, Plan]]:
        """Which baked lookups it may reach: while users' Ray channels are all 0, and if they are not."""
        channels, flags = self.library.channels.values(), self.library.channels[LOOKUP_FLAGS]
        own = {each.name for each in channels if each.is_user and each.sample in ("Ray", "Traced Ray")}
        zeros = {each.name for each in channels if each.is_user and each.sample == "Ray" and not each.initial}

        def evaluated(bits: dict[str, int], known: Set[str], step: Step) -> tree.Shader:
            def is_known(place: Channel | tree.Parameter) -> bool:
                return (
                    place.name in known if isinstance(place, Channel) else place.name not in dict(step.wires)
                )

            return reached_bits(step.shader, bits, flags, is_known)

        cases = (
            partial(evaluated, BAKED_LOOKUPS | dict.fromkeys(own, SETS_RAY_CHANNEL), zeros),
            partial(
                evaluated, {name: bit << WITH_RAY_CHANNELS for name, bit in BAKED_LOOKUPS.items()}, set()
            ),
        )
        # They read nothing of their own stages, which would need a light or an image to start on.
        return [
            (Stage.SURFACE_PROPERTIES, plan)
            for case in cases
            for _, plan in self._evaluated_plans(recipe, recipe.role.value, case, {flags.name})
        ]

    def _gathering_kernel(self, recipe: Recipe) -> int:
        """Tells the scheduler, before it lights a hit, whether the shaders will gather light there."""
        stages = [stage for stage in recipe.role.value if stage not in _OFF_THE_HIT]
        later = (step for stage in stages[2:] for step in self.graph.plans[recipe, stage].all_steps)
        changing = {"Surface:Illumination"}.union(*(uses(step.shader).writes for step in later))
        flag = self.library.channels["Surface:Gathers"]

        def evaluated(step: Step) -> tree.Shader:
            def is_known(place: Channel | tree.Parameter) -> bool:
                name = place.name if isinstance(place, Channel) else dict(step.wires).get(place.name)
                return name is None or (name.startswith(_KNOWN_AT_A_HIT) and name not in changing)

            return reached_calls(step.shader, {"trace", *GRID_LOOKUPS}, flag, is_known)

        plans = self._evaluated_plans(recipe, stages, evaluated, {flag.name})
        return self._plans_kernel(f"{recipe}.evaluated", recipe, GATHERING_SLOT, plans)

    def _evaluated_plans(
        self,
        recipe: Recipe,
        stages: Sequence[Stage],
        evaluated: Callable[[Step], tree.Shader],
        results: Set[str],
    ) -> list[tuple[Stage, Plan]]:
        plans = []
        for stage in (stage for stage in stages if stage in recipe.role.value):
            steps = (step._replace(shader=evaluated(step)) for step in self.graph.plans[recipe, stage].steps)
            plan = Plan(tuple(step for step in steps if step.shader.body))
            if plan.steps:
                plans.append((stage, plan.pruned(frozenset(results), keep_prints=False)))
        return plans

    def _plans_kernel(
        self, title: str, recipe: Recipe, slot: int, plans: Sequence[tuple[Stage, Plan]]
    ) -> int:
        events = self.events and slot < CONSTANTS_SLOT
        has_work = any(step.shader.body or events for _, plan in plans for step in plan.steps)
        if not has_work and not any(stage in STARTS_AFRESH for stage, _ in plans):
            return 0
        sites: list[Site] = []

        def body(thread: Thread, frame: Frame, mask: Bool, bindings: Int) -> None:
            with masked(mask):
                for stage, plan in plans:
                    kind = ImageHost if stage is Stage.IMAGE_PROCESSING else KernelHost
                    host = kind(self.library, self.layout, events, slot, thread, frame, stage)
                    host.sites, host.favours_size = sites, self._favours_size and not plan.is_default
                    host.run_plan(recipe, plan, bindings)

        steps = [step for _, plan in plans for step in plan.all_steps]
        if self._module_size > 1 or slot >= CONSTANTS_SLOT:
            return self._add(title, KERNEL, body, sites, steps)
        key, known = (title, slot, events, *plans, self._addresses(recipe, steps)), self.graph.memo.kernels
        if key in known:
            self.kernels[len(self.kernels) + 1] = known[key]
        else:
            known[key] = self.kernels[self._add(title, KERNEL, body, sites, steps)]
        return len(self.kernels)

    def _addresses(self, recipe: Recipe, steps: Sequence[Step]) -> Hashable:
        """All that decides a kernel's code beside its shaders: where its values lie, and the target."""
        layout, layers = self.layout, recipe.layers[: 1 + max((step.layer or 0 for step in steps), default=0)]
        has_nodes = any(is_output(name) for step in steps for name in step.reads() | uses(step.shader).writes)
        return (
            tuple(layer.material for layer in layers),
            tuple(self.library.channels),
            (*layout.rows.values(), *layout.pending.values()),
            has_nodes and (layout.node_rows, layout.nodes_end, layout.side_spacing),
            toolchain(current_target()),
        )

    def field_kernel(self, index: int, call: FieldCall) -> int:
        """A distance function belongs to no stage, so its sites are reported under a negative slot."""
        function, sites = distance_function(self.library, call), list[Site]()

        def body(context: Pointer, parameters: Pointer, query: FieldQuery, few_points: Vec) -> Float:
            thread = Thread(context)
            host = KernelHost(self.library, self.layout, False, -1 - index, thread, thread.root)
            host.sites = sites
            words = map(Array[Float](Float, parameters).__getitem__, itertools.count())
            values = [
                operations.from_words(type, list(itertools.islice(words, type.size)))
                for type in parameter_types(function).values()
            ]
            fault, earlier = thread.fault, thread.fault.reason
            host.begin(Int(0))
            few = query.answer(few_points, lambda point: call_function(function, [point, *values], host))
            if sites:
                with when((fault.reason != earlier) & (query.width != WIDTH)):
                    fault.in_lane = query.lane(fault.in_lane).lanes
            return few

        return self._add(f"{function.name}.distance", FIELD_FUNCTION, body, sites)

    def _add(
        self,
        title: str,
        signature: Signature,
        body: Callable[..., Any],
        sites: list[Site],
        steps: Sequence[Step] = (),
    ) -> int:
        module, symbol = self._module, re.sub(r"[^\w.]+", "_", title, flags=re.ASCII)[:120]
        if symbol in module.exports:
            symbol += f".{len(module.exports)}"
        signature.define(module, symbol, body)
        reads = frozenset().union(*(step.reads() for step in steps))
        writes = frozenset().union(*(uses(step.shader).writes for step in steps))
        self._in_module.append(partial(Kernel, symbol=symbol, sites=tuple(sites), reads=reads, writes=writes))
        # Content-defined chunking: an edit leaves the other modules as they were, and so in the cache.
        if zlib.crc32(symbol.encode()) % self._module_size < len(module.functions[-1]):
            self.end_module()
        return len(self.kernels) + len(self._in_module)

    def end_module(self) -> None:
        if self._in_module:
            code = compile_module(self._module)
            for kernel in self._in_module:
                self.kernels[len(self.kernels) + 1] = kernel(code)
            self._module, self._in_module = Module(), []


def _literal_writes(plans: Sequence[tuple[Stage, Plan]]) -> Hashable:
    """What the plans do, if that is only to set whole channels to literals."""
    writes = []
    for stage, plan in plans:
        for node in (node for step in plan.all_steps for node in step.shader.body):
            if not (isinstance(node, tree.Assign) and node.part is None):
                return None
            value = node.value.operand if isinstance(node.value, tree.Convert) else node.value
            if not isinstance(value, tree.Literal):
                return None
            writes.append((stage, node.place, repr(value.value)))
    return tuple(writes)
