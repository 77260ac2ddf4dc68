"""A rectilinear 3D grid over a region, for the irradiance grid and the surface cache."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.rendering.bake.batch_tracer import packed
from pipeline.rendering.bake.region import Region
from pipeline.scheduler.baked.axes import Axis, nodes_along
from vsl.lanes import address

# In cells. It keeps nodes off the round numbers at which people put walls and floors.
_SHIFT = 0.0731


class Lattice(NamedTuple):
    """Three Axis records, and the arrays that they point to."""

    axes: np.ndarray
    nodes: list[np.ndarray]
    cell: float

    @classmethod
    def over(cls, region: Region, cell: float, outer: int, through: np.ndarray | None = None) -> "Lattice":
        """It is moved by up to half a cell, to have a node in line with each number in `through`."""
        axes, nodes = Axis.allocate(3), []
        for index, side in enumerate(region.high - region.low):
            core = max(math.ceil(side / cell - 1e-6), 1)
            low = region.center[index] + cell * (_SHIFT - core / 2)
            if through is not None and math.isfinite(through[index]):
                low += math.remainder(through[index] - low, cell)
            nodes.append(packed(nodes_along(low, cell, core, outer)))
            axes[index] = low, cell, core, outer, len(nodes[-1]), address(nodes[-1])
        return cls(axes, nodes, cell)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.nodes))

    @property
    def centers(self) -> np.ndarray:
        return np.stack(np.meshgrid(*self.nodes, indexing="ij"), axis=-1).reshape(-1, 3)

    @property
    def arrays(self) -> list[np.ndarray]:
        return [self.axes, *self.nodes]
