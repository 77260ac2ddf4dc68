"""Building the photon map, with an adaptive kernel radius for each photon (photon splatting).

A disc is as wide as it must be to cover a set number of other photons: narrow in a focus, and wide where
the light is thin. Where a lens has stretched the lattice of photons, its rows would show as ripples. There
the disc becomes an ellipse that reaches over the gaps.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.rendering.bake.batch_tracer import BatchTracer, packed
from pipeline.rendering.bake.photon_map import (
    FAINT,
    FANOUT,
    PEAK,
    PhotonLeaf,
    PhotonMap,
    PhotonNode,
    Splat,
    fit_discs,
)
from pipeline.rendering.bake.photon_merging import Ellipse, merge_ellipses
from pipeline.rendering.bake.region import Region
from pipeline.util.vectors import across
from vsl.lanes import address

# Photons whose path drew random numbers lie on no lattice, and need wider discs to look smooth.
_RANDOM_WIDENING = 4
# An ellipse reaches over this many of the gaps between rows of photons.
_GAPS_COVERED = 2.3
# Its length against its width. A gap that asks for several times the most is a jump in the path, and ignored.
_MOST_STRETCH, _JUMP = 10, 40
# The widest disc, against the region's radius or the distance from its centre.
_WIDEST = 0.1
# The narrowest, against the widest.
_NARROWEST = 1e-6
# Outside the region photons thin out in steps. Discs grow by this power of the distance, which is faster,
# as a step in their size would show as a ring.
_GROWTH = 3
_LEAST_CHANCE = 0.125
# Points that are within so many typical radii of each other share one search of the map.
_TOGETHER = 2
# The brightest discs are in every subset of the map, since boosting them would make fireflies.
_SHARED = 0.05
_ONES = np.ones(3, np.float32)


class Discs(NamedTuple):
    """`strength` is a photon's share of the brightest's power, and `direction` is scaled by it.

    `PhotonLeaf` has the rest.
    """

    position: np.ndarray
    normal: np.ndarray
    radius: np.ndarray
    strength: np.ndarray
    power: np.ndarray
    direction: np.ndarray
    stretch: np.ndarray
    squeeze: np.ndarray

    def take(self, indices: np.ndarray) -> "Discs":
        return Discs(*(each.take(indices, axis=0) for each in self))

    def leaves(self) -> np.ndarray:
        leaves = PhotonLeaf.allocate(math.ceil(len(self.radius) / FANOUT))
        for name in PhotonLeaf.offsets:
            leaves[name] = _in_packets(getattr(self, name), 0)
        return leaves

    def splats(self) -> np.ndarray:
        splats, scale = Splat.allocate(len(self.radius)), 1 / self.radius**2
        spread = (PEAK / math.pi * self.stretch * scale)[:, None]
        splats["position"], splats["normal"], splats["squeeze"] = self.position, self.normal, self.squeeze
        splats["scale"], splats["power"] = scale, self.power * spread
        splats["direction"] = self.direction * (spread / spread.max())
        return splats


def _morton_order(positions: np.ndarray, region: Region) -> np.ndarray:
    """Along a Z-order curve, with far positions contracted to keep detail near the region."""
    drawn_in = np.arcsinh((positions - packed(region.center)) / np.float32(region.radius))
    bits = np.clip((drawn_in + 7.31) * 2**17, 0, 2**21 - 1).astype(np.int64)
    for shift, pattern in (
        (32, 0x1F00000000FFFF),
        (16, 0x1F0000FF0000FF),
        (8, 0x100F00F00F00F00F),
        (4, 0x10C30C30C30C30C3),
        (2, 0x1249249249249249),
    ):
        bits = (bits | bits << shift) & pattern
    return np.argsort(bits[:, 0] | bits[:, 1] << 1 | bits[:, 2] << 2, kind="stable")


def _tree_order(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Quarters boxes again and again, by the face that varies most. A curve gives a far looser tree."""
    keys, order = np.vstack([low.T, high.T]), np.arange(len(low))
    size = 4 ** math.ceil(math.log2(len(order)) / 2)
    while size > FANOUT:
        whole = len(order) // size * size
        for part, length in ((order[:whole], size), (order[whole:], len(order) - whole)):
            if len(part) and length > size // 4:
                blocks = keys.take(part, axis=1).reshape(len(keys), -1, length)
                widest = blocks[np.ptp(blocks, axis=2).argmax(axis=0), np.arange(blocks.shape[1])]
                moves = np.argpartition(widest, range(size // 4, length, size // 4), axis=1)
                part[:] = np.take_along_axis(part.reshape(-1, length), moves, axis=1).reshape(-1)
        size //= 4
    return order


def _in_packets(values: np.ndarray, filler: float) -> np.ndarray:
    """With the lanes last, as in a record."""
    room = np.full((len(values) + -len(values) % FANOUT, *values.shape[1:]), filler, np.float32)
    room[: len(values)] = values
    return np.moveaxis(room.reshape(-1, FANOUT, *values.shape[1:]), 1, -1)


def _nodes_over(positions: np.ndarray, radii: np.ndarray | float) -> np.ndarray:
    low, high = _in_packets(positions - radii, np.inf), _in_packets(positions + radii, -np.inf)
    levels: list[np.ndarray] = []
    while not levels or len(low) > 1:
        children = len(low)
        low, high = _in_packets(low.min(axis=-1), np.inf), _in_packets(high.max(axis=-1), -np.inf)
        nodes = np.zeros(len(low), PhotonNode.dtype)
        nodes["low"], nodes["high"], nodes["holds_leaves"] = low, high, not levels
        nodes["first_child"] = sum(map(len, levels[:-1])) + FANOUT * np.arange(len(low))
        nodes["child_count"] = np.minimum(children - FANOUT * np.arange(len(low)), FANOUT)
        levels.append(nodes)
    return np.concatenate(levels, dtype=PhotonNode.dtype)


def _distances(positions: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(positions - packed(other)) @ _ONES)


def _fitted_radii(tracer: BatchTracer, discs: Discs) -> tuple[np.ndarray, np.ndarray]:
    """With each one's relative strength. The discs come with the widest radii that they may have."""
    nodes, leaves, record = _nodes_over(discs.position, 0), discs.leaves(), PhotonMap.allocate()
    record[0] = address(nodes), address(leaves), 0, len(nodes), 0
    fit, neighbors = fit_discs.native(), tracer.scene.bake.photon_neighbors
    shares = np.empty_like(discs.radius)
    tracer.share(
        len(discs.radius), lambda _, some: fit(record, discs.radius, shares, some.start, some.stop, neighbors)
    )
    return leaves["radius"].reshape(-1)[: len(discs.radius)], shares


def _merged(tracer: BatchTracer, discs: Discs, region: Region) -> Discs:
    """Joins those that give almost the same light as one, so that fewer have to be read."""
    # Discs of about one size are put side by side.
    classes = np.floor(np.log2(discs.radius / region.radius) / 2).astype(np.int16)
    discs, ellipses = discs.take(np.argsort(classes, kind="stable")), Ellipse.allocate(len(classes))
    for name in ("position", "normal", "strength", "power", "direction"):
        ellipses[name] = getattr(discs, name)
    ellipses["tangent"] = tangent = packed(across(discs.normal))
    x, y = (np.einsum("ni,ni->n", discs.squeeze, axis) for axis in (tangent, np.cross(discs.normal, tangent)))
    sizes = discs.stretch**2 + 1
    ellipses["skew"][:, 0], ellipses["skew"][:, 1] = (y * y - x * x) / sizes, -2 * x * y / sizes
    ellipses["radius"], ellipses["spread"] = discs.radius * np.sqrt(sizes / 2) / discs.stretch, 1
    merge = merge_ellipses.native()
    tracer.share(len(ellipses), lambda _, some: merge(ellipses, some.start, some.stop))
    return _discs_of(ellipses.take(np.flatnonzero(ellipses["strength"])))


def _discs_of(ellipses: np.ndarray) -> Discs:
    skew = ellipses["skew"][:, 0] + 1j * ellipses["skew"][:, 1]
    longer, squeeze = 1 + np.abs(skew), np.sqrt(-2 * skew / (1 - np.abs(skew)))[:, None]
    tangent, normal = ellipses["tangent"], ellipses["normal"]
    return Discs(
        radius=ellipses["radius"] * np.sqrt(longer),
        stretch=np.sqrt(longer / (2 - longer)),
        squeeze=squeeze.real * tangent + squeeze.imag * np.cross(normal, tangent),
        **{name: packed(ellipses[name]) for name in ("position", "normal", "strength", "power", "direction")},
    )


def _stretched(discs: Discs, gaps: np.ndarray, widest: np.ndarray) -> Discs:
    gap = _distances(gaps, np.zeros(3))
    wanted = _GAPS_COVERED * gap / discs.radius
    # A smooth maximum, since a step in the discs' size would show as a ring.
    stretch = (1 + np.where(wanted < _JUMP, wanted, 0) ** 4) ** 0.25
    stretch = np.minimum(stretch, np.clip(widest / discs.radius, 1, _MOST_STRETCH))
    squeeze = np.cross(discs.normal, gaps) * (np.sqrt(stretch**2 - 1) / np.maximum(gap, 1e-37))[:, None]
    return discs._replace(radius=discs.radius * stretch, stretch=stretch, squeeze=squeeze)


def _thinned(discs: Discs, shares: np.ndarray) -> Discs:
    """Russian roulette, evenly along the list, for photons that brighter ones outshine."""
    chances = np.clip(np.nan_to_num(shares / FAINT, nan=1), _LEAST_CHANCE, 1)
    kept = np.flatnonzero(np.diff(np.floor(chances.cumsum(dtype=float)), prepend=0))
    discs, boost = discs.take(kept), 1 / chances[kept, None]
    return discs._replace(
        strength=discs.strength * boost[:, 0], power=discs.power * boost, direction=discs.direction * boost
    )


def _subsets(discs: Discs, number: int) -> Iterator[Discs]:
    """Their mean is the whole. The discs lie along a curve, so taking them in turn spreads each evenly."""
    peaks = discs.strength * discs.stretch / discs.radius.astype(float) ** 2
    is_shared = peaks >= np.quantile(peaks, 1 - _SHARED)
    turns, boost = np.cumsum(~is_shared), packed(np.where(is_shared, 1, number))[:, None]
    discs = discs._replace(power=discs.power * boost, direction=discs.direction * boost)
    for turn in range(number):
        yield discs.take(np.flatnonzero(is_shared | (turns % number == turn)))


def _map_of(tracer: BatchTracer, discs: Discs) -> tuple[int, int, int, int, float]:
    extents = discs.radius[:, None] * np.sqrt(1 - (discs.squeeze / discs.stretch[:, None]) ** 2)
    order = _tree_order(discs.position - extents, discs.position + extents)
    discs = discs.take(order)
    nodes = _nodes_over(discs.position, extents.take(order, axis=0))
    arrays = [tracer.keep(each) for each in (nodes, discs.leaves(), discs.splats())]
    return arrays[0], arrays[1], arrays[2], len(nodes), _TOGETHER * float(np.median(discs.radius))


def build_maps(
    tracer: BatchTracer, region: Region, landed: np.ndarray, gaps: np.ndarray, maps: np.ndarray
) -> None:
    """Fills one light's `maps`, from the hits of photons and the longest gap beside each."""
    order = _morton_order(landed["position"], region)
    landed, gaps = landed.take(order), gaps.take(order, axis=0)
    position, normal, power = (packed(landed[key]) for key in ("position", "normal", "light"))
    strength = np.abs(power) @ (_ONES / 4)
    strength = np.maximum(strength / max(strength.max(), 1e-37), 1e-20)
    remoteness = np.maximum(_distances(position, region.center).astype(float) / region.radius, 1)
    widest = packed(_WIDEST * region.radius * remoteness)
    direction = landed["direction"] * strength[:, None]
    discs = Discs(
        position, normal, widest, strength, power, direction, np.ones_like(widest), np.zeros_like(position)
    )

    view, is_random = tracer.world.fields["view"], landed["is_random"] != 0
    radius, shares = _fitted_radii(tracer, discs)
    growth = remoteness**_GROWTH
    usual = np.median((radius / growth)[remoteness <= np.quantile(remoteness, 0.25)])
    radius = np.maximum(radius, np.minimum(radius, usual) * growth)
    radius = np.minimum(radius * np.where(is_random, _RANDOM_WIDENING, 1), widest)
    # A focus must not slip between a pixel's samples. Only the built-in camera's are known in advance.
    if tracer.scene.camera.material is None:
        pixels = min(2 / math.sqrt(tracer.scene.render.samples), 1)
        radius = np.maximum(radius, pixels * view["pitch"] * _distances(position, view["position"]))
    discs = _stretched(discs._replace(radius=packed(np.maximum(radius, _NARROWEST * widest))), gaps, widest)
    discs = _merged(tracer, _thinned(discs, shares), region)

    maps[0] = _map_of(tracer, discs)
    for index, subset in enumerate(_subsets(discs, len(maps) - 1), 1):
        maps[index] = _map_of(tracer, subset)
