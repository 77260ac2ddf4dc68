"""The studio's state, and the one thread that changes it.

The thread takes all the commands that have piled up, and then makes one step of the picture. So a burst of
changes costs one render, and nothing else ever touches the scene or its geometry.
"""

import os
import queue
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from time import perf_counter

import numpy as np

from pipeline.debug.blame import explain_faults
from pipeline.debug.graph import shader_graph
from pipeline.debug.tracing import check_sample, trace_pixel
from pipeline.live import wait_for_change
from pipeline.scene import Scene, load
from pipeline.studio import messages, views
from pipeline.studio.board import Board, Post
from pipeline.studio.document import Document
from pipeline.studio.edits import Edits
from pipeline.studio.messages import Command, Edit, Graph, Open, Probe, Save, Trace, View
from pipeline.studio.presets import presets
from pipeline.studio.refinement import Pace, Refinement, Step
from pipeline.studio.saving import why_not_saveable
from vsl.diagnostics import Diagnostic, UserError, error

# A drag is taken to have paused after this long. Refining sooner would flicker between rough and sharp.
_PAUSE_SECONDS = 0.15


class Session:
    """`read` loads the scene at `path`. Use it as a context manager, which runs its thread."""

    def __init__(self, path: str, read: Callable[[], Scene], threads: int | None = None) -> None:
        self.board, self._threads = Board(), threads
        self._own_path, self._read_own = path, read
        self._menu = presets()
        own = [name for name, other in self._menu.items() if os.path.realpath(path) == other]
        self._name = own[0] if own else messages.printable(os.path.basename(path))
        self._menu = {self._name: path} | self._menu | {self._name: path}
        self._edits = {name: Edits() for name in self._menu}
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._stop_watching = threading.Event()
        self._channel: str | None = None
        self._answers, self._version, self._is_dragging, self._must_restart = "", 0, False, False
        self._refinement: Refinement | None = None
        self._steps: Iterator[None] | None = None
        self._pause, self._pace = 0.0, Pace()
        self._file_faults: list[Diagnostic] = []
        self._probed: tuple[np.ndarray, tuple[int, int]] | None = None

    def __enter__(self) -> "Session":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon()
        self._tasks.put(None)
        self._thread.join()

    def ask(self, command: Command, reply: Post) -> None:
        """From any thread. It never waits."""
        if isinstance(command, Probe):
            value = views.value_at(*self._probed, command.x, command.y) if self._probed else []
            reply("probe", messages.text("probe", x=command.x, y=command.y, value=value))
            return
        if isinstance(command, Edit | View | Open):
            self._abandon()
        self._tasks.put(partial(self._obey, command, reply))

    def _abandon(self) -> None:
        if self._refinement:
            self._refinement.abandon()

    def _work(self) -> None:
        # Half a second, while the browser starts, that the first edit of a shader is then spared.
        import_module("pipeline.shading.compiler"), import_module("vsl.front")
        self._open(self._name)
        while True:
            try:
                wait = 0 if self._must_restart else self._pause if self._steps else None
                task = self._tasks.get(timeout=wait)
            except queue.Empty:
                self._advance()
                continue
            if task is None:
                self._stop_watching.set()
                return
            task()

    def _obey(self, command: Command, reply: Post) -> None:
        kind, faults = type(command).__name__.lower(), list[Diagnostic]()
        if isinstance(command, Edit | View | Open):
            self._answers, self._must_restart = command.id, True
            self._is_dragging = isinstance(command, Edit) and command.dragging
        with _catching(faults):
            answer = self._answer(command)
            if answer is not None:
                reply(kind, messages.text(kind, id=command.id, **answer))
        if faults:
            reply(kind, messages.text(kind, id=command.id, faults=list(map(messages.described, faults))))
        self._publish_values()

    def _answer(self, command: Command) -> dict[str, object] | None:
        document = self._document
        match command:
            case Edit():
                document.edits.change(document.require().scene, command.values)
            case View(channel=channel):
                self._channel = None if channel is None else document.channel_named(channel)
            case Open(preset=name):
                if name not in self._menu:
                    raise error(f"there is no example '{name[:100]}'")
                self._open(name)
            case Save():
                document.save()
                self._reload()
                return {"file": messages.printable(os.path.basename(document.path))}
            case Graph():
                return {"svg": shader_graph(document.scene(), document.require().geometry).to_svg()}
            case Trace(x=x, y=y, sample=sample):
                scene = document.scene()
                try:
                    check_sample(scene, x, y, sample)
                except ValueError as fault:
                    raise error(str(fault)) from None
                ray = trace_pixel(scene, x, y, sample, document.require().geometry)
                return {"x": x, "y": y, "sample": sample, "ray": ray.to_json()}
        return None

    def _open(self, name: str) -> None:
        self._name, path = name, self._menu[name]
        read = self._read_own if path == self._own_path else partial(load, path)
        self._document, self._pace = Document(path, read, self._edits[name], self._threads), Pace()
        self._reload()

    def _reload(self) -> None:
        document, self._file_faults, self._is_dragging = self._document, [], False
        with _catching(self._file_faults):
            document.reload()
        self._watch()
        loaded = document.loaded
        channels = loaded.channels if loaded else {}
        self._channel = self._channel if self._channel in channels else None
        self._steps, self._must_restart = None, not self._file_faults
        scene = messages.text(
            "scene",
            name=self._name,
            presets=list(self._menu),
            groups=loaded.groups if loaded else [],
            channels=[(channel.name, channel.meaning) for channel in channels.values()],
            unsaveable=messages.printable(why_not_saveable(document.path) or ""),
        )
        self.board.publish("scene", scene)
        self._publish_values()
        self._publish_faults([])
        self.board.publish("reloaded", messages.text("reloaded", version=self._version))

    def _watch(self) -> None:
        self._stop_watching.set()
        stop = self._stop_watching = threading.Event()
        stamps = self._document.live.stamps()

        def watch() -> None:
            if wait_for_change(stamps, stop) and not stop.is_set():
                self._abandon()
                self._tasks.put(self._reload)

        threading.Thread(target=watch).start()

    def _advance(self) -> None:
        if self._must_restart:
            self._must_restart, self._steps = False, self._picture() if self._document.loaded else None
        faults: list[Diagnostic] = []
        with _catching(faults):
            if self._steps and next(self._steps, True):
                self._steps = None
        if faults:
            self._steps = None
            self._publish_faults(faults)

    def _picture(self) -> Iterator[None]:
        """Publishes a frame each time that it is resumed."""
        started, scene, document = perf_counter(), self._document.scene(), self._document
        channel = document.require().channels[self._channel] if self._channel else None
        self._version += 1
        self._refinement = Refinement(scene, partial(document.renderer, channel=self._channel), self._pace)
        for number, step in enumerate(self._refinement.steps(self._is_dragging)):
            if step.is_whole or not scene.post:
                view = views.shown(step, channel)
                if step.renderer.is_cancelled:
                    return
                self._publish_frame(scene, step, view, perf_counter() - started)
            if step.progress == 1:
                is_bad = step.exposed.bad_sample or view.bad_pixel
                self._publish_faults(
                    explain_faults(step.renderer, step.exposed, view.bad_pixel) if is_bad else []
                )
            elif number == 0:
                self._publish_faults([])
            self._pause = _PAUSE_SECONDS if number == 0 and self._is_dragging else 0
            yield None

    def _publish_frame(self, scene: Scene, step: Step, view: views.Shown, seconds: float) -> None:
        self._probed, camera = (view.values, scene.render.size), scene.camera
        frame = messages.frame(
            view.pixels,
            answers=self._answers,
            version=self._version,
            size=scene.render.size,
            samples=step.samples,
            progress=step.progress,
            seconds=seconds,
            channel=self._channel,
            span=view.span,
            camera={
                "position": camera.position,
                "basis": camera.basis(),
                "up": camera.up,
                "pitch": camera.pitch(scene.render.size),
                "is_custom": camera.material is not None,
            },
        )
        self.board.publish("frame", frame)

    def _publish_values(self) -> None:
        edits = list(self._document.edits.values.items())
        self.board.publish(
            "values", messages.text("values", answers=self._answers, edits=edits, channel=self._channel)
        )

    def _publish_faults(self, of_picture: list[Diagnostic]) -> None:
        faults = list(map(messages.described, self._file_faults or of_picture))
        self.board.publish("faults", messages.text("faults", faults=faults))


@contextmanager
def _catching(faults: list[Diagnostic]) -> Iterator[None]:
    """Whatever goes wrong, the studio says so and goes on, for it may hold unsaved changes."""
    try:
        yield
    except UserError as fault:
        faults += fault.diagnostics
    except MemoryError:
        faults.append(Diagnostic("there is not enough memory for this scene at this size"))
    except Exception as fault:
        traceback.print_exc()
        faults.append(Diagnostic(f"{type(fault).__name__}: {fault}", notes=("this is a bug in channelray",)))
