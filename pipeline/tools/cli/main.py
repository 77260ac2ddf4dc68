"""Picks the subcommand, and turns whatever ends it into a message and an exit status."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib import import_module

from pipeline.tools.cli.interrupts import enforce_interrupts, exit_on_termination
from vsl.diagnostics import Diagnostic, UserError, suggestion

# Each is a module of this package with `configure(parser)` and `run(arguments)`, which may return an exit
# status. Only the one that is called is imported.
COMMANDS = {
    "render": "render a scene to an image",
    "preview": "show a material on a test object",
    "dump": "write any channels as a layered EXR, an NPZ or a contact sheet",
    "trace": "show the ray tree of one pixel: its rays, their shaders and what each changed",
    "graph": "draw a scene's shaders and the channels between them",
    "check": "report every error and warning in scenes and shaders, without rendering",
    "studio": "open a scene in the browser, where it follows every change",
    "new": "write a starter scene and shader",
    "lsp": "serve VSL to an editor, over standard input and output",
    "schema": "print the JSON Schema of scene files",
    "completion": "print a script with which a shell completes these commands",
}
_SERVERS = ("studio", "lsp")

FAULT_IN_FILES, WRONG_CALL, INTERNAL_ERROR, INTERRUPTED, BROKEN_PIPE = 1, 2, 70, 130, 141


class WrongCall(UserError):
    """A fault in the command line that shows only once the scene has been read."""


def main() -> None:
    """The entry point. It tunes the whole process for a short life, so other code calls `run`."""
    # NumPy's linear algebra would start a thread for each core, which costs time and does no work here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage.
    gc.set_threshold(200_000)
    # LLVM's threads need Python's lock between modules, and by default wait 5 ms for it each time.
    sys.setswitchinterval(0.0005)
    exit_on_termination()
    # A file's name need not be text in any encoding. It is printed as the bytes that it was.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")
    status = INTERNAL_ERROR
    # Registered first, so it runs after every other handler. It skips the slow teardown of modules.
    atexit.register(lambda: _leave(status))
    status = run(sys.argv[1:], owns_process=True)


def run(words: Sequence[str], owns_process: bool = False) -> int:
    try:
        arguments = _parse(words)
        # Servers and clusters need longer, to close their connections and their workers.
        if owns_process and arguments.command not in _SERVERS and getattr(arguments, "cluster", None) is None:
            enforce_interrupts(_abandon)
        return import_module(f"pipeline.tools.cli.{arguments.command}").run(arguments) or 0
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except UserError as fault:
        return _complain(fault, WRONG_CALL if isinstance(fault, WrongCall) else FAULT_IN_FILES)
    except KeyboardInterrupt:
        return _complain("channelray: interrupted", INTERRUPTED)
    except BrokenPipeError:
        return BROKEN_PIPE
    except MemoryError:
        return _complain(Diagnostic("there is not enough memory for this scene at this size"), FAULT_IN_FILES)
    except Exception as fault:
        if os.environ.get("CHANNELRAY_TRACEBACK"):
            raise
        note = "this is a bug in channelray; set CHANNELRAY_TRACEBACK=1 to see where it happened"
        return _complain(Diagnostic(f"{type(fault).__name__}: {fault}", notes=(note,)), INTERNAL_ERROR)


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"channelray {version('channelray')}")
        parser.exit()


def build_parser(configured: Collection[str]) -> argparse.ArgumentParser:
    """Only the `configured` commands are imported and given their options."""
    parser = argparse.ArgumentParser(
        prog="channelray", description="A recursive ray tracer whose shaders read and write named channels."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in configured:
            import_module(f"pipeline.tools.cli.{name}").configure(command)
    return parser


def _parse(words: Sequence[str]) -> argparse.Namespace:
    called = words[0] if words else "--help"
    parser = build_parser([called])
    if called not in COMMANDS and not called.startswith("-"):
        hint = (
            f"; did you mean 'render {called}'?" if os.path.isfile(called) else suggestion(called, COMMANDS)
        )
        parser.error(f"unknown command '{called}'{hint}")
    return parser.parse_args(words)


def _complain(message: object, status: int) -> int:
    with suppress(OSError):
        print(message, file=sys.stderr)
    return status


def _abandon(signal_number: int) -> None:
    if partial_files := sys.modules.get("pipeline.io.partial_files"):
        partial_files.discard_partial_files()
    with suppress(OSError):
        os.write(2, b"channelray: interrupted\n")
    os._exit(128 + signal_number)


def _leave(status: int) -> None:
    try:
        for stream in (sys.stdout, sys.stderr):
            # The language server closes standard output when it ends.
            if stream and not stream.closed:
                stream.flush()
    except BrokenPipeError:
        status = status or BROKEN_PIPE
    except OSError as fault:
        status = _complain(Diagnostic(f"cannot write the output: {fault.strerror}"), FAULT_IN_FILES)
    os._exit(status)
