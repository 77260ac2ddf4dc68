"""When to build light buffers: during the render, for each light whose shadow rays prove to be scattered.

A buffer changes no result. The thread that finds that one would pay builds it, while the others trace.
"""

import threading
from collections.abc import Callable

import numpy as np

from pipeline.geometry import Geometry
from pipeline.geometry.light_buffer import may_have_buffer, occluded_by_buffer
from pipeline.geometry.light_buffer_builder import BuiltBuffer, Hulls, hulls_of

# Building one costs about as much as it saves on so many single rays: for each primitive, and at least.
_RAYS_PER_PRIMITIVE, _FEWEST_RAYS = 3, 50_000
# Coherent packets gain nothing from one.
_FEWEST_SINGLE_RAYS_PER_PACKET = 1
# In all the buffers together, at about 100 bytes each.
_MOST_PRIMITIVES = 1 << 21


class LightBuffers:
    def __init__(self, geometry: Geometry, lights: np.ndarray) -> None:
        self._geometry, self._lights, self._lock = geometry, lights, threading.Lock()
        size = int(np.diff(geometry.flat.tree_starts)[-1])
        self._cost = _RAYS_PER_PRIMITIVE * size + _FEWEST_RAYS
        self._room = _MOST_PRIMITIVES // size if size and may_have_buffer(geometry.features) else 0
        self._is_open = (lights["area"] == 0) & (lights["radius"] == 0) & (self._room > 0)
        self._is_wanted = bool(self._is_open.any())
        self._packets, self._single_rays, self._before = np.zeros((3, len(lights)))
        self._addresses, self._routine = np.zeros(len(lights), np.uint64), 0
        self._hulls: Hulls | None = None
        self.built: dict[int, BuiltBuffer] = {}

    def begin_film(self) -> None:
        self._before = self._single_rays.copy()

    def update(self, hints: np.ndarray, share_done: float, is_cancelled: Callable[[], bool]) -> None:
        """Takes a thread's counts, builds any buffer that would pay, and hands it all that there are."""
        if not self._is_wanted:
            return
        own = hints[: len(self._lights)]
        if share_done:
            with self._lock:
                self._packets += own["packets"]
                self._single_rays += own["single_rays"]
            own["packets"] = own["single_rays"] = 0
            while not is_cancelled() and (number := self._claim(share_done)) is not None:
                self._build(number)
        if self.built:
            own["buffer"], own["read_buffer"] = self._addresses, self._routine

    def _claim(self, share_done: float) -> int | None:
        with self._lock:
            # After many small films, more are likely to come.
            expected = self._before + (self._single_rays - self._before) * (1 / share_done - 1)
            is_scattered = self._single_rays >= _FEWEST_SINGLE_RAYS_PER_PACKET * self._packets
            gains = (expected - self._cost) * (self._is_open & is_scattered)
            if not self._room or gains[number := int(gains.argmax())] <= 0:
                return None
            self._is_open[number], self._room = False, self._room - 1
            if self._hulls is None:
                self._hulls = hulls_of(self._geometry.flat)
                self._routine = occluded_by_buffer.address(features=self._geometry.features)
            return number

    def _build(self, number: int) -> None:
        assert self._hulls
        light = self._lights[number]
        is_distant = bool(light["distant"])
        buffer = BuiltBuffer(self._hulls, -light["axis"] if is_distant else light["position"], is_distant)
        if not buffer.is_empty:
            self.built[number] = buffer
            self._addresses[number] = buffer.address
