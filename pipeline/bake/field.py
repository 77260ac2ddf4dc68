"""Filling the grid of irradiance probes."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from pipeline.bake.errands import Errand
from pipeline.bake.irradiance import Grid, irradiance_at
from pipeline.bake.lattice import Lattice
from pipeline.bake.region import Region
from pipeline.bake.sender import Sender, packed, planes_of
from pipeline.bake.sky import Sky
from pipeline.scheduler.state import SLOTS
from vsl.lanes import address
from vsl.types import Stage

T = TypeVar("T")

_OUTER_CELLS = 2
# A probe that sees this share of the sky first takes the surfaces around it to be as bright as the sky.
_OPEN = 0.25
# For a probe that sees nothing but the backs of surfaces.
_BURIED_TRUST = 0.01


def _lattice(region: Region, probes: int) -> Lattice:
    """The finest that has no more than this many nodes."""
    sides = region.high - region.low
    cells = sides.max() / np.arange(1, probes // (2 * _OUTER_CELLS + 2) ** 2 + 1)
    nodes = (np.ceil(sides / cells[:, None]) + 1 + 2 * _OUTER_CELLS).prod(axis=1)
    return Lattice.over(region, cells[max(np.searchsorted(nodes, probes, "right") - 1, 0)], _OUTER_CELLS)


@contextmanager
def without_recursion(sender: Sender) -> Iterator[None]:
    """Rays that shaders cast bring back nothing, and nothing stands in for them."""
    common = sender.world.fields["common"].copy()
    common[SLOTS[Stage.RAY_TERMINATION]] = 0
    with sender.changed(depth=1, common=common):
        yield


class Field:
    """The probes, and what their rays met. `radiance` is by probe and then by ray."""

    def __init__(self, sender: Sender, region: Region) -> None:
        self._sender, settings = sender, sender.scene.bake
        self._sky = Sky(sender, 4 * max(round(math.sqrt(settings.irradiance_rays / 2) / 4), 1))
        self._lattice = _lattice(region, settings.irradiance_probes)
        self._centers = np.stack(np.meshgrid(*self._lattice.nodes, indexing="ij"), axis=-1).reshape(-1, 3)
        shape = len(self._centers), len(self._sky.directions)
        self._planes, self._direct = np.empty((2, *shape, 3), np.float32)
        self._hit, self._trust = np.empty(shape, bool), np.empty(len(self._centers), np.float32)
        with without_recursion(sender):
            self._diffuse_hits = self._send(Errand.MATTE, self._note_surroundings)
        self._maps = np.empty((len(self._sky.lobes), *self._centers.shape), np.float32)
        self._grid = Grid.allocate()
        tables = map(address, (self._planes, self._trust, self._maps))
        self._grid[0] = address(self._lattice.axes), len(self._centers), self._sky.rows, *tables

    def _send(self, errand: Errand, digest: Callable[[slice, np.ndarray], T]) -> list[T]:
        """`digest` is given some probes, and their sightings."""
        each = len(self._sky.directions)

        def probes(rays: slice) -> slice:
            return slice(rays.start // each, rays.stop // each)

        def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
            centers = self._centers[probes(rays)]
            return np.repeat(centers, each, axis=0), np.tile(self._sky.directions, (len(centers), 1))

        with self._sky.as_background():
            return self._sender.send(
                errand,
                self._hit.size,
                aim,
                lambda rays, seen: digest(probes(rays), seen.reshape(-1, each)),
                each,
            )

    def _note_surroundings(self, probes: slice, seen: np.ndarray) -> tuple[np.ndarray, ...]:
        """Gives the rays that met a diffuse surface, with its colour, position and normal."""
        self._hit[probes] = hit = seen["hit"] != 0
        self._planes[probes], self._direct[probes] = (
            planes_of(seen, self._centers[probes, None]),
            seen["light"],
        )
        self._trust[probes] = np.where((hit & (seen["entering"] == 0)).mean(axis=1) > 0.9, _BURIED_TRUST, 1)
        flat = seen.reshape(-1)
        rays = np.flatnonzero(flat["color"] @ np.ones(3, np.float32) > 0)
        return probes.start * seen.shape[1] + rays, *(
            flat[key][rays] for key in ("color", "position", "normal")
        )

    def _convolve(self, radiance: np.ndarray) -> None:
        by_ray = radiance.transpose(1, 0, 2).reshape(radiance.shape[1], -1)
        np.matmul(self._sky.lobes, by_ray, out=self._maps.reshape(len(self._maps), -1))

    def arriving(self, positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """The irradiance on some surfaces, as the grid now stands."""
        positions, normals, light = packed(positions), packed(normals), np.empty(positions.shape, np.float32)
        irradiance_at.native()(self._grid, positions, normals, light, len(light))
        return light

    def bounce_diffusely(self) -> None:
        """Fills the grid as if every surface were matte and passed on the light of every other."""
        radiance = self._direct.copy()

        def relight(_: object, chunk: slice) -> None:
            rays, colors, positions, normals = self._diffuse_hits[chunk.start]
            bounced = colors * self.arriving(positions, normals)
            radiance.reshape(-1, 3)[rays] = self._direct.reshape(-1, 3)[rays] + bounced

        irradiance_at.native()
        self._convolve(radiance)
        for _ in range(self._sender.scene.bake.bounces - 1):
            self._sender.share(len(self._diffuse_hits), relight, chunk=1)
            self._convolve(radiance)

    def bake(self) -> None:
        """Fills the grid with what the shaders return. They read it themselves, as the pass before left it."""
        sky, missed = self._sky, packed(~self._hit)
        guess = (missed * sky.shares) @ sky.means / np.maximum(missed @ sky.shares, _OPEN)[:, None]
        radiance = np.where(self._hit[..., None], guess[:, None], self._direct)
        self._convolve(radiance)
        self._sender.publish(
            "irradiance", self._grid, self._planes, self._trust, self._maps, *self._lattice.arrays
        )

        def note(probes: slice, seen: np.ndarray) -> None:
            radiance[probes] = seen["light"]

        for _ in range(self._sender.scene.bake.bounces):
            self._send(Errand.GATHER, note)
            self._convolve(radiance)
