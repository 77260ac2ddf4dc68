"""What is shown of a picture: its finished light, or one channel."""

from typing import NamedTuple

import numpy as np

from pipeline.debug.pictures import visualise
from pipeline.images.srgb import encode_bytes
from pipeline.post import BadPixel, run_passes
from pipeline.studio.refinement import Step
from vsl.channels import Channel


class Shown(NamedTuple):
    """`values` are the numbers behind the 8-bit `pixels`, and `span` the range that the colours cover."""

    values: np.ndarray
    pixels: np.ndarray
    span: tuple[float, float] | None
    bad_pixel: BadPixel | None


def shown(step: Step, channel: Channel | None) -> Shown:
    if channel is None:
        picture, _, bad_pixel = run_passes(step.renderer, step.exposed)
        return Shown(picture, encode_bytes(picture), None, bad_pixel)
    is_finished = channel.name in step.renderer.outputs.finished
    source = run_passes(step.renderer, step.exposed) if is_finished else step.exposed
    values = source.channels[channel.name]
    pixels, low, high = visualise(channel, values)
    return Shown(values, pixels, (low, high), None)


def value_at(values: np.ndarray, size: tuple[int, int], x: int, y: int) -> list[str]:
    """As text, since JSON has no infinity. `values` may be coarser than the picture's `size`."""
    (width, height), (rows, columns) = size, values.shape[:2]
    if not (0 <= x < width and 0 <= y < height):
        return []
    parts = np.atleast_1d(values[y * rows // height, x * columns // width]).tolist()
    return [f"{part:.4g}" if isinstance(part, float) else str(part).lower() for part in parts]
