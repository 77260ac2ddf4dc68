"""Cross-compilation of every `@routine` and every stock material, for each supported processor."""

import ast
import re
from functools import cache
from importlib import import_module
from pathlib import Path

import llvmlite.binding as llvm
import pytest

import materials
import pipeline
import vsl
from pipeline.geometry import Features
from pipeline.geometry.bvh import StepKind
from pipeline.geometry.instancing import intersect_instance
from pipeline.geometry.light_buffer import occluded_by_buffer
from pipeline.geometry.packets import EVERY_DETAIL
from pipeline.geometry.search import QueryKind
from pipeline.graph.library import declare
from pipeline.graph.program import Request
from pipeline.graph.program_cache import program_for
from pipeline.graph.recipes import Layer, Recipe, Role
from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.scheduler.accumulation import BLOCKS
from pipeline.scheduler.recursion import cast, trace
from pipeline.scheduler.world import Mode
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import Target, compiling_for

TARGETS = {
    "sse4": Target("x86_64-unknown-linux-gnu", "x86-64-v2"),
    "avx2": Target("x86_64-unknown-linux-gnu", "x86-64-v3"),
    "avx512": Target("x86_64-unknown-linux-gnu", "x86-64-v4"),
    "neon": Target("aarch64-unknown-linux-gnu", "generic"),
}
_OUTER = tuple(kind for kind in PrimitiveKind if kind is not PrimitiveKind.FIELD)
_INNER = tuple(kind for kind in PrimitiveKind if kind not in (PrimitiveKind.INSTANCE, PrimitiveKind.PLANE))
# The values to try for each keyword that specialises a routine. A new keyword needs a row.
OPTIONS = {
    # Each switch only adds code, so all off and all on cover every line.
    "mode": [Mode(), Mode(*[True] * len(Mode._fields))],
    "features": [
        Features(_OUTER, _INNER, smooth=True, part_kinds=tuple(StepKind)[StepKind.SPHERE :], brute_force=True)
    ],
    # The other kinds are compiled through their callers.
    "query_kind": [QueryKind.CLOSEST, QueryKind.ANY_HIT],
    "details": [EVERY_DETAIL],
    "bake_query": list(BakeQuery),
    "group": list(BLOCKS),
    "has_outputs": [True, False],
    "numbers": [1, 2],
    "parallax": [True, False],
    "is_flat": [True, False],
    "in_main_tree": [True, False],
    "intersect_instance": [intersect_instance],
}
# A light buffer is never used with instances.
OWN_OPTIONS = {
    occluded_by_buffer: {"features": [Features(tuple(k for k in _OUTER if k is not PrimitiveKind.INSTANCE))]}
}
ELF_MACHINES = {"x86_64": 62, "aarch64": 183}
for_each_target = pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)


def check(code, target):
    """The object files are for the target, and call nothing but each other: no lane goes through libm."""
    assert int.from_bytes(code.object_file[18:20], "little") == ELF_MACHINES[target.triple.split("-")[0]]
    sections = {s.name(): s.data() for s in llvm.ObjectFileRef.from_data(code.object_file).sections()}
    outside = {
        re.match(rb"[^\0]*", sections[b".strtab"][int.from_bytes(symbol[:4], "little") :])[0].decode()
        for symbol in (sections[b".symtab"][at : at + 24] for at in range(24, len(sections[b".symtab"]), 24))
        if symbol[6:8] == b"\0\0"
    }
    assert outside <= {symbol for symbol, _ in code.imports}, code.exports
    for _, dependency in code.imports:
        check(dependency, target)


@cache
def routines():
    """Found in the source, so that a new one is tested unasked. One that cannot be reached is an error."""
    found = {}
    for package in (pipeline, vsl):
        folder = Path(package.__file__).parent
        for file in sorted(folder.rglob("*.py")):
            module = ".".join(file.relative_to(folder.parent).with_suffix("").parts)
            for node in ast.walk(ast.parse(file.read_bytes())):
                if "routine" in map(ast.unparse, getattr(node, "decorator_list", ())):
                    options = [argument.arg for argument in node.args.kwonlyargs]
                    found[getattr(import_module(module), node.name)] = options
    return found


def variants(routine, options):
    """Each value of each option at least once. Every combination would take too long."""
    values = OPTIONS | OWN_OPTIONS.get(routine, {})
    for turn in range(max((len(values[name]) for name in options), default=1)):
        yield {name: values[name][turn % len(values[name])] for name in options}


@for_each_target
def test_every_routine(target):
    assert {trace, cast} <= routines().keys()
    with compiling_for(target):
        for routine, options in routines().items():
            for variant in variants(routine, options):
                check(routine.code(**variant), target)


@for_each_target
def test_stock_materials(target):
    with compiling_for(target):
        declarations = declare([], materials.stock_files())
        recipes = tuple(
            Recipe(next(role for role in Role if not info.stages.isdisjoint(role.value)), (Layer(name, ()),))
            for name, info in declarations.materials.items()
            if info.stages and name != materials.DEFAULTS_NAME
        )
        kernels = program_for(declarations, Request(recipes)).kernels
    assert len(kernels) >= len(recipes) > 20
    for kernel in kernels.values():
        check(kernel.code, target)
