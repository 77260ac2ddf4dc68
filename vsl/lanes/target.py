"""The compilation target: its packet width, and the capabilities of its instruction set.

Records are laid out by the width when they are defined, so all the targets of one process share it.
CHANNELRAY_WIDTH chooses it: 16 for SIMD processors, or 1 for a ray to each thread, as on a GPU.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

WIDTH = 1 if os.environ.get("CHANNELRAY_WIDTH") == "1" else 16
# The width of a value that all lanes share. It is below every varying width, so `max` gives the width of a
# result, and a packet of one lane is still varying: it obeys the mask, which a uniform value does not.
UNIFORM = min(1, WIDTH - 1)
# The bytes of one 32-bit number for each lane.
ROW = 4 * WIDTH


class Capabilities(NamedTuple):
    """What an instruction set does well. The defaults give portable IR."""

    # The lanes of a slice: see `each_slice`.
    slice_width: int = 8
    # One instruction packs a mask into the bits of an integer, as x86's movemask does.
    packs_masks: bool = True
    selects_by_bits: bool = False
    has_masked_store: bool = False
    has_gather: bool = True
    # Whether a vector conversion to integers saturates, and a vector's minimum passes over NaNs.
    saturates: bool = False
    reduces_past_nan: bool = False
    # The names of intrinsics, where there are any.
    pairwise_maximum: str | None = None
    # With {} for min or max.
    pairwise_float_extreme: str | None = None
    byte_shuffle: str | None = None
    # The calling convention of functions that take packets.
    packet_convention: str = "ccc"


_NEON = Capabilities(
    slice_width=4,
    packs_masks=False,
    selects_by_bits=True,
    has_gather=False,
    saturates=True,
    reduces_past_nan=True,
    pairwise_maximum="aarch64.neon.umaxp",
    pairwise_float_extreme="aarch64.neon.f{}nmp",
    byte_shuffle="aarch64.neon.tbl1",
    # The usual one saves only halves of vector registers, which no caller can use.
    packet_convention="preserve_nonecc",
)
_BY_ARCHITECTURE = {"aarch64": _NEON, "arm64": _NEON, "x86_64": Capabilities(has_masked_store=True)}


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str = ""
    optimize: bool = True

    @property
    def capabilities(self) -> Capabilities:
        """Code of one lane is portable, so that a GPU can take the IR that this processor runs."""
        portable = Capabilities()
        return _BY_ARCHITECTURE.get(self.triple.partition("-")[0], portable) if WIDTH > 1 else portable

    @property
    def has_jitlink(self) -> bool:
        """llvmlite has none on Windows. The older RuntimeDyld may put code, constants and the system's stack
        probe any distance apart, so code for it holds whole addresses."""
        return "windows" not in self.triple


def loadable_triple(triple: str) -> str:
    """On Windows, llvmlite's linker loads ELF objects and not COFF."""
    return f"{triple}-elf" if "windows" in triple else triple


@cache
def host_target() -> Target:
    triple = loadable_triple(llvm.get_process_triple())
    return Target(triple, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


_chosen: ContextVar[Target | None] = ContextVar("target", default=None)


def current_target() -> Target:
    return _chosen.get() or host_target()


@contextmanager
def compiling_for(target: Target) -> Iterator[None]:
    token = _chosen.set(target)
    try:
        yield
    finally:
        _chosen.reset(token)


def new_target_machine(target: Target) -> llvm.TargetMachine:
    if target.triple == host_target().triple:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
    else:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu,
        features=target.features,
        opt=2 if target.optimize else 0,
        reloc="pic" if target.has_jitlink else "static",
        codemodel="small" if target.has_jitlink else "large",
    )


target_machine = cache(new_target_machine)
