"""Baking the irradiance grid (an irradiance volume): light probes, gathered one bounce at a time."""

from itertools import count, product

import numpy as np

from pipeline.rendering.bake.bake_queries import BakeQuery
from pipeline.rendering.bake.batch_tracer import BatchTracer, packed
from pipeline.rendering.bake.matte_shading import shading_as_matte
from pipeline.rendering.bake.probe_layout import OUTER_CELLS, ProbeLayout
from pipeline.rendering.bake.probe_rays import ProbeRays
from pipeline.rendering.bake.probe_walls import Neighborhoods
from pipeline.rendering.bake.region import Region
from pipeline.scheduler.baked.irradiance_lookup import MAP_ROWS, Grid, Probe, in_the_open, irradiance_at
from pipeline.scheduler.baked.lat_long import corner_directions
from vsl.lanes import address

# A probe that sees this share of the sky first takes the surfaces around it to be as bright as the sky.
_OPEN = 0.15
_CREVICE = 2
_WEDGE_PASSES = 3
# Passes end early once they change the light of surfaces by less than this share.
_SETTLED = 1e-3
# With no `bounces`, they go on until the rest would add less than this share.
_MISSING = 0.03
# They go on past `bounces` while they take this share of the light from this share of the probes.
_FADING, _FADING_PROBES, _MOST_PASSES = 0.05, 0.1, 16
# As a share of the mean. Light that is fainter need not settle.
_DARK = 0.01
# A probe is behind a wall if this share of its rays meet the backs of surfaces.
_BEHIND = 0.4
# A probe's weight where it cannot see the point. It matters only if none of the eight can.
_LAST_RESORT = 1e-6
# The weight of a buried probe that shows the mean of a ring. With none, light would jump at the cell's face.
_RINGED = 0.3
# The maps of the cosine lobe, which are all that `arriving` reads.
_DIFFUSE = slice(len(corner_directions(MAP_ROWS)))


def _fallback_probes(layout: ProbeLayout, is_buried: np.ndarray, is_clear: np.ndarray) -> np.ndarray:
    """Whose light each probe shows. A buried one shows a clear one's nearby, for points that have no other.

    That reaches through the outer cells, since a ground that curves away passes under them all.
    """
    shown, is_clear = np.arange(len(is_buried)), np.append(is_clear, False)
    for _, axis, step in product(range(OUTER_CELLS + 2), (0, 2, 1), (-1, 1)):
        sources = layout.next_along(axis, step)
        takers = np.flatnonzero(is_buried & ~is_clear[:-1] & is_clear[sources])
        shown[takers], is_clear[takers] = shown[sources[takers]], True
    return shown


class IrradianceGrid:
    """`rooms` are the objects that the camera is inside. A `radiance` is by ray and then by probe."""

    def __init__(self, tracer: BatchTracer, region: Region, rooms: np.ndarray) -> None:
        self._tracer, self._layout = tracer, ProbeLayout(tracer, region, rooms)
        self._rays = rays = ProbeRays(tracer, self._layout, rooms)
        neighborhoods = Neighborhoods(tracer, self._layout, rays.is_buried)
        self._walls = neighborhoods.walls(rays.sky.directions, rays.planes, rays.objects)
        self._ringed, self._probes = neighborhoods.ringed(), Probe.allocate(len(self._walls))
        is_clear = rays.backs <= _BEHIND
        self._probes["in_sight"] = np.where(rays.is_buried, _LAST_RESORT**2, 1)
        self._probes["hidden"] = np.where(is_clear, _LAST_RESORT, _LAST_RESORT**2)
        self._probes["has_walls"] = -1 * self._walls.any(axis=(1, 2))
        self._probes[self._ringed[0]] = _RINGED, _LAST_RESORT, 0
        self._shown = _fallback_probes(self._layout, rays.is_buried, is_clear)
        self._large, self._small = (
            None if each is None else self._filled(each) for each in rays.sample_emitters()
        )
        layers = 1 if self._small is None else 2
        self._maps = np.empty((layers, len(rays.sky.lobes), len(self._walls), 3), np.float32)
        self._grid = self._record()
        self._on_surfaces = packed((rays.hit.T & ~rays.is_buried) * packed(rays.sky.shares)[:, None]).ravel()

    def _record(self) -> np.ndarray:
        """The coarse level's Grid, and then the fine one's, if there is one."""
        coarse, fine, probes = self._layout.coarse, self._layout.fine, len(self._probes)
        grid = Grid.allocate(2 if fine else 1)
        grid["axes"], grid["probes"], grid["ray_rows"] = address(coarse.axes), probes, self._rays.sky.rows
        if fine:
            grid["finer"][0], grid["axes"][1] = address(grid[1:]), address(fine.lattice.axes)
            grid["numbers"][1], grid["shares"][1] = address(fine.numbers), address(fine.shares)
        grid["planes"], grid["records"], grid["maps"] = map(address, (self._walls, self._probes, self._maps))
        grid["without_emitters"] = self._maps[1:].size // 3
        grid["glossy"] = _DIFFUSE.stop * probes
        if "reflection_probe" in self._tracer.engine.lookups:
            grid["in_the_open"] = in_the_open.address()
        return grid

    def _convolve(self, radiance: np.ndarray, rows: slice = slice(None), first: int = 0) -> None:
        """Fills some rows of the maps, for the probes from `first` on."""
        maps, light = self._maps[-1, rows, first:], self._filled(radiance, first)
        np.matmul(self._rays.sky.lobes[rows], light.reshape(len(light), -1), out=maps.reshape(len(maps), -1))
        if self._large is not None:
            maps += self._large[rows, first:]
        if self._small is not None:
            np.add(maps, self._small[rows, first:], out=self._maps[0, rows, first:])

    def _filled(self, light: np.ndarray, first: int = 0) -> np.ndarray:
        """The columns of the probes from `first` on, in which the buried ones show their neighbours'."""
        filled = light.take(self._shown[first:], axis=1)
        ringed, neighbors, shares = (each[self._ringed[0] >= first] for each in self._ringed)
        filled[:, ringed - first] = np.einsum("mpnc,pn->mpc", light[:, neighbors], shares)
        return filled

    def arriving(self, positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """The irradiance on some surfaces, as the grid now stands, without that of small emitters."""
        positions, normals, light = packed(positions), packed(normals), np.empty(positions.shape, np.float32)
        irradiance_at.native()(self._grid, positions, normals, light, len(light))
        return light

    def bounce_diffusely(self) -> None:
        """Fills the grid as if every surface were matte and passed on the light of every other."""

        def diffuse_hits(places: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, ...]:
            rays = np.flatnonzero(seen["color"] @ np.ones(3, np.float32) > 0)
            return places[rays], *(seen[key][rays] for key in ("color", "position", "normal"))

        with shading_as_matte(self._tracer):
            direct, chunks = self._rays.gather(BakeQuery.MATTE, diffuse_hits)
            self._rays.refine(BakeQuery.MATTE, direct)
        radiance = direct.copy()

        def relight(_: object, chunk: slice) -> None:
            places, colors, positions, normals = chunks[chunk.start]
            bounced = colors * self.arriving(positions, normals)
            radiance.reshape(-1, 3)[places] = direct.reshape(-1, 3)[places] + bounced

        irradiance_at.native()
        self._convolve(radiance, _DIFFUSE)
        totals = [0.0, self._total(radiance)]
        while self._needs_bounce(totals):
            self._tracer.share(len(chunks), relight, chunk=1)
            self._convolve(radiance, _DIFFUSE)
            totals.append(self._total(radiance))

    def _total(self, radiance: np.ndarray) -> float:
        """The light of the surfaces that the probes see."""
        return float((self._on_surfaces @ radiance.reshape(-1, 3)).sum())

    def _needs_bounce(self, totals: list[float]) -> bool:
        """From the light before the first pass and after each. Its gains are taken as a geometric series."""
        passes, bounces = len(totals) - 1, self._tracer.scene.bake.bounces
        if bounces or passes < 2:
            return passes < (bounces or 2)
        earlier, gain, allowed = totals[-2] - totals[-3], totals[-1] - totals[-2], _MISSING * totals[-1]
        is_growing = gain > _SETTLED * totals[-1] and gain * gain > allowed * (abs(earlier) - gain)
        return is_growing and passes < _MOST_PASSES

    def _first_guess(self) -> np.ndarray:
        """Surfaces are as bright as the sky that a probe sees, unless it sees little, as from a room."""
        sky, hit = self._rays.sky, self._rays.hit
        missed = ~hit * sky.shares
        share, light = missed.sum(axis=1, keepdims=True), missed @ sky.means

        def radiance(surfaces: np.ndarray) -> np.ndarray:
            return np.where(hit.T[..., None], surfaces, sky.means[:, None])

        guess = light / np.maximum(share, _OPEN)
        self._convolve(radiance(guess), _DIFFUSE)
        # A crevice sees little sky too, but unlike a room it opens out within a few cells.
        way_out = sky.directions[missed.argmax(axis=1)]
        outside = self.arriving(
            self._layout.centers + way_out * (_CREVICE * self._layout.coarse.cell), way_out
        )
        return radiance(np.maximum(guess, np.minimum(outside, light / np.maximum(share, 1e-9))))

    def _darken_wedges(self, guess: np.ndarray) -> None:
        """Light bounces many times in a wedge, so a bright guess would outlast the passes. It gets more."""
        inner = self._layout.is_in_wedge
        for _ in range(_WEDGE_PASSES if guess[:, inner].any() else 0):
            seen, _ = self._rays.gather(BakeQuery.GATHER, among=inner)
            guess[:, inner] = np.minimum(guess[:, inner], seen[:, inner])
            self._convolve(guess, first=self._layout.first_fine)

    def _is_fading(self, before: np.ndarray, after: np.ndarray) -> bool:
        """Whether the first guess still shows. In a room with a window it is several times too bright."""
        rays = self._rays
        near = ~rays.is_buried & rays.hit.any(axis=1)
        was, now = (np.einsum("r,rpc->p", rays.sky.shares, each)[near] for each in (before, after))
        faint = _DARK * now.sum() / max(len(now), 1)
        return bool(np.count_nonzero(was - now > _FADING * (now + faint)) > _FADING_PROBES * len(now))

    def bake(self) -> None:
        """Fills the grid with what the shaders return. They read it too, as the pass before left it."""
        radiance = self._first_guess()
        self._convolve(radiance)
        arrays = self._walls, self._probes, self._maps, *self._layout.arrays
        self._tracer.publish("irradiance", self._grid, *arrays)
        self._darken_wedges(radiance)
        totals = [self._total(radiance)]
        for passes in count(1):
            before, (radiance, _) = radiance, self._rays.gather(BakeQuery.GATHER)
            if np.abs(radiance - before).sum() <= _SETTLED * np.abs(radiance[self._rays.hit.T]).sum():
                break
            totals.append(self._total(radiance))
            if not (
                self._needs_bounce(totals) or (passes < _MOST_PASSES and self._is_fading(before, radiance))
            ):
                break
            self._convolve(radiance)
        self._rays.refine(BakeQuery.GATHER, radiance)
        self._convolve(radiance)
