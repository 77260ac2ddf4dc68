"""Worker threads: their number, their stacks, and the memory that each one traces in."""

import os
import sys
import threading
from collections.abc import Callable, Sequence

import numpy as np

from pipeline.geometry.packets import Hint, Rays
from pipeline.graph.program import Program
from pipeline.rendering.aovs import ROOT_OFFSET
from pipeline.rendering.world_record import WorldRecord
from pipeline.scheduler.thread_state import BUILT_IN_ROWS, Counter, Frame, Medium, Thread
from vsl.lanes import ROW, address, aligned_zeros

MOST_THREADS = 1024
# Beyond the deepest ray: its shadow ray, an environment lookup from a shader there, and a probe from that.
# A walk through a medium takes one more.
SPARE_FRAMES = 5
# Stacks are address space, not memory. The base covers Python, BVH traversal and the longest list of media.
_BASE_STACK = 8 << 20
_STACK_FOR_EACH_RAY = 32 << 10
# The C library reserves this much address space for each thread that allocates.
_ARENA = 64 << 20
_PROGRESS_SECONDS = 0.1
_starting = threading.Lock()


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_threads(wanted: int | None, stack: int = _BASE_STACK) -> int:
    """Under a limit on address space, as `ulimit -v` sets, threads may take up a quarter of it."""
    threads = min(wanted or available_threads(), MOST_THREADS)
    if sys.platform == "linux":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            threads = min(threads, limit // 4 // (stack + _ARENA))
    return max(threads, 1)


def stack_for(program: Program, depth: int) -> int:
    """Enough for the deepest recursion. A kernel stays on the stack only while it is in `trace`."""
    kernel = max((kernel.code.stack for kernel in program.kernels.values()), default=0)
    nested = SPARE_FRAMES + (depth if "trace" in program.builtins else 0)
    size = _BASE_STACK + (depth + SPARE_FRAMES) * _STACK_FOR_EACH_RAY + nested * kernel
    return size + -size % (1 << 16)


class Worker:
    """A Thread record followed by its frames."""

    def __init__(self, world: WorldRecord) -> None:
        frame_size = int(world.fields["frame_size"])
        frame_count = int(world.fields["depth"]) * world.frames_per_level + SPARE_FRAMES
        self.memory = aligned_zeros(ROOT_OFFSET + frame_count * frame_size, np.uint8)
        self.frames = self.memory[ROOT_OFFSET:].reshape(-1, world.side_spacing or frame_size)
        self.fields = self.memory[:ROOT_OFFSET].view(Thread.dtype)[0]
        # One for each light, then for the light tree, the sky and emitters.
        self.hints = Hint.allocate(int(world.fields["light_count"]) + 3)
        self._media = Medium.allocate(world.most_media)
        self.fields["world"], self.fields["root"] = address(world.array), address(self.frames)
        self.fields["hints"], self.fields["media"] = address(self.hints), address(self._media)
        self.counts = np.zeros(len(Counter), np.int64)
        context = Frame.offsets["rays"] + Rays.offsets["context"]
        self.frames[:, context : context + 8].view(np.uint64)[:] = address(self.memory)
        # With no media, nothing writes these; and with no volumes, nothing writes the last.
        for channel, rows in (("Surface:Outside", 1), ("Ray:Medium", 1), ("Surface:MediaFilter", 3)):
            self.frames[:, BUILT_IN_ROWS[channel] :][:, : rows * ROW].view(np.float32)[:] = 1
        for bits, row in world.presets:
            self.frames[:, row : row + ROW].view(np.int32)[:] = bits

    def collect_counts(self) -> None:
        """Often enough that the scheduler's 32-bit counters cannot overflow."""
        self.counts += self.fields["counters"].sum(axis=1)
        self.fields["counters"] = 0


def run_together(
    jobs: Sequence[Callable[[], None]], stop: Callable[[], None], tick: Callable[[], None], stack: int
) -> None:
    """Runs each job on a thread of its own. This thread stays free for Ctrl-C, and to `tick`."""
    failures: list[BaseException] = []
    finished = [threading.Event() for _ in jobs]

    def guarded(job: Callable[[], None], done: threading.Event) -> None:
        try:
            job()
        except BaseException as failure:
            failures.append(failure)
            stop()
        done.set()

    started: list[threading.Event] = []
    try:
        with _starting:
            usual = threading.stack_size(stack)
            try:
                for job, done in zip(jobs, finished, strict=True):
                    threading.Thread(target=guarded, args=(job, done), daemon=True).start()
                    started.append(done)
            except RuntimeError:
                # Out of address space. Tiles are taken, not assigned, so fewer threads do all the work.
                if not started:
                    raise MemoryError from None
            finally:
                threading.stack_size(usual)
        for done in started:
            while not done.wait(_PROGRESS_SECONDS):
                tick()
    except BaseException:
        stop()
        for done in started:
            done.wait()
        raise
    if failures:
        raise failures[0]
