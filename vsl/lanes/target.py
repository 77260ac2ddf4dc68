"""The processor that code is made for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str = ""
    optimize: bool = True

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))


@cache
def host_target() -> Target:
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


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


@cache
def target_machine(target: Target) -> llvm.TargetMachine:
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
        reloc="pic",
        codemodel="small",
    )
