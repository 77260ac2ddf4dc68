"""Choosing the primitives that scattered rays test by brute force: all of a small scene's, or a room's walls.

A floor or a wall is hit by most rays and is cheap to test a packet against. With those out of the way, only
the rays that come near the rest of the scene need traverse its tree.
"""

import numpy as np

from pipeline.geometry.brute_force import MOST_PRIMITIVES
from pipeline.shapes.pieces import PrimitiveKind
from pipeline.util.vectors import half_areas

# What one more primitive costs each ray of a packet, as a share of a traversal.
_TEST_COST = 0.01
# The split must promise to save this share of the traversals.
_LEAST_GAIN = 0.4
# A floor alone is one leaf under the root, which is as cheap.
_FEWEST = 5
_MOST_FIELDS = 12


def large_primitives(references: np.ndarray, is_field: np.ndarray) -> np.ndarray:
    """Places among one tree's references, in the order to test them. By the surface area heuristic."""
    low, high = references["low"], references["high"]
    is_testable = low[:, 3] != PrimitiveKind.INSTANCE
    if (
        len(references) <= MOST_PRIMITIVES
        and (is_testable | is_field).all()
        and is_field.sum() <= _MOST_FIELDS
    ):
        # Fields come last, from the smallest up, since any hit shortens the rays that they must march.
        return np.argsort(is_field * half_areas(low, high), kind="stable")
    count = min(MOST_PRIMITIVES, len(references) - 1)
    areas = half_areas(low, high) * is_testable
    largest = np.argpartition(areas, -count)[len(areas) - count :]
    largest = largest[np.argsort(-areas[largest], kind="stable")]
    largest = largest[areas[largest] > 0]
    is_small = np.ones(len(references), bool)
    is_small[largest] = False
    # The box around all but the first so many of the largest.
    rest_low = [low[:, axis].min(where=is_small, initial=np.inf) for axis in range(3)]
    rest_high = [high[:, axis].max(where=is_small, initial=-np.inf) for axis in range(3)]
    lows = np.minimum.accumulate(np.vstack([low[largest, :3], rest_low])[::-1], dtype=float)[::-1]
    highs = np.maximum.accumulate(np.vstack([high[largest, :3], rest_high])[::-1], dtype=float)[::-1]
    left = half_areas(lows, highs)
    costs = left + left[0] * _TEST_COST * np.arange(len(left))
    best = int(np.argmin(costs))
    pays = best >= _FEWEST and costs[best] < (1 - _LEAST_GAIN) * left[0]
    return np.sort(largest[: best if pays else 0])
