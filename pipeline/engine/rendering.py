"""A whole render, from a scene to its channels."""

from collections.abc import Callable, Iterable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from pipeline.engine.outputs import PICTURE
from pipeline.engine.recording import Recording, names_in, path_named, stage_named
from pipeline.engine.renderer import Exposed, Renderer
from pipeline.geometry import Geometry
from pipeline.scene.schema import Scene
from vsl.channels import Channel
from vsl.diagnostics import Diagnostic
from vsl.types import Stage


class Channels(dict[str, np.ndarray]):
    """Arrays under their channels' proper names, which are also found in any other letter case."""

    def __missing__(self, name: str) -> np.ndarray:
        for proper, array in self.items():
            if proper.lower() == str(name).lower():
                return array
        raise KeyError(f"{name} was not recorded; ask for it with render(scene, channels=[{name!r}])")


class Result(NamedTuple):
    """`image` is the picture after the image passes; `channels` are from before, except those on Image.

    Arrays are linear, with the top row first. `described` has the type and meaning of each channel asked for.
    """

    image: np.ndarray
    channels: dict[str, np.ndarray]
    rays: dict[str, int]
    seconds: dict[str, float]
    warnings: list[Diagnostic]
    described: dict[str, Channel]

    def _repr_png_(self) -> bytes:
        """A notebook shows this."""
        from pipeline.images import encode_png

        return encode_png(self.image)


def render(
    scene: Scene,
    *,
    channels: str | Iterable[str] = (),
    after: str | None = None,
    path: str | Iterable[str] = (),
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
    geometry: Geometry | None = None,
) -> Result:
    stage = None if after is None else stage_named(after)
    recording = Recording(tuple(names_in(channels)), stage, path_named(path))
    renderer = Renderer(scene, recording, threads, geometry)
    started = perf_counter()
    return develop(renderer, renderer.expose(progress=progress), perf_counter() - started)


def develop(renderer: Renderer, exposed: Exposed, seconds: float) -> Result:
    """Runs the image passes on what took `seconds` to expose, and explains any light that is not finite."""
    started, image, bad_pixel = perf_counter(), exposed.picture, None
    arrays = {name: array for name, array in exposed.channels.items() if not name.startswith("Image:")}
    if renderer.scene.post or renderer.outputs.finished:
        from pipeline.post import run_passes

        image, finished, bad_pixel = run_passes(renderer, exposed)
        arrays |= finished
    times = renderer.seconds | {"render": seconds + perf_counter() - started}
    warnings = []
    if exposed.bad_sample or bad_pixel:
        from pipeline.debug.blame import explain_faults

        warnings = explain_faults(renderer, exposed, bad_pixel)
    warnings += _silent_prints(renderer)
    described = renderer.outputs.asked
    channels = Channels({PICTURE: exposed.picture} | {name: arrays[name] for name in described})
    return Result(image, channels, exposed.rays, times, warnings, described)


def _silent_prints(renderer: Renderer) -> list[Diagnostic]:
    """One note, however many there are."""
    prints = renderer.program.prints
    for stage, span in prints.items():
        if stage is not Stage.IMAGE_PROCESSING:
            message = "print() shows nothing in a render; 'channelray trace SCENE --pixel X,Y' shows it"
            return [Diagnostic(message, span, severity="note")]
    message = "print() shows nothing in an image pass; write an Image channel, and 'channelray dump' it"
    return [Diagnostic(message, span, severity="note") for span in prints.values()]
