"""Distributed rendering: splits frames into tasks, and assembles what the workers return."""

from collections.abc import Generator, Iterable, Sequence
from time import perf_counter
from typing import Any

from pipeline.rendering.animation.animator import Animator, Progress, summed
from pipeline.rendering.entry import SceneSource, post_process, scene_from
from pipeline.rendering.film import Window
from pipeline.rendering.result import Result
from pipeline.scene.keyframing import at_frame
from pipeline.tools.cluster.connection import connected, workers_of
from pipeline.tools.cluster.dispatch import register_plugins, run_tasks
from pipeline.tools.cluster.scene_bundle import pack
from pipeline.tools.cluster.windows import joined, windows
from pipeline.tools.cluster.worker_session import Task, TileResult, as_asked

# With fewer frames than this for each worker, some would stand idle for much of the time.
_FRAMES_PER_WORKER = 2
_TILES_PER_WORKER = 16


def render_frames(
    scene: SceneSource,
    frames: Iterable[int],
    address: str,
    *,
    channels: Sequence[str] = (),
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Generator[tuple[int, Result]]:
    """Each frame's number and its result, with only the `channels` asked for, in the order of finishing.

    `address` is a scheduler's, or "local". `threads` is the most that any one machine uses. `settings` are
    keys of [render], for this call.
    """
    scene, frames = scene_from(scene, settings), list(dict.fromkeys(frames))
    if frames:
        animator = Animator(scene, threads, channels)
        animator.prepare(frames)
        yield from distribute(animator, frames, address, threads, progress)


def distribute(
    animator: Animator, frames: list[int], address: str, threads: int | None, progress: Progress | None
) -> Generator[tuple[int, Result]]:
    """As `render_frames`, for an animator that is prepared."""
    scene, shaders = animator.scene, animator.renderer(frames[0]).shading.declarations.sources
    bundle = pack(scene, animator.files, (source.path for source in shaders))._replace(
        channels=animator.channels
    )
    with connected(address, threads) as client:
        workers = len(workers_of(client))
        cuts: list[Window | None] = [None]
        if len(frames) < _FRAMES_PER_WORKER * workers:
            cuts = [
                *windows(Window(*scene.render.window), max(1, _TILES_PER_WORKER * workers // len(frames)))
            ]
        tasks = [Task(frame, window, workers) for frame in frames for window in cuts]
        gathered: dict[int, dict[Window, TileResult]] = {}
        plugin = register_plugins(client, bundle, threads)
        for done, (task, output) in enumerate(run_tasks(client, plugin, tasks), 1):
            if progress:
                progress(done / len(tasks))
            if task.window is None:
                yield task.frame, output._replace(encoding=scene.encoding())
                continue
            tiles = gathered.setdefault(task.frame, {})
            tiles[task.window] = output
            if len(tiles) == len(cuts):
                yield task.frame, _post_processed(animator, task.frame, gathered.pop(task.frame))


def _post_processed(animator: Animator, frame: int, tiles: dict[Window, TileResult]) -> Result:
    """Image passes look across the edges of tiles, so they run here on the whole frame."""
    with at_frame(frame):
        renderer, started = animator.renderer(frame), perf_counter()
        rendered = joined(
            Window(*renderer.scene.render.window), {window: tile.rendered for window, tile in tiles.items()}
        )
        # A pass may use a baked lookup, and a bad sample is explained by tracing it again.
        if renderer.scene.post or rendered.bad_sample:
            renderer.bake()
        result = post_process(renderer, rendered, perf_counter() - started)
    here = result.seconds | animator.take_seconds()
    seconds = summed([here, *(tile.seconds for tile in tiles.values())])
    return as_asked(result)._replace(seconds=seconds)
