"""Runs a scene's passes, in order, over what an engine has exposed."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.engine.core import Engine
from pipeline.engine.exposure import Exposed
from pipeline.engine.workers import Worker
from pipeline.scheduler.sheet import PASS_PICTURE, Sheet, filter_rows, image_numbers
from vsl.channels import Channel
from vsl.diagnostics import error
from vsl.lanes import WIDTH, address
from vsl.types import Stage, Type

MOST_PASSES = 1024
_PIXELS_PER_BAND = 8192
_NO_PIXEL = 2**31 - 1


class BadPixel(NamedTuple):
    """The first pixel whose light a pass made NaN or infinite; `entry` is the pass's place in [[post]]."""

    x: int
    y: int
    entry: int
    total: int


class Processed(NamedTuple):
    """`channels` are those that the recording asks for as the last pass left them."""

    picture: np.ndarray
    channels: dict[str, np.ndarray]
    bad_pixel: BadPixel | None = None


def run_passes(engine: Engine, exposed: Exposed, watched: BadPixel | None = None) -> Processed:
    """An engine records what its passes read by itself, in `exposed.channels`.

    A listener hears of the `watched` pixel, and nothing runs after the pass that spoils it.
    """
    if not engine.shading.post and not engine.outputs.finished:
        return Processed(exposed.picture, {})
    images, bad_pixel = _Images(engine, exposed), None
    workers = [Worker(engine.world) for _ in range(min(engine.threads, images.height))]
    for serial, (entry, binding, run) in enumerate(list(_runs(engine))):
        sheets = images.sheets(len(workers))
        sheets["run"], sheets["serial"] = run, serial
        sheets["watched"] = watched.y * images.stride + watched.x if watched else _NO_PIXEL
        _run_pass(engine, workers, sheets, binding)
        images.turn_over()
        if bad_pixel is None and (total := int(sheets["bad_pixels"].sum())):
            y, x = divmod(int(sheets["first_bad"].min()), images.stride)
            bad_pixel = BadPixel(x, y, entry, total)
            if watched:
                break
    finished = {name: images.pixels(channel.name) for name, channel in engine.outputs.finished.items()}
    return Processed(images.pixels(PASS_PICTURE), finished, bad_pixel)


def _runs(engine: Engine) -> Iterator[tuple[int, int, int]]:
    """An entry of [[post]], its binding and the run's number. An int parameter `passes` repeats an entry."""
    scene, shading, total = engine.scene, engine.shading, 0
    for entry, binding in enumerate(shading.post):
        bound, runs, word = shading.bindings[binding], 1, 0
        (layer,) = bound.recipe.layers
        for name, parameter in shading.declarations.materials[layer.material].parameters.items():
            if name == "passes" and parameter.type is Type.INT:
                runs = int(np.frombuffer(bound.parameters, np.int32)[word])
            word += parameter.type.size
        total += runs
        if runs < 0 or total > MOST_PASSES:
            message = f"'passes' cannot be {runs}: a scene may run from 0 to {MOST_PASSES:,} passes in all"
            raise error(message, scene.locate("post", entry, "passes"))
        yield from ((entry, binding, run) for run in range(runs))


def _run_pass(engine: Engine, workers: list[Worker], sheets: np.ndarray, binding: int) -> None:
    native, height = filter_rows.native(), int(sheets["height"][0])
    rows = max(1, _PIXELS_PER_BAND // int(sheets["width"][0]))
    bands = itertools.count(0, rows)

    def work(worker: Worker) -> None:
        # Each thread writes its own copy, far from the others'.
        place, sheet = workers.index(worker), Sheet.allocate()
        sheet[0] = sheets[place]
        while (top := next(bands)) < height and not engine.is_cancelled:
            native(worker.memory, sheet, binding, top, min(top + rows, height))
        sheets[place] = sheet[0]

    engine.run(workers, work)


class _Images:
    """Every Image channel in use. One that some pass writes has a second array, and the two take turns."""

    def __init__(self, engine: Engine, exposed: Exposed) -> None:
        self.height, self.width = exposed.picture.shape[:2]
        self.stride = self.width + -self.width % WIDTH
        self._channels = engine.shading.declarations.channels
        self._numbers, program = image_numbers(self._channels), engine.program
        wanted = {channel.name for channel in engine.outputs.finished.values()}
        used = {PASS_PICTURE, *wanted, *program.read_in(Stage.IMAGE_PROCESSING), *program.writes}
        given = exposed.channels | {PASS_PICTURE: exposed.picture}
        self._before = {
            name: self._planes(self._channels[name], given.get(name)) for name in used & self._numbers.keys()
        }
        self._after = {
            name: np.zeros_like(self._before[name]) for name in program.writes & self._before.keys()
        }
        self._addresses = np.zeros((2, len(self._numbers)), np.uint64)
        self._written = np.zeros(len(self._numbers), np.int32)

    def _planes(self, channel: Channel, pixels: np.ndarray | None) -> np.ndarray:
        kind = np.int32 if channel.type in (Type.BOOL, Type.INT) else np.float32
        planes = np.zeros((channel.type.size, self.height, self.stride), kind)
        if pixels is not None:
            planes[..., : self.width] = np.atleast_3d(pixels).transpose(2, 0, 1)
        return planes

    def sheets(self, count: int) -> np.ndarray:
        for addresses, images in zip(self._addresses, (self._before, self._after), strict=True):
            for name, planes in images.items():
                addresses[self._numbers[name]] = address(planes)
        sheets = Sheet.allocate(count)
        sheets["before"], sheets["after"] = map(address, self._addresses)
        sheets["written"], sheets["first_bad"] = address(self._written), _NO_PIXEL
        sheets["width"], sheets["height"], sheets["stride"] = self.width, self.height, self.stride
        return sheets

    def turn_over(self) -> None:
        for name in self._after:
            if self._written[self._numbers[name]]:
                self._before[name], self._after[name] = self._after[name], self._before[name]
        self._written[:] = 0

    def pixels(self, name: str) -> np.ndarray:
        planes = self._before[name][..., : self.width]
        if len(planes) > 1:
            return np.stack(list(planes), axis=-1)
        return planes[0] != 0 if self._channels[name].type is Type.BOOL else planes[0].copy()
