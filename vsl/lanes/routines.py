"""Functions in machine code. A plain Python function over lanes values is inlined where it is called."""

import ctypes
import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np

from vsl.lanes import cache, ir
from vsl.lanes.codegen import write_when_compiled
from vsl.lanes.flow import narrowed, varying_width
from vsl.lanes.jit import Code, compile_module, load, toolchain
from vsl.lanes.memory import Layout, Pointer, address
from vsl.lanes.target import current_target
from vsl.lanes.values import Float, Int


class Signature(NamedTuple):
    """Annotations of the arguments, and of the result: None, one type, or a `tuple[...]` of them."""

    arguments: tuple[Any, ...]
    result: Any = None

    @property
    def _results(self) -> tuple[Any, ...]:
        if get_origin(self.result) is tuple:
            return get_args(self.result)
        return () if self.result is None else (self.result,)

    @property
    def _result_type(self) -> str:
        return f"{{{', '.join(_types(self._results))}}}" if self._results else "void"

    @property
    def prototype(self) -> ir.Prototype:
        arguments, results = (
            [Layout.of(note).cls.__name__ for note in notes] for notes in (self.arguments, self._results)
        )
        return " ".join(results), *arguments

    @property
    def _convention_and_result(self) -> str:
        """Python can neither pass nor take a vector, so functions that do need not follow C's convention."""
        takes_vectors = any(Layout.of(note).width > 1 for note in self.arguments)
        convention = current_target().capabilities.packet_convention if takes_vectors else "ccc"
        return f"{convention} {self._result_type}"

    def declaration(self, symbol: str) -> str:
        return (
            f'declare {self._convention_and_result} @"{symbol}"({", ".join(_types(self.arguments))}) nounwind'
        )

    def call(self, callee: str | Pointer, *arguments: Any) -> Any:
        """Calls a symbol of this module, or an address. The callee does not inherit the mask."""
        target = f'@"{callee}"' if isinstance(callee, str) else callee.ref
        caller = ir.function()
        caller.callees.add(callee if isinstance(callee, str) else self.prototype)
        if isinstance(callee, str):
            caller.deepest_call = max(caller.deepest_call, caller.module.stacks.get(callee, 0))
        results, result_type = self._results, self._result_type
        call = (
            f"call {self._convention_and_result} {target}({', '.join(_operands(self.arguments, arguments))})"
        )
        if not results:
            return ir.do(call)
        packed = f"{result_type} {ir.emit(call)}"
        refs = [ir.emit(f"extractvalue {packed}, {index}") for index in range(len(_types(results)))]
        values = _values(results, refs)
        return tuple(values) if get_origin(self.result) is tuple else values[0]

    def define(self, module: ir.Module, symbol: str, body: Callable[..., Any], export: bool = True) -> None:
        """Adds a function to the module, even while another is being written."""
        function, types = ir.Function(module), _types(self.arguments)
        names = [f"%a{index}" for index in range(len(types))]
        with ir.writing(function):
            result = body(*_values(self.arguments, names))
            results = result if get_origin(self.result) is tuple else [result][: len(self._results)]
            packed = "poison" if self._results else ""
            for index, operand in enumerate(_operands(self._results, results)):
                packed = ir.emit(f"insertvalue {self._result_type} {packed}, {operand}, {index}")
            ir.do(f"ret {self._result_type} {packed}")
        arguments = ", ".join(f"{type} {name}" for type, name in zip(types, names, strict=True))
        linkage = "" if export else "internal "
        head = f'define {linkage}{self._convention_and_result} @"{symbol}"({arguments}) nounwind {{'
        module.functions.append("\n".join([head, *function.allocas, *function.lines, "}"]))
        module.stacks[symbol] = function.most_stack()
        module.calls[symbol] = ir.Calls(self.prototype, frozenset(function.callees))
        if export:
            module.exports.append(symbol)

    def define_private(self, body: Callable[..., Any]) -> str:
        """Adds a function that only the open module can call, and gives its symbol."""
        module = ir.function().module
        number = module.memo["functions"] = module.memo.get("functions", 0) + 1
        width = varying_width()

        def as_wide_as_caller(*arguments: Any) -> Any:
            with narrowed(width):
                return body(*arguments)

        self.define(module, f"private.{number}", as_wide_as_caller, export=False)
        return f"private.{number}"

    def _c_type(self) -> Any:
        c_types: dict[type, Any] = {Int: ctypes.c_int32, Float: ctypes.c_float, Pointer: ctypes.c_void_p}
        notes = (self.result, *self.arguments)
        return ctypes.CFUNCTYPE(*[note and c_types[Layout.of(note).scalar] for note in notes])

    def from_python(self, entry: int) -> Callable[..., Any]:
        """Takes uniform values, and arrays or addresses for pointers. The call releases the GIL."""
        native = self._c_type()(entry)
        return lambda *values: native(*(address(v) if isinstance(v, np.ndarray) else v for v in values))

    def to_python(self, function: Callable[..., Any]) -> tuple[object, int]:
        """An object to keep alive, and the address through which compiled code calls the function."""
        callback = self._c_type()(function)
        return callback, ctypes.cast(callback, ctypes.c_void_p).value or 0


def _types(annotations: Sequence[Any]) -> list[str]:
    layouts = map(Layout.of, annotations)
    return [layout.scalar.type_at(layout.width) for layout in layouts for _ in range(layout.parts)]


def _operands(annotations: Sequence[Any], values: Sequence[Any]) -> list[str]:
    pairs = zip(map(Layout.of, annotations), values, strict=True)
    return [part.typed for layout, value in pairs for part in layout.split(value, layout.width)]


def _values(annotations: Sequence[Any], refs: Sequence[str]) -> list[Any]:
    remaining = iter(refs)
    return [
        layout.join([layout.scalar.named(next(remaining), layout.width) for _ in range(layout.parts)])
        for layout in map(Layout.of, annotations)
    ]


class Routine:
    """A function that is compiled and cached on its own. Keyword-only arguments specialise it.

    Called while code is being written, it emits a call. It may call itself; a longer cycle must go
    through a pointer. Options need a `repr` that tells them apart and is the same in every process.
    """

    def __init__(self, body: Callable[..., Any], is_cold: bool = False) -> None:
        """A cold routine is seldom called, so its callers save their registers only when they do."""
        self._body, self._attributes = body, " cold" if is_cold else ""
        self._codes: dict[object, Code] = {}
        self._symbols: dict[str, str] = {}
        self.__doc__ = body.__doc__

    def __repr__(self) -> str:
        """The same in every process, so that one routine can be an option of another."""
        return f"{self._body.__module__}.{self._body.__qualname__}"

    @cached_property
    def signature(self) -> Signature:
        described = inspect.signature(self._body, eval_str=True)
        positional = [p.annotation for p in described.parameters.values() if p.kind is not p.KEYWORD_ONLY]
        return Signature(tuple(positional), described.return_annotation)

    def _symbol(self, options: dict[str, Any]) -> str:
        if (written := repr(sorted(options.items()))) not in self._symbols:
            self._symbols[written] = f"{self._body.__name__}.{cache.digest(self, written)[:12]}"
        return self._symbols[written]

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        module, symbol = ir.function().module, self._symbol(options)
        if module.memo.get("routine") != symbol and symbol not in module.imports:
            module.declarations[symbol] = self.signature.declaration(symbol) + self._attributes
            module.imports[symbol] = partial(self.code, **options)
        return self.signature.call(symbol, *arguments)

    def code(self, **options: Any) -> Code:
        """Within `compiling_on`, calling this early lets LLVM work until the address is needed."""
        symbol, target = self._symbol(options), current_target()
        if (symbol, target) not in self._codes:
            sources = self._sources()
            key = cache.digest(symbol, sources, toolchain(target))
            code = cache.read(key) if sources else None
            if code is None:
                module = ir.Module()
                module.memo["routine"] = symbol
                self.signature.define(module, symbol, partial(self._body, **options))
                code = compile_module(module)
                if sources:
                    write_when_compiled(key, code)
            self._codes[symbol, target] = code
        return self._codes[symbol, target]

    def _sources(self) -> tuple[str, ...]:
        """Fingerprints of all that the body may call; none if it is not a package's plain function."""
        home = getattr(sys.modules.get(self._body.__module__.partition(".")[0]), "__file__", None)
        if not home or not home.endswith("__init__.py") or "<locals>" in self._body.__qualname__:
            return ()
        return cache.fingerprint(Path(home).parent), cache.fingerprint(Path(__file__).parents[1])

    def address(self, **options: Any) -> int:
        return load(self.code(**options))[self._symbol(options)]

    def native(self, **options: Any) -> Callable[..., Any]:
        """The routine as Python calls it."""
        return self.signature.from_python(self.address(**options))


routine = Routine
