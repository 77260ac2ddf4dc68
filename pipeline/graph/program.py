"""A scene's shaders as machine code, with what the engine must know about them."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from pipeline.graph.findings import Findings
from pipeline.graph.frame_layout import FrameLayout
from pipeline.graph.recipes import Recipe
from vsl.diagnostics import Span
from vsl.lanes import Code, load
from vsl.types import Stage, Type


class Site(NamedTuple):
    """A place in a shader that its kernel can report."""

    span: Span
    detail: Any = None


class ComputedValue(NamedTuple):
    """The detail of a site that computes a value. A place is a channel's name, or a key for anything else.

    `part` is the components that it sets: None for all, and empty if an index picks one. Each operand has
    the components that are read of it. `means_infinity` holds where one is asked for, as from `probe`.
    """

    place: Hashable
    type: Type
    part: tuple[int, ...] | None
    operands: tuple[tuple[Hashable, tuple[int, ...] | None], ...]
    calls: tuple[Hashable, ...]
    is_return: bool
    means_infinity: bool
    # How many components the place has.
    size: int


class Kernel(NamedTuple):
    """Several kernels may share their code."""

    code: Code
    symbol: str
    sites: tuple[Site, ...]
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()

    def address(self) -> int:
        return load(self.code)[self.symbol]


class FieldCall(NamedTuple):
    """A distance function's name, and the sorted names of the parameters that an object gives it."""

    function: str
    parameters: tuple[str, ...] = ()


class Request(NamedTuple):
    """`outputs` are channels wanted beside the picture."""

    recipes: tuple[Recipe, ...]
    outputs: tuple[str, ...] = ()
    fields: tuple[FieldCall, ...] = ()
    events: bool = False


class Program(NamedTuple):
    """Kernels are numbered from 1, and 0 is none. Reads and writes are those that survived pruning."""

    layout: FrameLayout
    kernels: dict[int, Kernel]
    slots: dict[Recipe, tuple[int, ...]]
    default_kernels: dict[Stage, int]
    field_kernels: tuple[int, ...]
    field_parameters: tuple[dict[str, Type], ...]
    live: frozenset[str]
    reads: dict[Stage, frozenset[str]]
    writes: frozenset[str]
    # The properties whose initial values no surface can see.
    replaced: frozenset[str]
    # False if no surface can have a diffuse colour or a highlight, as where all are glass or mirrors.
    has_color: bool
    builtins: frozenset[str]
    # The first `print` of each stage that has one, whether or not it was compiled.
    prints: dict[Stage, Span]
    findings: Findings

    def read_in(self, *stages: Stage) -> frozenset[str]:
        return frozenset().union(*(self.reads.get(stage, ()) for stage in stages))


class FieldError(Exception):
    """No function fits a FieldCall. The arguments are the message, then the path from the object."""
