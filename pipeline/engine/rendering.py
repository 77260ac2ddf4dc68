"""A whole render, from a scene to its channels."""

from collections.abc import Callable, Iterable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from pipeline.engine.outputs import PICTURE
from pipeline.engine.recording import Recording
from pipeline.engine.renderer import Renderer
from pipeline.scene.schema import Scene
from vsl.diagnostics import Diagnostic


class Result(NamedTuple):
    """`image` is the finished picture. Arrays are linear, with the top row first."""

    image: np.ndarray
    channels: dict[str, np.ndarray]
    rays: dict[str, int]
    seconds: dict[str, float]
    warnings: list[Diagnostic]


def render(
    scene: Scene,
    *,
    channels: Iterable[str] = (),
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Result:
    renderer = Renderer(scene, Recording(tuple(channels)), threads)
    started = perf_counter()
    exposed = renderer.expose(progress=progress)
    seconds = renderer.seconds | {"render": perf_counter() - started}
    warnings = []
    if bad := exposed.bad_sample:
        warnings.append(
            Diagnostic(f"{bad.total} samples are not finite, from pixel {bad.x},{bad.y}", severity="warning")
        )
    return Result(
        exposed.picture, {PICTURE: exposed.picture} | exposed.channels, exposed.rays, seconds, warnings
    )
