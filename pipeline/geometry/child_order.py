"""Front-to-back ordering of the BVH children that a ray enters, by table lookup in place of branches."""

from functools import cache
from typing import NamedTuple

import numpy as np

from vsl.lanes import Bool, Float, Int, Int4, Pointer, total

_ENTRY_SIZE = 16
# Pairs of children to compare: each with the next, and the first two with the one after that.
_PAIRS = ((0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 3))


class Arrangement(NamedTuple):
    shuffle: Int
    entered: Int
    # In bytes from the first child.
    nearest: Int


@cache
def order_table() -> np.ndarray:
    """Byte shuffles that put the entered children first, from farthest to nearest.

    The last lane always holds the nearest.
    Bits 0 to 3 of the index say which are entered, and the rest whether the first of each pair is nearer.
    """
    bits = np.arange(1024)[:, None] >> np.arange(10) & 1
    wins = np.zeros((1024, 4), int)
    for is_nearer, (first, second) in zip(bits[:, 4:].T, _PAIRS, strict=True):
        both = bits[:, first] & bits[:, second]
        wins[:, first] += both * is_nearer
        wins[:, second] += both * (1 - is_nearer)
    order = np.argsort(np.where(bits[:, :4], wins, 4), axis=1, kind="stable")
    order[:, 3] = order[np.arange(1024), bits[:, :4].sum(axis=1) - 1]
    return (4 * order[..., None] + np.arange(4)).astype(np.uint8)


def order_code(entered: Bool, near: Float | None) -> Int:
    """What `arrange` needs to know. Without `near`, the children stay in their order."""

    def weigh(flags: Bool, *weights: int) -> Int:
        return flags.as_int() & Int.from_lanes(weights)

    # One sum across the lanes gives the count in its upper half, and the table's offset in its lower.
    code = weigh(entered, *((1 << 16) + (_ENTRY_SIZE << bit) for bit in range(4)))
    if near is not None:
        code |= weigh(near < near.shuffle([1, 2, 3, 0]), *(_ENTRY_SIZE << bit for bit in range(4, 8)))
        code |= weigh(near < near.shuffle([2, 3, 0, 1]), _ENTRY_SIZE << 8, _ENTRY_SIZE << 9, 0, 0)
    return total(code)


def arrange(table: Pointer, code: Int) -> Arrangement:
    entry = table.offset(code & 0xFFFF)
    return Arrangement(entry.load(Int4), code.unsigned_shift(16), entry.offset(12).load_byte())
