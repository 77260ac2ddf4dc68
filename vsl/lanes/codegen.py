"""LLVM's passes and its code generator, which may run on other threads while this one writes more IR.

The threads only get ahead with the work. Whoever needs an object file that none has begun makes it, so
errors are raised where it is used, and work that an interrupt has cancelled is done when it is next needed.
"""

import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import llvmlite.binding as llvm
from llvmlite.binding import ffi
from llvmlite.utils import get_library_name

from vsl.lanes import cache as disk
from vsl.lanes import ir
from vsl.lanes.target import Target, new_target_machine, target_machine

if TYPE_CHECKING:
    from concurrent.futures import Executor

_REPEATS_TERMS = "; repeats terms"
# A target machine serves one thread at a time.
_idle_machines: dict[Target, list[llvm.TargetMachine]] = defaultdict(list)


@cache
def _set_options() -> None:
    # As on x86-64. AArch64's scheduler works from both ends, which takes twice as long for no faster code.
    llvm.set_option("", "-misched-prera-direction=bottomup")
    # These two take a twentieth of the time, and find nothing in our code that makes it faster.
    llvm.set_option("", "-disable-lsr")
    llvm.set_option("", "-combiner-global-alias-analysis=false")


def share_terms() -> None:
    """Asks for common subexpression elimination in the open module. In most it finds too little to pay."""
    ir.function().module.declarations[_REPEATS_TERMS] = _REPEATS_TERMS


def optimized(text: str, target: Target) -> llvm.ModuleRef:
    _set_options()
    machine = target_machine(target)
    parsed = llvm.parse_assembly(text, llvm.create_context())
    parsed.triple, parsed.data_layout = target.triple, str(machine.target_data)
    parsed.verify()
    # A short pipeline: lanes has already folded and fused, and InstCombine would narrow every mask to
    # one bit a lane, which NEON must then undo.
    passes = llvm.create_new_module_pass_manager()
    if target.optimize:
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_jump_threading_pass()
        if _REPEATS_TERMS in text:
            passes.add_new_gvn_pass()
        passes.add_aggressive_dce_pass()
        passes.add_simplify_cfg_pass()
    passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return parsed


@cache
def _unlocked_emit() -> Callable[..., Any]:
    """llvmlite's function, without its global lock. LLVM needs none, as each module has its own context."""
    library = ctypes.CDLL(str(Path(ffi.__file__).with_name(get_library_name())))
    emit, locked = library.LLVMPY_TargetMachineEmitToMemory, ffi.lib.LLVMPY_TargetMachineEmitToMemory
    emit.argtypes, emit.restype = locked.argtypes, locked.restype
    return emit


def _emit_object(parsed: llvm.ModuleRef, target: Target) -> bytes:
    try:
        machine = _idle_machines[target].pop()
    except IndexError:
        machine = new_target_machine(target)
    with ffi.OutputString() as message:
        if not (buffer := _unlocked_emit()(machine, parsed, 1, message)):
            raise RuntimeError(str(message))
    _idle_machines[target].append(machine)
    try:
        return ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)


class ObjectFile:
    """Its bytes, or what makes them. Pickling waits for them."""

    def __init__(self, contents: bytes | Callable[[], bytes]) -> None:
        self._contents, self._making = contents, threading.Lock()

    def __bytes__(self) -> bytes:
        with self._making:
            if not isinstance(self._contents, bytes):
                self._contents = self._contents()
            return self._contents

    def __reduce__(self) -> tuple[Any, ...]:
        return ObjectFile, (bytes(self),)


class _Session:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.unwritten: dict[str, Any] = {}

    @cached_property
    def pool(self) -> "Executor":
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(self.threads, "llvm")

    def close(self) -> None:
        if "pool" in vars(self):
            self.pool.shutdown(cancel_futures=True)


_session: ContextVar[_Session | None] = ContextVar("session", default=None)


@contextmanager
def compiling_on(threads: int) -> Iterator[None]:
    """In here, asking for code only starts its compilation. All of it is finished and cached on leaving."""
    if threads == 1 or _session.get():
        yield
        return
    token = _session.set(session := _Session(threads))
    try:
        yield
        for key, value in session.unwritten.items():
            disk.write(key, value)
    finally:
        _session.reset(token)
        session.close()


def write_when_compiled(key: str, value: Any) -> None:
    """Caches a value that holds code, without waiting for that."""
    if session := _session.get():
        session.unwritten[key] = value
    else:
        disk.write(key, value)


def generate(text: str, target: Target) -> ObjectFile:
    # The passes are quick, but are many calls, and after each another thread would wait for Python's lock.
    ready = [optimized(text, target)]
    # The code generator changes its module, so an attempt that was interrupted must start again.
    object_file = ObjectFile(lambda: _emit_object(ready.pop() if ready else optimized(text, target), target))
    if session := _session.get():
        # If the system has no thread to spare, this one does the work.
        with suppress(RuntimeError):
            session.pool.submit(bytes, object_file)
    return object_file
