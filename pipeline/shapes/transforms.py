"""Object-to-world transforms of points, normals and solids, many at once.

A solid is three rows of four: its origin, its axis and its x axis (where u is 0.5), each followed by a size.
"""

from collections.abc import Sequence

import numpy as np

from pipeline.shapes import Mesh, Shape
from pipeline.shapes.pieces import PrimitiveKind
from pipeline.util.vectors import unit

# Transforms are worked on so many at a time, which keeps their doubles in the cache.
CHUNK = 8192


def matrices_of(shapes: Sequence[Shape]) -> np.ndarray:
    """4x4 matrices from each shape's own space to the world."""
    rows = np.array([(*s.scales, *s.rotate, *s.translate) for s in shapes], float).reshape(-1, 3, 3)
    scales, degrees, translations = rows[:, 0], rows[:, 1], rows[:, 2]
    # Quarter turns are exact, so that what was square to the axes stays so.
    sines, cosines = (
        np.where(degrees % 90 == 0, np.rint(ratio), ratio)
        for ratio in (np.sin(np.radians(degrees)), np.cos(np.radians(degrees)))
    )
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3, :3] *= scales[:, None]
    for axis, (a, b) in enumerate(((1, 2), (2, 0), (0, 1))):
        sine, cosine, first, second = sines[:, [axis]], cosines[:, [axis]], matrices[:, a], matrices[:, b]
        matrices[:, a], matrices[:, b] = cosine * first - sine * second, sine * first + cosine * second
    matrices[:, :3, 3] = translations
    if pivots := {row: s.pivot for row, s in enumerate(shapes) if type(s) is Mesh and s.pivot is not None}:
        moved = list(pivots)
        matrices[moved, :3, 3] -= np.einsum("nij,nj->ni", matrices[moved, :3, :3], list(pivots.values()))
    return matrices


def composed(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """The product of many matrices and one, in either order. The one is often the identity."""
    one, many = (outer, inner) if outer.ndim == 2 else (inner, outer)
    return many if (one == np.eye(4)).all() else outer @ inner


def keeps_shape(kind: PrimitiveKind, solids: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Whether each solid stays round, to within the rounding of 32-bit floats.

    A cone or a disc does so however it is scaled along its axis. A mirrored solid does not count, since its
    values cannot say that its UVs run the other way round.
    """
    axes, across = solids[:, 1, :3], solids[:, 2, :3]
    frames = np.stack([across, np.cross(across, axes), axes], axis=1) @ matrices[:, :3, :3].mT
    lengths = np.linalg.norm(frames[:, [0, 0, 0 if kind is PrimitiveKind.SPHERE else 2]], axis=2)
    frames /= lengths[..., None]
    is_round = (abs(frames @ frames.mT - np.eye(3)) <= 2.0**-21).all(axis=(1, 2))
    return is_round & (np.linalg.det(matrices[:, :3, :3]) > 0)


def inverses(matrices: np.ndarray) -> np.ndarray:
    """The top three rows of the inverses of affine matrices, by cofactors. A singular one's is not finite."""
    (a, b, c, x), (d, e, f, y), (g, h, i, z) = np.array(matrices[:, :3].transpose(1, 2, 0), float, order="C")
    rows = np.empty((3, 4, len(matrices)))
    rows[:, :3] = [
        [e * i - f * h, c * h - b * i, b * f - c * e],
        [f * g - d * i, a * i - c * g, c * d - a * f],
        [d * h - e * g, b * g - a * h, a * e - b * d],
    ]
    with np.errstate(all="ignore"):
        rows[:, :3] /= a * rows[0, 0] + b * rows[1, 0] + c * rows[2, 0]
        rows[:, 3] = -(rows[:, 0] * x + rows[:, 1] * y + rows[:, 2] * z)
    return np.ascontiguousarray(rows.transpose(2, 0, 1))


def move_points(points: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """All the points under each matrix."""
    if len(matrices) == 1 and (matrices == np.eye(4)).all():
        return points[None]
    # Not a matrix product, whose rounding may differ from row to row and so part vertices that coincide.
    moved = np.empty((len(matrices), len(points), 3))
    x, y, z = np.array(points.T, float)
    for axis in range(3):
        row = matrices[:, axis, :, None]
        moved[..., axis] = row[:, 0] * x + row[:, 1] * y + row[:, 2] * z + row[:, 3]
    return moved


def move_normals(normals: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """The longest of each copy is 1. Uneven scale leaves others shorter, so they blend as in an instance."""
    turning = np.linalg.inv(matrices).mT
    turning[:, 3] = 0, 0, 0, 1
    moved = move_points(unit(normals), turning)
    longest = np.sqrt(np.einsum("cvi,cvi->cv", moved, moved).max(axis=1, initial=0))
    return moved / np.where(longest > 0, longest, 1)[:, None, None]


def move_tangents(tangents: np.ndarray, normals: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """From glTF's tangents, a unit tangent and bitangent for each vertex under each matrix."""
    along = tangents[:, :3]
    frames = np.stack([along, np.cross(normals, along) * np.sign(tangents[:, 3:])], axis=1)
    return unit(frames.reshape(-1, 3) @ matrices[:, :3, :3].mT).astype(np.float32)


def move_boxes(low: np.ndarray, high: np.ndarray, matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a box around each box, under its matrix."""
    linear = matrices[:, :3, :3]
    middles = np.einsum("nij,nj->ni", linear, (low + high) / 2) + matrices[:, :3, 3]
    halves = np.einsum("nij,nj->ni", abs(linear), (high - low) / 2)
    return middles - halves, middles + halves


def move_solids(kind: PrimitiveKind, solids: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Right for matrices that keep shape; for others, the sizes are only a guide."""
    moved = np.empty_like(solids)
    vectors = solids[..., :3] @ matrices[:, :3, :3].mT
    moved[:, 0, :3] = vectors[:, 0] + matrices[:, :3, 3]
    moved[:, 1:, :3] = unit(vectors[:, 1:])
    # A cone's last size is its height.
    measured_along = [2, 2, 1] if kind is PrimitiveKind.CONE else [2]
    moved[..., 3] = solids[..., 3] * np.linalg.norm(vectors[:, measured_along], axis=2)
    return moved


def move_planes(planes: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    moved, linear = move_solids(PrimitiveKind.PLANE, planes, matrices), matrices[:, :3, :3]
    moved[:, 1, :3] = unit((planes[:, 1:2, :3] @ np.linalg.inv(linear))[:, 0])
    v = np.einsum("nij,nj->ni", linear, np.cross(planes[:, 1, :3], planes[:, 2, :3]))
    moved[:, 1, 3] = np.einsum("ni,ni->n", v, np.cross(moved[:, 1, :3], moved[:, 2, :3]))
    return moved
