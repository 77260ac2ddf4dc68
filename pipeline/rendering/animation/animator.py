"""Animation: a renderer for each frame, reusing the geometry and kernels that do not change."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

import materials
from pipeline.graph.bindings import Binder, Use
from pipeline.graph.library import Declarations
from pipeline.graph.recipes import Role
from pipeline.rendering.devices import renderer_for
from pipeline.rendering.entry import SceneSource, post_process, scene_from
from pipeline.rendering.motion_blur import Shutter
from pipeline.rendering.poses import Poses
from pipeline.rendering.recording import Recording, channels_in
from pipeline.rendering.renderer import Renderer
from pipeline.rendering.result import Result
from pipeline.rendering.threads import available_threads
from pipeline.scene import Scene
from pipeline.scene.keyframing import at_frame
from vsl.diagnostics import UserError
from vsl.inputs import Stamp, noting

Progress = Callable[[float], None]
_Count = TypeVar("_Count", int, float)


class Animator:
    """Only its latest renderer may be used, since each sets up the geometry that they share."""

    def __init__(
        self, scene: Scene, threads: int | None = None, channels: Iterable[str] = (), device: str = "cpu"
    ) -> None:
        self._make_renderer = renderer_for(device)
        self.scene, self.channels = scene, channels_in(channels)
        # The user's files that the scene reads, once it is prepared.
        self.files: list[str] = []
        self._threads = threads or available_threads()
        self._poses = Poses(scene, self._threads)
        self._timeline = self._poses.timeline
        self._renderer: Renderer | None = None
        self._seconds: dict[str, float] = {}

    def prepare(self, frames: Sequence[int]) -> None:
        """Checks the frames and sets up the first, which finds the scene's faults early, and its `files`."""
        paths: dict[str, Stamp | None] = {}
        with noting(paths):
            self.check(frames)
            with at_frame(frames[0]):
                self.renderer(frames[0])
        self.files = [
            path for path in paths if os.path.isfile(path) and Path(path).parent != materials.FOLDER
        ]

    def check(self, frames: Sequence[int]) -> None:
        """Raises a fault that only a frame between two keys has, such as a scale that passes through 0."""
        has_keyed_parameters = any(owner[0] in ("materials", "post") for owner in self._timeline.curves)
        declarations = None
        for frame in frames:
            scene = self._timeline.scene_at(frame)
            if has_keyed_parameters:
                with at_frame(frame):
                    # Only the shaders know the types. The first frame needs this renderer anyway.
                    declarations = declarations or self.renderer(frame).shading.declarations
                    self._check_parameters(scene, declarations)

    def _check_parameters(self, scene: Scene, declarations: Declarations) -> None:
        keyed, scene = self._timeline.curves, copy.copy(scene)
        # Any other may be wired to one that has keys, and needs only its material for that.
        scene.materials = {
            name: each if ("materials", name) in keyed else {"use": each.get("use", name)}
            for name, each in scene.materials.items()
        }
        passes = [Use(Role.POST, entry, ("post", index)) for index, entry in enumerate(scene.post)]
        if faults := Binder(scene, passes, lambda *_: declarations).faults:
            raise UserError(*faults)

    def renderer(self, frame: int) -> Renderer:
        if self._renderer is None or self._renderer.scene.render.frame != frame:
            self._seconds = self.take_seconds()
            self._renderer, started = None, perf_counter()
            scene = self._timeline.scene_at(frame)
            geometry = self._poses.geometry_of(scene)
            self._seconds = summed([self._seconds, {"build": perf_counter() - started}])
            self._renderer = self._make_renderer(
                scene, Recording(self.channels), threads=self._threads, geometry=geometry
            )
            if scene.render.shutter:
                self._renderer.expose = Shutter(self._poses).expose
        return self._renderer

    def take_seconds(self) -> dict[str, float]:
        """The time that making renderers has taken since the last call."""
        taken, self._seconds = self._seconds, {}
        if self._renderer:
            taken, self._renderer.seconds = summed([taken, self._renderer.seconds]), {}
        return taken

    def render(self, frame: int, progress: Progress | None = None) -> Result:
        renderer, started = self.renderer(frame), perf_counter()
        result = post_process(renderer, renderer.render_window(progress=progress), perf_counter() - started)
        return result._replace(seconds=result.seconds | self.take_seconds())

    def results(self, frames: Sequence[int], progress: Progress | None) -> Iterator[tuple[int, Result]]:
        def report(done: int, fraction: float) -> None:
            if progress:
                progress((done + fraction) / len(frames))

        for done, frame in enumerate(frames):
            with at_frame(frame):
                result = self.render(frame, partial(report, done))
            report(done, 1)
            yield frame, result

    def cancel(self) -> None:
        """From any thread: ends the frame in hand."""
        if renderer := self._renderer:
            renderer.cancel()


def summed(counts: Iterable[dict[str, _Count]]) -> dict[str, _Count]:
    total: dict[str, _Count] = {}
    for each in counts:
        for name, count in each.items():
            total[name] = total.get(name, 0) + count
    return total


def render_frames(
    scene: SceneSource,
    frames: Iterable[int],
    *,
    channels: Sequence[str] = (),
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    **settings: Any,
) -> Iterator[tuple[int, Result]]:
    """Each frame's number and its result, in turn. `progress` hears the fraction of all that is done.

    `settings` are keys of [render], for this call.
    """
    animator, frames = Animator(scene_from(scene, settings), threads, channels, device), list(frames)
    animator.check(frames)
    yield from animator.results(frames, progress)
