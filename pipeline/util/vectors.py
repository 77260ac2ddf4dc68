"""Vector helpers in NumPy: normalisation, perpendiculars and the spherical Fibonacci spiral."""

import math

import numpy as np
from numpy.typing import ArrayLike

Vector = tuple[float, float, float]
GOLDEN_RATIO = (1 + 5**0.5) / 2


def unit_vector(vector: Vector | np.ndarray) -> Vector:
    """For one vector that has some length, however small: its square may not fit in a float."""
    x, y, z = map(float, vector)
    length = math.hypot(x, y, z)
    return x / length, y / length, z / length


def unit(vectors: ArrayLike) -> np.ndarray:
    """A vector of no length stays so."""
    given = np.asarray(vectors, float)
    lengths = np.sqrt(np.einsum("...i,...i", given, given))[..., None]
    return given / np.where(lengths > 0, lengths, 1)


def across(axes: np.ndarray) -> np.ndarray:
    """A unit vector square to each unit axis: the nearest to x, or for an axis near x, to -z or z."""
    guide = np.where(np.abs(axes[:, :1]) < 0.9, [1.0, 0, 0], axes[:, :1] * [0, 0, -1.0])
    return unit(guide - axes * np.einsum("ni,ni->n", guide, axes)[:, None])


def spread_over_sphere(count: int, start: float = 0) -> np.ndarray:
    """Directions spread evenly along a spiral, which is turned by `start` of its steps."""
    numbers = np.arange(count)
    heights, turns = 1 - (2 * numbers + 1) / count, (numbers + start) * np.pi * (3 - np.sqrt(5))
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(turns), heights, radii * np.sin(turns)])


def sample_indices(length: int, count: int) -> np.ndarray:
    """Spread by the golden ratio, since the things that are sampled often come in a pattern."""
    return (np.arange(count) * GOLDEN_RATIO % 1 * length).astype(int)


def half_areas(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Of boxes, whose corners' coordinates come first along the last axis."""
    x, y, z = (high[..., axis] - low[..., axis] for axis in range(3))
    return x * (y + z) + y * z
