"""Out-of-line formulas: compiled once for each width and then called, which keeps shaders small."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Annotated, Any, TypeVar

import numpy as np

from vsl.lanes import UNIFORM, Float, Routine, Signature, Wide, share_terms, unmasked

T = TypeVar("T")

_left_to_inline = ContextVar("left to inline", default=0)


@contextmanager
def inlining(most: int) -> Iterator[None]:
    """For an inner loop: so many short formulas are written in place, where they can share terms."""
    token = _left_to_inline.set(most)
    try:
        yield
    finally:
        _left_to_inline.reset(token)


def shared(
    fold: Callable[..., Any] | None = None, results: int = 1, is_short: bool = False, is_cold: bool = False
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """For a function from Floats to a Float, or to a tuple of `results` of them.

    Constants go through `fold`, a NumPy function, or else through the body, which must then not branch.
    """

    def decorate(body: Callable[..., T]) -> Callable[..., T]:
        @cache
        def compiled(count: int, width: int) -> Routine:
            wide: Any = Annotated[Float, Wide(width)]
            routine = Routine(wraps(body)(lambda *arguments, shape: body(*arguments)), is_cold)
            result = wide if results == 1 else tuple.__class_getitem__((wide,) * results)
            routine.signature = Signature((wide,) * count, result)
            return routine

        @wraps(body)
        def call(*given: Float | float) -> Any:
            arguments = [Float.of(argument) for argument in given]
            shape = len(arguments), max(argument.width for argument in arguments)
            if any(argument.constant is None for argument in arguments):
                if not (is_short and shape[1] != UNIFORM and (left := _left_to_inline.get())):
                    return compiled(*shape)(*arguments, shape=shape)
                _left_to_inline.set(left - 1)
                share_terms()
                with inlining(0), unmasked():
                    return Float.of(body(*(each.rounded().widen(shape[1]) for each in arguments))).rounded()
            if fold is None:
                return body(*(argument.widen(UNIFORM) for argument in arguments))
            with np.errstate(all="ignore"):
                return Float(fold(*(argument.constant for argument in arguments)), shape[1])

        return call

    return decorate
