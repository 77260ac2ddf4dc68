"""Front-to-back ordering of the BVH children that a ray enters, by table lookup in place of branches.

The order goes by the octant of the ray's direction, and is worked out when a node is built. Sorting by
distance visits up to a tenth fewer nodes, but costs more than that.
"""

from functools import cache

import numpy as np

from pipeline.geometry.bvh import Node
from vsl.lanes import Bool, Int, Int4, Pointer, shuffle_bytes, total

_ENTRY_SIZE = 16
# Pairs of children to compare: each with the next, and the first two with the one after that.
_PAIRS = ((0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 3))


@cache
def order_table() -> np.ndarray:
    """Byte shuffles that put the entered children first, from farthest to nearest.

    Bits 0 to 3 of the index say which are entered, and the rest whether the first of each pair is nearer.
    """
    bits = np.arange(1024)[:, None] >> np.arange(10) & 1
    wins = np.zeros((1024, 4), int)
    for is_nearer, (first, second) in zip(bits[:, 4:].T, _PAIRS, strict=True):
        both = bits[:, first] & bits[:, second]
        wins[:, first] += both * is_nearer
        wins[:, second] += both * (1 - is_nearer)
    order = np.argsort(np.where(bits[:, :4], wins, 4), axis=1, kind="stable")
    return (4 * order[..., None] + np.arange(4)).astype(np.uint8)


def _weighed(flags: Bool, *weights: int) -> Int:
    return flags.as_int() & Int.from_lanes(weights)


def set_orders(node: Node) -> None:
    """Compares the children's centres along each octant's diagonal."""
    x, y, z = (node.planes[2 * axis] + node.planes[2 * axis + 1] for axis in range(3))
    codes = Int(0, 4)
    for octant, along in enumerate((x + y + z, y - x + z, x - y + z, z - x - y)):
        code = _weighed(along < along.shuffle([1, 2, 3, 0]), 1, 2, 4, 8)
        codes |= (code | _weighed(along < along.shuffle([2, 3, 0, 1]), 16, 32, 0, 0)) << 8 * octant
    # The opposite octants, 7 down to 4, have the opposite order.
    node.orders[0] = forward = total(codes)
    node.orders[1] = 0x3F3F3F3F ^ sum((forward >> 8 * byte & 0xFF) << 24 - 8 * byte for byte in range(4))


def octant_of(backward: Bool) -> Int:
    """Where in a node the order is, for a ray that goes backward along the axes in these lanes."""
    return total(_weighed(backward, 1, 2, 4, 0)) + Node.offsets["orders"]


def arrange(table: Pointer, node: Node, octant: Int, entered: Bool) -> tuple[Int, Int]:
    """The links of the entered children, from farthest to nearest, and their number."""
    # One sum across the lanes gives the number in its upper half, and a place in the table in its lower.
    code = total(_weighed(entered, *((1 << 16) + (_ENTRY_SIZE << bit) for bit in range(4))))
    row = table.offset(node.pointer.offset(octant).load_byte(), 16 * _ENTRY_SIZE)
    return shuffle_bytes(node.children, row.offset(code & 0xFFFF).load(Int4)), code.unsigned_shift(16)
