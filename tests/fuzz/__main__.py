"""Runs cases in child processes, so that a crash or a hang is reported like any other fault."""

import argparse
import multiprocessing
import os
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tests.fuzz.kinds import KINDS, run_case

# Of processor time, so that a busy machine makes no false hangs.
LONGEST_CASE_SECONDS = 30
# Loaded machine code is never freed, so each child does only this many.
BATCH = 2500


def _child(kind, numbers, folder, pipe):
    for number in numbers:
        signal.setitimer(signal.ITIMER_PROF, LONGEST_CASE_SECONDS)
        try:
            pipe.send(("accepted" if run_case(kind, number, folder) else "refused", ""))
        except Exception:
            pipe.send(("failed", traceback.format_exc(limit=-3)[-1500:]))


def _outcomes(kind, numbers, folder):
    """An outcome and its explanation for each number."""
    while numbers:
        (reading, writing), batch = multiprocessing.Pipe(duplex=False), numbers[:BATCH]
        child = multiprocessing.Process(target=_child, args=(kind, batch, folder, writing), daemon=True)
        child.start()
        writing.close()
        for _ in batch:
            numbers = numbers[1:]
            try:
                yield reading.recv()
            except EOFError:
                child.join()
                yield "failed", "it hung" if child.exitcode == -signal.SIGPROF else f"exit {child.exitcode}"
                break
        child.join()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="in all, shared among the kinds")
    parser.add_argument("--first", type=int, default=0, help="the number, and so the seed, of the first case")
    parser.add_argument("--kind", choices=KINDS, action="append", help="default: all")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the last case's files")
    arguments, failures = parser.parse_args(), 0
    kinds = arguments.kind or list(KINDS)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("CHANNELRAY_CACHE", os.path.join(scratch, "cache"))
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for kind in kinds:
            cases = arguments.cases * KINDS[kind].share // sum(KINDS[each].share for each in kinds)
            numbers, counts = range(arguments.first, arguments.first + cases), Counter()
            for number, (outcome, why) in zip(numbers, _outcomes(kind, numbers, folder), strict=True):
                counts[outcome] += 1
                if why:
                    print(f"FAILED {parser.prog} --kind {kind} --first {number} --cases 1\n{why}", flush=True)
            tally = ", ".join(f"{counts[name]:,} {name}" for name in ("accepted", "refused", "failed"))
            print(f"{kind}: {cases:,} cases, {tally}", flush=True)
            failures += counts["failed"]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
