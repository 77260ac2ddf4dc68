"""The rays of irradiance probes: one for each cell of a panorama, and more where the light has edges.

They go in bundles of 16 from one probe: a tile of 4 by 4 cells, or 4 by 4 points within one cell. Emitters
are also sampled from each probe: large ones with multiple importance sampling, and small ones by that alone.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from pipeline.rendering.bake.bake_queries import EMITTER_SAMPLES, BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, light_of, packed, planes_of
from pipeline.rendering.bake.probe_layout import ProbeLayout
from pipeline.rendering.bake.sky_sampling import Sky
from pipeline.scheduler.baked.lat_long import directions_at
from pipeline.scheduler.baked.small_emitters import (
    density_for_probes,
    sample_large_emitters,
    sample_small_emitters,
)

T = TypeVar("T")

_SIDE = 4
_BUNDLE = _SIDE * _SIDE
# A probe is inside an object if this share of its rays meet the backs of surfaces.
_INSIDE = 0.9
# It is as good as buried if that share of them end within so many cells: they would all show one point.
_TOUCHING_SHARE, _TOUCHING = 0.25, 0.02
# A sun is looked for from this many points, up to this many cells from each probe, to soften its shadows.
_SUN_RAYS, _SUN_REACH = 32, 1.0
# Refining takes at most so many times the rays of a pass, and leaves contrasts below this share of the light.
_MOST_REFINING, _LEAST_CONTRAST = 2, 0.1
# Surfaces read the probes within this many cells. The others count for this much in refining.
_NEAR, _AFAR = 2, 0.1


class ProbeRays:
    """`hit`, `objects` and `planes` are by probe and then by cell. `backs` is the share that meet a back."""

    def __init__(self, tracer: BatchTracer, layout: ProbeLayout, rooms: np.ndarray) -> None:
        rows = _SIDE * max(round(math.sqrt(tracer.scene.bake.irradiance_rays / 2) / _SIDE), 1)
        self._tracer, self._centers, self._cells = tracer, layout.centers, layout.cells[:, None]
        self.sky = Sky(tracer, rows, self._centers[layout.first_fine // 2])
        cells = np.arange(2 * rows * rows).reshape(rows // _SIDE, _SIDE, -1, _SIDE)
        self._tiles = cells.transpose(0, 2, 1, 3).reshape(-1, _BUNDLE)
        self._density = _BUNDLE * cells.size / (4 * math.pi)
        shape = len(self._centers), cells.size
        self.hit, self.planes = np.empty(shape, bool), np.empty((*shape, 3), np.float32)
        is_back, self.objects = np.empty(shape, bool), np.empty(shape, np.int32)

        def note(probes: np.ndarray, tiles: np.ndarray, seen: np.ndarray) -> None:
            places = probes[:, None], self._tiles[tiles]
            self.hit[places], is_back[places] = seen["hit"], np.isin(seen["back_of"], rooms, invert=True)
            self.planes[places] = planes_of(seen, self._centers[probes, None])
            self.objects[places] = seen["object"]

        self._send_tiles(BakeQuery.FIND, np.ones((shape[0], len(self._tiles)), bool), note)
        self.backs = is_back.mean(axis=1)
        self._closeness = np.einsum("pci,pci->pc", self.planes, self.planes) * self._cells**2
        is_touching = (self._closeness > _TOUCHING**-2).mean(axis=1) > _TOUCHING_SHARE
        self.is_buried = (self.backs > _INSIDE) | is_touching

    @contextmanager
    def _probing(self, spread: float) -> Iterator[None]:
        tracer = self._tracer
        changes = (
            {"emitter_density": density_for_probes.address()} if tracer.world.fields["small_emitters"] else {}
        )
        with (
            self.sky.as_background(),
            tracer.changed(**changes),
            tracer.with_rays(spread=spread, density=self._density),
        ):
            yield

    def _send(
        self,
        bake_query: BakeQuery,
        chosen: np.ndarray,
        bundles: np.ndarray,
        consume: Callable[[np.ndarray, np.ndarray, np.ndarray], T],
    ) -> list[T]:
        """`chosen` is by probe and then by bundle. `consume` is given probes, bundles, and rows of hits."""
        probes, numbers = np.nonzero(chosen)

        def some(rays: slice) -> tuple[np.ndarray, np.ndarray]:
            span = slice(rays.start // _BUNDLE, rays.stop // _BUNDLE)
            return probes[span], numbers[span]

        def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
            starts, ways = some(rays)
            return self._centers[starts].repeat(_BUNDLE, axis=0), bundles[ways].reshape(-1, 3)

        spread = math.sqrt(4 * math.pi / (len(bundles) * _BUNDLE))
        with self._probing(spread):
            return self._tracer.send(
                bake_query,
                len(probes) * _BUNDLE,
                aim,
                lambda rays, seen: consume(*some(rays), seen.reshape(-1, _BUNDLE)),
                _BUNDLE,
            )

    def _send_tiles(self, bake_query: BakeQuery, chosen: np.ndarray, consume: Callable[..., T]) -> list[T]:
        return self._send(bake_query, chosen, self.sky.directions[self._tiles], consume)

    def gather(
        self,
        bake_query: BakeQuery,
        keep: Callable[[np.ndarray, np.ndarray], Any] = lambda *_: None,
        among: np.ndarray | bool = True,
    ) -> tuple[np.ndarray, list[Any]]:
        """The radiance by cell and then by probe, and what `keep` makes of places in it and their hits.

        Probes that are not `among` those wanted show the sky.
        """
        radiance = self.sky.means[:, None].repeat(len(self._centers), axis=1)

        def note(probes: np.ndarray, tiles: np.ndarray, seen: np.ndarray) -> Any:
            places = (self._tiles[tiles] * len(self._centers) + probes[:, None]).reshape(-1)
            radiance.reshape(-1, 3)[places] = seen["light"].reshape(-1, 3)
            return keep(places, seen.reshape(-1))

        # Only a medium can change what a miss brings.
        chosen = self.hit[:, self._tiles].any(axis=2) | self._tracer.engine.mode.media
        is_wanted = among & ~self.is_buried
        kept = self._send_tiles(bake_query, chosen & is_wanted[:, None], note)
        self._soften_suns(bake_query, radiance, np.flatnonzero(is_wanted))
        return radiance, kept

    def _soften_suns(self, bake_query: BakeQuery, radiance: np.ndarray, probes: np.ndarray) -> None:
        """One ray would put each probe in full sun or none, and shadows would take the grid's shape."""
        sky = self.sky
        if not len(sky.suns) or not len(probes):
            return
        ways = np.searchsorted(sky.shares.cumsum(), (np.arange(_SUN_RAYS) + 0.5) / _SUN_RAYS)
        closeness = (self.planes[probes[:, None], ways] * sky.directions[ways]).sum(axis=-1)
        reach = _SUN_REACH * self._cells[probes] * np.resize([1, 0.5, 0.8], _SUN_RAYS)
        steps = 1 / np.maximum(closeness * 1.25, 1 / reach)
        origins = (self._centers[probes, None] + steps[..., None] * sky.directions[ways]).reshape(-1, 3)

        def look_for(sun: int) -> np.ndarray:
            chunks = self._tracer.send(
                bake_query,
                len(origins),
                lambda rays: (origins[rays], sky.directions[sun]),
                light_of,
                _SUN_RAYS,
            )
            return np.concatenate(chunks).reshape(-1, _SUN_RAYS, 3).mean(axis=1)

        with self._probing(1 / sky.rows):
            for sun in sky.suns:
                radiance[sun, probes] = look_for(sun)

    def _contrasts(self, radiance: np.ndarray) -> np.ndarray:
        """How much each cell's ray may be off, as a share of its probe's light, where that matters."""
        sky, light = self.sky, np.nan_to_num(np.abs(radiance) @ np.ones(3, np.float32), posinf=0)
        mean = sky.shares @ light
        light[sky.suns] = np.minimum(light[sky.suns], mean)

        def around(values: np.ndarray) -> list[np.ndarray]:
            rows = values.reshape(sky.rows, -1, len(mean))
            above, below = np.concatenate([rows[:1], rows[:-1]]), np.concatenate([rows[1:], rows[-1:]])
            return [above, below, np.roll(rows, 1, axis=1), np.roll(rows, -1, axis=1), rows]

        # A noisy ray must have no say in whether it is kept, or the bright ones would be lost.
        others = around(light)[: 4 if self._tracer.is_noisy else 5]
        spread = (np.maximum.reduce(others) - np.minimum.reduce(others)) * np.any(around(self.hit.T), axis=0)
        is_near = self._closeness.max(axis=1) > _NEAR**-2
        worth = np.where(is_near, 1, _AFAR) * ~self.is_buried / (mean + 0.1 * mean.mean() + 1e-30)
        contrasts = spread.reshape(light.shape) * packed(worth) * (sky.shares * len(sky.shares))[:, None]
        contrasts[sky.suns] = 0
        return contrasts

    def refine(self, bake_query: BakeQuery, radiance: np.ndarray) -> None:
        """Adaptive supersampling. Edges that fall between the rays would make neighbouring probes differ."""
        contrasts, rows = self._contrasts(radiance), self.sky.rows
        most = _MOST_REFINING * contrasts.size // _BUNDLE
        chosen = contrasts > max(np.partition(contrasts, -most, axis=None)[-most], _LEAST_CONTRAST)
        # No two points share a row or a column, so level and upright edges are found 16 times as finely.
        order = np.arange(_BUNDLE)
        within = (order + 0.5) / _BUNDLE, (order % _SIDE * _SIDE + order[::-1] // _SIDE + 0.5) / _BUNDLE
        down, across = (
            cells[:, None] + steps
            for cells, steps in zip(np.divmod(np.arange(len(chosen)), 2 * rows), within, strict=True)
        )
        areas = np.sin(down * math.pi / rows)
        areas = packed(areas / areas.sum(axis=1, keepdims=True))

        def note(probes: np.ndarray, cells: np.ndarray, seen: np.ndarray) -> None:
            radiance[cells, probes] = (areas[cells, None] @ seen["light"])[:, 0]

        self._send(bake_query, chosen.T, directions_at(rows, down, across), note)

    def sample_emitters(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The irradiance from the large ones and from the small, by corner of a map and then by probe."""
        fields = self._tracer.world.fields
        if not fields["emitters"]:
            return None, None
        if not fields["small_emitters"]:
            return self._emitted(fields["sample_emitters"], self._density), None
        large = self._emitted(sample_large_emitters.address(), self._density)
        return large, self._emitted(sample_small_emitters.address(), 0)

    def _emitted(self, sampler: int, density: float) -> np.ndarray:
        def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
            return self._centers[np.arange(rays.start, rays.stop) // EMITTER_SAMPLES], self.sky.directions[0]

        def irradiance(_: slice, seen: np.ndarray) -> np.ndarray:
            seen = seen.reshape(-1, EMITTER_SAMPLES)
            return self.sky.weights(packed(seen["direction"])) @ packed(seen["light"])

        tracer, total = self._tracer, len(self._centers) * EMITTER_SAMPLES
        with (
            tracer.changed(sample_emitters=sampler),
            tracer.with_rays(spread=1 / self.sky.rows, density=density),
        ):
            chunks = tracer.send(BakeQuery.EMITTERS, total, aim, irradiance, EMITTER_SAMPLES)
        return packed(np.concatenate(chunks).transpose(1, 0, 2))
