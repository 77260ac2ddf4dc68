"""The ways out of a light, laid on a plane and cut into cells. They are finest towards the region.

`rows` and `columns` are the cells' edges. `stretch` is the solid angle, or the area across a beam, for each
unit of the plane's area.
"""

import math

import numpy as np

from pipeline.bake.region import Region
from pipeline.baked.axes import nodes_along
from pipeline.basics.vectors import across, unit

_BEAM_CELLS, _OUTER_BEAM_CELLS = 352, 32
_FACE_CELLS = 160


def _basis(axis: np.ndarray) -> np.ndarray:
    side = across(axis[None])[0]
    return np.array([side, np.cross(axis, side), axis])


class Beam:
    """A distant light's."""

    def __init__(self, direction: np.ndarray, region: Region, reach: float) -> None:
        self._basis = _basis(unit(direction))
        self._origin, cell = region.center - self._basis[2] * reach, 2 * region.radius / _BEAM_CELLS
        self.rows = self.columns = nodes_along(-region.radius, cell, _BEAM_CELLS, _OUTER_BEAM_CELLS)

    def rays(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._origin + places @ self._basis[:2], self._basis[2]

    def stretch(self, places: np.ndarray) -> np.ndarray:
        return np.ones(len(places))


class Cube:
    """The six faces of a cube around a lamp, one under another. The first looks at the region."""

    def __init__(self, position: np.ndarray, region: Region) -> None:
        self._origin, toward = position, region.center - position
        basis = _basis(unit(toward if toward.any() else (0, -1, 0)))
        self._faces = np.array([sign * np.roll(basis, turn, axis=0) for sign in (1, -1) for turn in range(3)])
        self.columns = even = np.linspace(-1, 1, _FACE_CELLS + 1)
        distance = math.hypot(*toward)
        if distance > 2 * region.radius:
            half = math.tan(math.asin(region.radius / distance))
            self.columns = np.union1d(even[np.abs(even) > half], even * half)
        self.rows = np.concatenate([self.columns, *(even[1:] + 2 * face for face in range(1, 6))])

    @staticmethod
    def _on_faces(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        faces = np.rint(places[:, 0] / 2).astype(int)
        return faces, np.column_stack([places[:, 0] - 2 * faces, places[:, 1], np.ones(len(places))])

    def rays(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        faces, points = self._on_faces(places)
        return self._origin, unit(np.einsum("ni,nij->nj", points, self._faces[faces]))

    def stretch(self, places: np.ndarray) -> np.ndarray:
        points = self._on_faces(places)[1]
        return np.einsum("ni,ni->n", points, points) ** -1.5


Outlet = Beam | Cube
