"""The disk cache of compiled programs. Only a miss imports the compiler, and with it Lark."""

from pipeline.graph.library import Declarations, compiler_key
from pipeline.graph.program import Program, Request
from vsl.lanes import cache, write_when_compiled


def program_for(declarations: Declarations, request: Request) -> Program:
    key = compiler_key("program", declarations.sources, request)
    program: Program | None = cache.read(key)
    if program is None:
        from pipeline.graph.compiler import compile_program

        program = compile_program(declarations, request)
        write_when_compiled(key, program)
    return program
