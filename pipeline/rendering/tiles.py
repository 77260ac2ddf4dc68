"""Tile rendering: threads take the film's tiles from a shared counter."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.rendering.film import FilmRecord
from pipeline.rendering.light_buffers import LightBuffers
from pipeline.rendering.threads import Worker
from pipeline.scheduler.thread_state import Counter
from pipeline.scheduler.tile_loop import TileState
from vsl.lanes import address

# Rounds of samples over a tile between two returns to Python.
_BATCH = 32


class BadSample(NamedTuple):
    """The first sample whose light, or an averaged channel, was NaN or infinite, and how many there were."""

    y: int
    x: int
    sample: int
    total: int


def first_bad_sample(parts: Iterable[BadSample | None]) -> BadSample | None:
    bad = [each for each in parts if each]
    return min(bad)._replace(total=sum(each.total for each in bad)) if bad else None


class Rendered(NamedTuple):
    """The picture and the averaged channels each leave out their bad samples.

    `corner` is the column and row, in the whole picture, of the first pixel.
    """

    picture: np.ndarray
    channels: dict[str, np.ndarray]
    rays: dict[str, int]
    bad_sample: BadSample | None
    corner: tuple[int, int] = (0, 0)


class TileJob:
    """Each thread calls `work`, which takes tiles until none is left."""

    def __init__(
        self,
        film: FilmRecord,
        render_tiles: Callable[..., object],
        is_cancelled: Callable[[], bool],
        light_buffers: LightBuffers,
    ) -> None:
        self._light_buffers = light_buffers
        light_buffers.begin_film()
        self._film, self._render_tiles, self._is_cancelled = film, render_tiles, is_cancelled
        self._states: list[np.ndarray] = []

    def work(self, worker: Worker) -> None:
        film, state = self._film, TileState.allocate()
        totals = film.new_totals()
        state["totals"] = address(totals)
        while film.share_taken < 1 and not self._is_cancelled():
            self._light_buffers.update(worker.hints, film.share_taken, self._is_cancelled)
            self._render_tiles(worker.memory, film.array, state, max(1, _BATCH // film.rounds))
            worker.collect_counts()
        self._states.append(state)

    def result(self, workers: Sequence[Worker]) -> Rendered:
        counts = np.sum([worker.counts for worker in workers], axis=0)
        return rendered_from(self._film, np.concatenate(self._states), counts)


def rendered_from(film: FilmRecord, states: np.ndarray, counts: np.ndarray) -> Rendered:
    """From each thread's TileState, and the total of each Counter."""
    bad = states[states["bad_samples"] != 0][["bad_y", "bad_x", "bad_sample", "bad_samples"]].tolist()
    rays = {counter.name.lower(): int(counts[counter]) for counter in Counter}
    rays["terminated"] = rays.pop("depth_stops") + rays.pop("threshold_stops")
    return Rendered(
        film.picture, film.channels(), rays, first_bad_sample(map(BadSample._make, bad)), film.corner
    )
