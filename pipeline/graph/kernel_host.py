"""The host of a scene's shaders, like OSL's renderer services: channels, parameters and limits."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import Annotated, Any, Self

from pipeline.graph.frame_layout import FrameLayout
from pipeline.graph.program import Site
from pipeline.graph.recipes import Recipe
from pipeline.graph.scene_builtins import SCENE_BUILTINS
from pipeline.graph.shader_graph import Plan
from pipeline.graph.shader_order import Step
from pipeline.graph.value_sites import describe, functions_by_return
from pipeline.scheduler.debug_events import Event, report
from pipeline.scheduler.kernel_dispatch import any_binding
from pipeline.scheduler.runaway import Reason, fail, is_running
from pipeline.scheduler.thread_state import Frame, Thread
from pipeline.scheduler.world import Mode
from vsl import tree
from vsl.analysis import uses
from vsl.back.budget import LoopBudget, StepKind
from vsl.back.host import Value
from vsl.back.indexing import Words
from vsl.back.lower import run_shader
from vsl.back.operations import annotation, convert, words
from vsl.channels import Channel
from vsl.diagnostics import Span
from vsl.lanes import (
    ROW,
    Array,
    Bool,
    Float,
    Inline,
    Int,
    Pointer,
    Record,
    Slice,
    VaryingBool,
    VaryingInt,
    VaryingVec,
    Vec,
    active,
    each_lane,
    is_finite,
    masked,
    normalize,
    routine,
    unmasked,
    when,
)
from vsl.types import Stage, Type

_MOST_REPORTS = 10_000


class Activation(Record):
    """The activation record of one run of a kernel. The parameters' rows follow it on the stack."""

    default_ran: VaryingBool
    bindings: VaryingInt
    budget: Annotated[LoopBudget, Inline()]
    # Limits on debug events, of which a long loop would send too many.
    reports_left: Int
    faults_left: Int


@routine
def _store_vector(place: Pointer, mask: VaryingBool, value: VaryingVec) -> None:
    with masked(mask):
        place.store(VaryingVec, value)


class KernelHost:
    """Emits one kernel. `slot` is how the kernel is found again when it reports a site."""

    # Masked stores then go out of line. They are a fifth of a small kernel's code.
    favours_size = False

    def __init__(
        self,
        library: tree.Library,
        layout: FrameLayout,
        events: bool,
        slot: int,
        thread: Thread,
        frame: Frame,
        stage: Stage | None = None,
    ) -> None:
        self.thread, self.frame, self.stage = thread, frame, stage
        self.sites: list[Site] = []
        self._library, self._layout, self._mode, self._slot = library, layout, Mode(events=events), slot
        self._default: Step | None = None
        self._parameter_rows: dict[tree.Parameter, int] = {}
        self._wires: dict[str, str] = {}
        self._unstored: dict[str, Vec] = {}
        self._functions: dict[Span, tree.Function] = {}

    def begin(self, bindings: Int, parameters: Iterable[tree.Parameter] = ()) -> None:
        end = Activation.dtype.itemsize
        for parameter in parameters:
            self._parameter_rows[parameter], end = end, end + ROW * parameter.type.size
        self._run = Activation(Array.on_stack(VaryingInt, end // ROW).pointer)
        with unmasked():
            self._run.bindings = bindings
            if self._default is not None:
                self._run.default_ran = Bool(False)
        self._run.budget.refill()
        if self._mode.events:
            self._run.reports_left = self._run.faults_left = Int(_MOST_REPORTS)

    def run_plan(self, recipe: Recipe, plan: Plan, bindings: Int) -> None:
        self._default = plan.default
        self.begin(bindings, dict.fromkeys(p for step in plan.steps for p in _parameters_of(step)))
        self._start_results(plan)
        for step in plan.steps:
            self._load_parameters(recipe, step, bindings)
            self._run_step(step)

    def _start_results(self, plan: Plan) -> None:
        """Gives their first values to the channels that these stages go on to change."""
        view, starts = self.thread.world.view, {}
        if self.stage is Stage.CAMERA:
            place = (self.thread.pixel - view.size * 0.5) * view.pitch
            direction = view.forward + view.right * place.x - view.up * place.y
            # The default camera shader does not need a unit direction.
            direction = direction if plan.is_default else normalize(direction)
            starts = {"Ray:Origin": view.position, "Ray:Direction": direction}
        elif self.stage is Stage.LIGHT_PROPERTIES:
            starts = {"Light:Illumination": self.frame.light.color}
        if plan.is_default:
            # A default reads them first and writes them last, so they need not pass through memory.
            self._unstored = starts
        else:
            for name, value in starts.items():
                self.write(self._library.channels[name], value)

    def _run_step(self, step: Step) -> None:
        self._wires = self._wires if step.layer is None else dict(step.wires)
        if self._mode.events:
            self._functions |= functions_by_return(step.shader)
        self._report(Event.SHADER_BEGINS, step.shader.span, step.shader.material_name)
        run_shader(step.shader, self)
        self._report(Event.SHADER_ENDS, step.shader.span, step.shader.material_name)

    def run_default(self) -> None:
        if self._default is not None:
            with when(~self._run.default_ran):
                self._run.default_ran = Bool(True)
                self._run_step(self._default)

    def _load_parameters(self, recipe: Recipe, step: Step, bindings: Int) -> None:
        wires, offsets = dict(step.wires), word_offsets(self._library, recipe, step.layer or 0)
        moves = []
        for parameter in _parameters_of(step):
            row = self._row_of(parameter)
            if parameter.name in wires:
                channel = self._library.channels[wires[parameter.name]]
                value = self._widened(channel, parameter, self.read(channel))
                with unmasked():
                    row.store(annotation(parameter.type), value)
            else:
                moves += [
                    (offsets[parameter.name] + part, row.offset(part, ROW))
                    for part in range(parameter.type.size)
                ]
        if not moves:
            return

        def load(binding: Int, lanes: Slice | None) -> None:
            values = Array[Int](Int, self.thread.world.parameters[binding])
            for word, row in moves:
                row.store(VaryingInt, values[word], lanes)

        # Most packets have one set of values: broadcast one lane's, then reload the lanes that differ.
        first = any_binding(bindings)
        others = active() & (bindings != first)
        with unmasked():
            load(first, None)
            with when(others.any()):
                for lane in each_lane(others):
                    load(self._run.lane(lane).bindings, Slice(lane))

    def _widened(self, channel: Channel, parameter: tree.Parameter, value: Value) -> Value:
        if channel.type is Type.VEC2 and parameter.type is Type.VEC3:
            return Vec(*words(value), 0)
        return value if channel.type is parameter.type else convert(channel.type, parameter.type, value)

    def _row_of(self, parameter: tree.Parameter) -> Pointer:
        return self._run.pointer.offset(self._parameter_rows[parameter])

    def parameter(self, parameter: tree.Parameter) -> Value | Words:
        row, type = self._row_of(parameter), parameter.type
        return Words(row, type.size) if type.has_array else row.load(annotation(type))

    def _offset(self, channel: Channel) -> int | None:
        if channel.name == "Volume:Absorption" and self.stage is Stage.VOLUME:
            return Frame.offsets["medium_absorption"]
        return self._layout.offset(channel.name)

    def read(self, channel: Channel) -> Any:
        if channel.name in self._unstored:
            return self._unstored[channel.name]
        if (offset := self._offset(channel)) is not None:
            return self.frame.read(channel, offset)
        if channel.sample == "Light":
            return getattr(self.frame.light, channel.field.lower())
        is_per_sample = channel.field.lower() in Thread.offsets
        return getattr(self.thread if is_per_sample else self.thread.world.view, channel.field.lower())

    def write(self, channel: Channel, value: Value) -> None:
        offset = self._offset(channel) or self._layout.rows[channel.name]
        if self.favours_size and channel.type is Type.VEC3:
            _store_vector(self.frame.pointer.offset(offset), active(), value)
        else:
            self.frame.write(channel, offset, value)
        if channel.sample != "Surface" and channel.is_user:
            self.frame.write(channel, self._layout.pending[channel.field], value)

    def call(self, call: tree.BuiltinCall, arguments: Sequence[Value]) -> Value | None:
        implementation: Callable[..., Value | None] = SCENE_BUILTINS[call.name]
        return implementation(self, *arguments)

    def _site(self, span: Span, detail: Any = None) -> tuple[Int, int, int]:
        self.sites.append(Site(span, detail))
        return self._run.lane(active().first()).bindings, self._slot, len(self.sites) - 1

    def _watched(self) -> Bool:
        return active()

    def _report(self, event: Event, span: Span, detail: Any = None) -> None:
        if self._mode.events:
            with when(self._watched()):
                report(self.thread, self.frame, self._mode, event, *self._site(span, detail))

    def _show(self, values: Sequence[Value]) -> None:
        """Leaves the values, a row for each component, where the listener can read them."""
        parts = [part for value in values for part in (value if isinstance(value, Vec) else [value])]
        rows = Array.on_stack(VaryingInt, len(parts) + 1)
        with unmasked():
            for index, part in enumerate(parts):
                rows[index] = part.as_int()
        self.thread.printed = rows.pointer

    def print(self, statement: tree.Print, values: Sequence[Value]) -> None:
        if self._mode.events:
            items = tuple(item if isinstance(item, str) else item.type for item in statement.items)
            with when(self._run.reports_left > 0):
                self._run.reports_left -= 1
                self._show(values)
                self._report(Event.PRINT, statement.span, items)

    def computed(self, statement: tree.Statement, value: Value) -> None:
        """Reports writes to channels and values that are not finite; after one of those, every number."""
        if not self._mode.events:
            return
        is_number = isinstance(value, Float | Vec)
        is_channel = isinstance(statement, tree.Assign) and isinstance(statement.place, Channel)
        if not (is_number or is_channel):
            return
        run, watched = self._run, self._watched()
        is_fault = (watched & ~is_finite(value)).any() if isinstance(value, Float | Vec) else Bool(False)
        is_wanted = (run.reports_left > 0) & ((run.faults_left < _MOST_REPORTS) | is_channel)
        with when(watched.any() & (is_wanted | (is_fault & (run.faults_left > 0)))):
            run.reports_left -= 1
            run.faults_left += is_fault.as_int()
            self._show([value])
            self._report(Event.COMPUTED, statement.span, describe(statement, self._functions, self._wires))

    def may_step(self, place: Span, kind: StepKind) -> Bool:
        with self._run.budget.overdrawn_by_a_step():
            fail(self.thread, Reason.LOOP, *self._site(place, kind))
        return is_running(self.thread)

    def state(self) -> Sequence[Record]:
        return self.thread, self.frame, self._run

    def with_state(self, state: Sequence[Any]) -> Self:
        inner = copy(self)
        inner.thread, inner.frame, inner._run = state
        return inner


def _parameters_of(step: Step) -> list[tree.Parameter]:
    return sorted(uses(step.shader).parameters, key=lambda parameter: parameter.span.start)


def word_offsets(library: tree.Library, recipe: Recipe, place: int) -> dict[str, int]:
    """Where the parameters and then the variables of the layer at this place lie in its binding."""
    offsets, word = {}, 0
    for layer in recipe.layers[: place + 1]:
        material = library.materials[layer.material]
        for parameter in (*material.parameters.values(), *material.variables.values()):
            offsets[parameter.name], word = word, word + parameter.type.size
    return offsets
