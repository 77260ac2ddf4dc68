"""Builds a light buffer: projects the main tree's primitives from the light, and fits grids around them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.geometry.flattened import Flattened, kinds_of
from pipeline.geometry.light_buffer import ACROSS_BITS, CHUNK, MOST_UNLISTED, UP_BITS, Face, LightBuffer
from pipeline.geometry.light_buffer_raster import Outlines, rasterize
from pipeline.shapes.pieces import PrimitiveKind
from pipeline.util.vectors import across, sample_indices, unit
from vsl.lanes import address

_CELL = np.array([1 << ACROSS_BITS, 1 << UP_BITS])
# There is a cell for every two primitives, within these limits. Finer grids fall out of the cache.
_FEWEST_CELLS, _MOST_CELLS_ACROSS, _MOST_ENTRIES_PER_CELL = 4096, 1024, 32
# Bounds the rounding in a projection and in a ray's test, as a share of the coordinates.
_ROUNDING = 2.0**-18
# The tangent of the widest angle from a face's middle, if it is alone and if it is a side of the cube.
_WIDEST, _CUBE = 2.0, 1.001
# A grid may leave out so many primitives, such as a floor, and still be complete.
_MOST_STRAYS = 4
_SAMPLE = 512


class Hulls(NamedTuple):
    """Each primitive lies in the convex hull of three balls. Arrays go by axis, ball and primitive."""

    centers: np.ndarray
    radii: np.ndarray
    # The first primitive's number.
    first: int
    # The middles of a few primitives, and their median size.
    sample: np.ndarray
    size: float


def hulls_of(flat: Flattened) -> Hulls:
    first, end = flat.tree_starts[-2:]
    values, kinds = flat.primitives["values"][first:end].T, kinds_of(flat.primitives[first:end])
    centers = values[:9].reshape(3, 3, -1).swapaxes(0, 1).copy()
    radii = np.zeros(centers.shape[1:], np.float32)
    solids, cones = (
        np.flatnonzero(kinds != PrimitiveKind.TRIANGLE),
        np.flatnonzero(kinds == PrimitiveKind.CONE),
    )
    centers[..., solids], radii[:, solids] = values[:3, None, solids], abs(values[3, solids])
    centers[:, 1, cones] += values[4:7, cones] * values[11, cones]
    radii[1, cones] = abs(values[7, cones])
    picked = sample_indices(len(kinds), _SAMPLE)
    some = centers[..., picked].astype(float)
    size = _middle(np.ptp(some, axis=1).max(axis=0) + 2 * radii[0, picked])
    radii += _ROUNDING * (abs(centers).max(axis=(0, 1)) + radii)
    return Hulls(centers, radii, int(first), some.mean(axis=1).T, float(size))


def _middle(sample: np.ndarray) -> np.ndarray:
    """The median along the first axis. `np.median` would import the masked arrays, which is slow."""
    return np.sort(sample, axis=0)[len(sample) // 2]


def _views(
    directions: np.ndarray, forward: np.ndarray, is_distant: bool
) -> Iterator[tuple[np.ndarray, float]]:
    """The axes and width of each face that sees any of the directions, the busiest first."""
    side = across(forward[None])[0]
    axes = np.array([side, np.cross(forward, side), forward])
    seen = directions @ axes.T
    if is_distant or (abs(seen[:, :2]).max(axis=1) < _WIDEST * seen[:, 2]).mean() > 0.98:
        yield axes, math.inf if is_distant else _WIDEST
        return
    longest = abs(seen).argmax(axis=1)
    shares = np.bincount(2 * longest + (seen[np.arange(len(seen)), longest] < 0), minlength=6)
    for number in np.argsort(-shares)[: np.count_nonzero(shares)]:
        yield np.roll(axes, 2 - number // 2, axis=0) * (-1) ** number, _CUBE


def _holds(low: np.ndarray, high: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce((lows >= low[:, None]) & (highs <= high[:, None]))


def _window(lows: np.ndarray, highs: np.ndarray, widest: float) -> tuple[np.ndarray, np.ndarray] | None:
    """A rectangle around the outlines' own, but for those that reach far from the rest."""
    some_lows, some_highs = (each[:, :: lows.shape[1] // _SAMPLE | 1] for each in (lows, highs))
    is_seen = ((some_lows < widest) & (some_highs > -widest)).all(axis=0)
    if not is_seen.any():
        return None
    spared = np.count_nonzero(is_seen) // 50
    low, high = np.sort(some_lows[:, is_seen])[:, spared], np.sort(some_highs[:, is_seen])[:, -1 - spared]
    low, high = np.maximum(2 * low - high, -widest), np.minimum(2 * high - low, widest)
    is_held = _holds(low, high, lows, highs)
    if len(is_held) - np.count_nonzero(is_held) <= _MOST_STRAYS:
        lows, highs = (np.where(is_held, each, np.nan) for each in (lows, highs))
    low, high = np.maximum(low, np.fmin.reduce(lows, axis=1)), np.minimum(high, np.fmax.reduce(highs, axis=1))
    return (low, high) if (low < high).all() and np.isfinite(high - low).all() else None


class BuiltBuffer:
    """Owns all that its record points to. `place` is a light's position, or the way to a distant one."""

    def __init__(self, hulls: Hulls, place: np.ndarray, is_distant: bool) -> None:
        self._hulls, self._is_distant = hulls, is_distant
        self._kept: list[np.ndarray] = []
        self._record, self._faces = LightBuffer.allocate(), Face.allocate(6)
        self.address, buffer = address(self._record), self._record[0]
        self._center = (_middle(hulls.sample) if is_distant else place).astype(np.float32)
        offsets, magnitude = hulls.sample - self._center, float(abs(self._center).max())
        extent = float(_middle(np.linalg.norm(offsets, axis=1))) + magnitude
        tolerance = max(0.005 * hulls.size, 2 * _ROUNDING * extent)
        # A ray passes this near the one that is looked up, so primitives are made as much larger.
        self._padding = 4 * tolerance + _ROUNDING * magnitude
        self._number_bits = (hulls.first + hulls.radii.shape[1]).bit_length()
        buffer["center"], buffer["is_distant"], buffer["to_light"] = self._center, -is_distant, place
        buffer["tolerance"], buffer["reach"] = tolerance, tolerance / _ROUNDING
        buffer["number_bits"], buffer["faces"] = self._number_bits, address(self._faces)
        directions = unit(offsets)
        forward = -place if is_distant else _middle(directions)
        with np.errstate(all="ignore"):
            for axes, widest in _views(directions, unit(forward if forward.any() else [0, 0, 1]), is_distant):
                buffer["face_count"] += self._add_face(axes.astype(np.float32), widest)

    @property
    def is_empty(self) -> bool:
        return not self._record["face_count"][0]

    def _keep(self, array: np.ndarray) -> int:
        self._kept.append(array)
        return address(array)

    def _project(self, axes: np.ndarray, widest: float) -> tuple[np.ndarray, ...]:
        """The balls' discs, by x, y and radius; each hull's least depth; and the hulls in view with no discs.

        The discs of a hull that reaches behind the light are NaN.
        """
        centers, radii = self._hulls.centers, self._hulls.radii + self._padding
        x, y, depths = np.einsum("ij,jkl->ikl", axes, centers - self._center[:, None, None])
        nearest = depths - radii
        least = nearest.min(axis=0)
        if self._is_distant:
            return x, y, radii, least, np.zeros(0, int)
        behind = np.flatnonzero(least <= self._padding)
        aside = np.array([x[:, behind], -x[:, behind], y[:, behind], -y[:, behind]])
        in_view = widest * depths[:, behind] + math.hypot(1, widest) * radii[:, behind]
        is_hidden = (aside > in_view).all(axis=1).any(axis=0)
        depths[:, behind] = np.nan
        x /= depths
        y /= depths
        radii *= np.sqrt(1 + x * x + y * y) / nearest
        return x, y, radii, least, behind[~is_hidden]

    def _add_face(self, axes: np.ndarray, widest: float) -> bool:
        x, y, radii, depths, unlisted = self._project(axes, widest)
        lows = np.array([(x - radii).min(axis=0), (y - radii).min(axis=0)])
        highs = np.array([(x + radii).max(axis=0), (y + radii).max(axis=0)])
        if len(unlisted) > MOST_UNLISTED or not (window := _window(lows, highs, widest)):
            return False
        strays = np.flatnonzero(~_holds(*window, lows, highs))
        is_listed, is_complete = _holds(*window, highs, lows), len(strays) <= _MOST_STRAYS
        if is_complete:
            unlisted, is_listed[strays] = strays, False
        if not len(listed := np.flatnonzero(is_listed)):
            return False
        faces = self._faces[self._record["face_count"][0] :]
        face, outlines = faces[0], Outlines.allocate()
        face["unlisted"] = self._keep((unlisted + self._hulls.first).astype(np.int32))
        face["unlisted_count"], face["is_complete"] = len(unlisted), -is_complete
        keys = self._keys(face, depths[listed], listed + self._hulls.first)
        outlines[["x", "y", "radius", "keys"]] = tuple(map(address, (x, y, radii, keys)))
        outlines[["stride", "key_count"]] = len(depths), len(keys)
        outlines[["number_mask", "first"]] = (1 << self._number_bits) - 1, self._hulls.first
        self._fill(faces, outlines, *(side.astype(float) for side in window))
        shift = face["shift"][:, None] * axes[2] * (not self._is_distant)
        (face["across"], face["up"]), face["forward"] = axes[:2] * outlines["scale"] + shift, axes[2]
        return True

    def _keys(self, face: np.void, depths: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """From the farthest to the nearest, since lists are filled from their ends."""
        last = min(2 ** (31 - self._number_bits) - 2, 2**14)
        scale = last / (float(np.ptp(depths)) + self._padding)
        face["level_scale"], face["level_shift"], face["last_level"] = scale, -depths.min() * scale, last
        levels = np.clip(depths * face["level_scale"] + face["level_shift"], 0, last).astype(np.int32)
        return np.sort((levels << self._number_bits) + numbers.astype(np.int32))[::-1].copy()

    def _fill(self, faces: np.ndarray, outlines: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        """Lays the first face's grid over the window, coarser and coarser until the lists fit."""
        draw, face, extent = rasterize.native(), faces[0], high - low
        cells = max(int(outlines["key_count"][0]) // 2, _FEWEST_CELLS)
        scale = min(math.sqrt(cells * _CELL.prod() / extent.prod()), *(_MOST_CELLS_ACROSS * _CELL / extent))
        while True:
            shape = ((extent * scale + 1) // _CELL + 1).astype(int)
            starts = np.zeros(shape.prod() + 1, np.int32)
            outlines["scale"], face["shift"], face["size"] = scale, -low * scale, extent * scale
            face["columns"], face["starts"] = shape[0], address(starts)
            if draw(outlines, faces, _MOST_ENTRIES_PER_CELL * cells):
                break
            scale /= 2
        face["starts"] = self._keep(np.cumsum(starts, out=starts))
        # A chunk may be read past the end.
        face["keys"], face["masks"] = map(self._keep, np.zeros((2, starts[-1] + CHUNK + 1), np.int32))
        draw(outlines, faces, 0)
