"""A static bound on a thread's stack: the longest paths through the call graph, once for each level of rays.

A GPU cannot grow a stack, and the driver cannot size one for a program that recurses. Direct calls form no
cycle but a routine's call to itself. A call through a pointer may lead to any function that fits it.
"""

import math
from collections.abc import Mapping
from functools import cache

from pipeline.scheduler import kernel_dispatch
from pipeline.scheduler.recursion import CAST
from pipeline.scheduler.runaway import MOST_NESTED_ON_GPU
from pipeline.scheduler.spawning import TRACE
from vsl.lanes.ir import Prototype
from vsl.lanes.linking import KERNEL, LinkedProgram

# CUDA's limit on the local memory of a thread.
MOST_STACK = 512 << 10
# The most calls through pointers after the last `trace`: a mix, a kernel, `cast`, a kernel,
# `emitted_irradiance`, a mix, a kernel, the sky's kernel, `closest`, a distance function, and one to spare.
_MOST_POINTERS = 11
# For the compiler's own helpers, such as the slow path of a division. It is the driver's default stack.
_MARGIN = 1024


def stack_bound(program: LinkedProgram, frames: Mapping[str, int], levels: int) -> int:
    """In bytes, given each function's own frame, if `trace` is on the stack up to `levels` times."""

    @cache
    def targets(callee: str | Prototype) -> frozenset[str]:
        if isinstance(callee, str):
            return frozenset([callee])
        return frozenset(each for each in program.table if _fits(program.calls[each].prototype, callee))

    def callees(symbol: str) -> frozenset[str | Prototype]:
        return program.calls[symbol].callees - {symbol}

    def own(symbol: str) -> int:
        """Only the routines that walk a list of media call themselves."""
        return frames[symbol] * (MOST_NESTED_ON_GPU if symbol in program.calls[symbol].callees else 1)

    traces, casts, shader = (
        targets(TRACE.prototype),
        targets(CAST.prototype),
        kernel_dispatch.KERNEL.prototype,
    )

    @cache
    def shades_hits(symbol: str) -> bool:
        """Shaders that may cast are run only by the code that casts a hit's own rays."""
        direct = [each for each in callees(symbol) if isinstance(each, str)]
        return any(each in casts or shades_hits(each) for each in direct)

    @cache
    def to_next_trace(symbol: str, caller_shades: bool, entered: frozenset[str]) -> float:
        """Minus infinity if there is no way. No pointer leads to a function that has been `entered`."""
        is_dispatcher = callees(symbol) == {shader} and symbol not in program.table
        shades, onward = shades_hits(symbol) or (is_dispatcher and caller_shades), [-math.inf]
        for callee in callees(symbol) - (set() if shades else {shader}):
            for each in targets(callee) - entered:
                inside = entered if isinstance(callee, str) else entered | {each}
                onward.append(0 if each in traces else to_next_trace(each, shades, inside))
        return own(symbol) + max(onward)

    @cache
    def to_end(symbol: str, pointers: int) -> int:
        onward = [0]
        for callee in callees(symbol):
            if (left := pointers - isinstance(callee, tuple)) >= 0:
                onward += [to_end(each, left) for each in targets(callee) - traces]
        return own(symbol) + max(onward)

    before = to_next_trace(program.entry, False, frozenset())
    level = max(0, *(to_next_trace(symbol, False, frozenset()) for symbol in traces))
    after = max(to_end(symbol, _MOST_POINTERS) for symbol in traces)
    deepest = max(to_end(program.entry, _MOST_POINTERS), before + levels * level + after)
    return int(frames[KERNEL] + deepest + _MARGIN)


def _fits(own: Prototype, called: Prototype) -> bool:
    """A bare pointer stands for any record."""
    return len(own) == len(called) and all(
        a == b or "Pointer" in (a, b) for a, b in zip(own, called, strict=True)
    )
