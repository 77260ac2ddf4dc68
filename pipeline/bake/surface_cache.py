"""The light that leaves each surface, kept on six cards.

A card looks at the scene along an axis. Each of its texels lists every surface that faces it on that line,
by depth. A point is looked up on the card that its normal faces most.
"""

import numpy as np

from pipeline.bake.errands import Errand
from pipeline.bake.field import Field, without_recursion
from pipeline.bake.lattice import Axis, Lattice
from pipeline.bake.region import Region
from pipeline.bake.sender import Sender, packed
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Array,
    Bool16,
    Float,
    Int,
    Record,
    Variable,
    Vec,
    Vec16,
    address,
    count,
    each_distinct,
    loop,
    masked,
    maximum,
    routine,
    select,
    when,
)

# Texels on each side beyond the region, as a share of the resolution.
_OUTER_SHARE = 1 / 8
# A surface seen more obliquely than this is looked up on another card, even with a bent normal.
_LEAST_COSINE = 0.2


class Layer(Record):
    depth: Float
    light: Vec


class Card(Record):
    """A texel's layers run from its start up to the next texel's."""

    starts: Array[Int]
    layers: Array[Layer]


class Cards(Record):
    """Card 2n is seen from the positive end of axis n, and card 2n + 1 from the negative."""

    axes: Array[Axis]
    cards: Array[Card]


def _nearest_layer(card: Card, texel: Int, depth: Float) -> tuple[Int, Float]:
    """And how far off it is: infinitely, if the texel is empty."""
    layer, end = Variable(card.starts[texel]), card.starts[texel + 1]
    best, least = Variable(Int(0), WIDTH), Variable(Float(INFINITY), WIDTH)
    with loop(WIDTH) as search:
        search.leave(layer.value >= end)
        off = abs(card.layers[layer.value].depth - depth)
        with masked(off < least.value):
            best.value, least.value = layer.value, off
        layer.value += 1
    return best.value, least.value


def _along(vector: Vec, axis: Int) -> Float:
    return select(axis == 0, vector.x, select(axis == 1, vector.y, vector.z))


@routine
def surface_cache(cache: Cards, mask: Bool16, position: Vec16, normal: Vec16) -> Vec16:
    light, total = Variable(Vec.filled(0), WIDTH), Variable(Float(1e-30), WIDTH)
    size = abs(normal)
    major = select(size.x >= maximum(size.y, size.z), 0, select(size.y >= size.z, 1, 2))
    with masked(mask):
        for number in each_distinct(2 * major - (_along(normal, major) < 0).as_int()):
            card, depth_axis = cache.cards[number], number >> 1
            across = [(depth_axis + turn) % 3 for turn in (1, 2)]
            places = [cache.axes[index].locate(_along(position, index)) for index in across]
            for corner in count(0, 4):
                texel, weight, depth = Int(0), Float(1), _along(position, depth_axis)
                for bit, (index, (node, share)) in enumerate(zip(across, places, strict=True)):
                    axis, step = cache.axes[index], (corner >> bit) & 1
                    texel = texel * axis.length + node + step
                    weight *= select(step == 1, share, 1 - share) + 1e-4
                    slope = _along(normal, index) / _along(normal, depth_axis)
                    depth -= slope * (axis.nodes[node + step] - _along(position, index))
                layer, off = _nearest_layer(card, texel, depth)
                with when(off < INFINITY):
                    weight /= 1 + (off * (2 / cache.axes[0].cell)) ** 4
                    light.value += card.layers[layer].light * weight
                    total.value += weight
    return light.value * (1 / total.value)


def _bake_card(sender: Sender, lattice: Lattice, field: Field, number: int) -> tuple[np.ndarray, np.ndarray]:
    depth_axis, sign = number // 2, -1 if number % 2 else 1
    across = [(depth_axis + turn) % 3 for turn in (1, 2)]
    rows, columns = (lattice.nodes[axis] for axis in across)
    direction, reach = -sign * np.eye(3)[depth_axis], float(sender.world.fields["reach"])

    def aim(rays: slice) -> tuple[np.ndarray, np.ndarray]:
        row, column = np.divmod(np.arange(rays.start, rays.stop), len(columns))
        origins = np.empty((len(row), 3), np.float32)
        origins[:, across[0]], origins[:, across[1]] = rows[row], columns[column]
        origins[:, depth_axis] = sender.scene.camera.position[depth_axis] + sign * reach
        return origins, direction

    def digest(rays: slice, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kept = np.flatnonzero(sign * seen["normal"][:, depth_axis] > _LEAST_COSINE)
        seen = seen.take(kept[np.argsort(seen["ray"][kept], kind="stable")])
        light = seen["light"] + seen["color"] * field.arriving(seen["position"], seen["normal"])
        layers = np.column_stack([seen["position"][:, depth_axis], light])
        return np.bincount(seen["ray"], minlength=rays.stop - rays.start), layers

    counts, layers = zip(*sender.send(Errand.PIERCE, len(rows) * len(columns), aim, digest), strict=True)
    starts = np.concatenate([[0], *counts]).cumsum().astype(np.int32)
    # Idle lanes read the first layer, so there must be one.
    return starts, packed(np.concatenate([*layers, np.zeros((1, 4), np.float32)]))


def bake_surface_cache(sender: Sender, region: Region, field: Field) -> None:
    resolution = sender.scene.bake.cache_resolution
    cell = (region.high - region.low).max() / resolution
    lattice = Lattice.over(region, cell, max(round(resolution * _OUTER_SHARE), 1))
    field.bounce_diffusely()
    with without_recursion(sender), sender.with_footprint(cell):
        arrays = [_bake_card(sender, lattice, field, number) for number in range(6)]
    cards, record = np.array([tuple(map(address, pair)) for pair in arrays], Card.dtype), Cards.allocate()
    record[0] = address(lattice.axes), address(cards)
    sender.publish(
        "surface_cache", record, cards, *lattice.arrays, *(each for pair in arrays for each in pair)
    )
