"""Reading a grid of irradiance probes.

Each probe knows the plane that each of its rays hit. It counts for a point only if the point lies before
those planes, so light does not pass walls, and a probe inside an object darkens nothing outside it.
"""

from pipeline.bake.lattice import Axis
from pipeline.bake.panorama import taps
from pipeline.bake.sky import MAP_ROWS
from vsl.builtins.common import saturate
from vsl.lanes import (
    WIDTH,
    Array,
    Bool16,
    Float,
    Int,
    Record,
    Variable,
    Vec,
    Vec16,
    count,
    dot,
    each_lane,
    lane_numbers,
    masked,
    routine,
    select,
    when,
)

# In cells: how far a point is lifted off its surface, and how far above it a probe counts in full.
LIFT, _FULL_HEIGHT = 0.25, 0.5
# What a probe still counts for when it is hidden: it matters only where all eight are.
_LAST_RESORT = 1e-4
# A point fades from a probe's sight over the reciprocal of this, as a share of the distance to the plane.
_SHARPNESS = 30


class Grid(Record):
    """`planes` are by probe and then by ray; `maps` by direction and then by probe."""

    axes: Array[Axis]
    probes: Int
    ray_rows: Int
    planes: Array[Vec]
    trust: Array[Float]
    maps: Array[Vec]


def _in_sight(grid: Grid, probe: Int, offset: Vec) -> Float:
    first, seen = probe * (2 * grid.ray_rows * grid.ray_rows), Float(0)
    for ray, weight in taps(grid.ray_rows, offset, at_corners=False):
        seen += weight * saturate(1 + (1 - dot(grid.planes[first + ray], offset)) * _SHARPNESS)
    return seen**4


@routine
def irradiance(grid: Grid, mask: Bool16, position: Vec16, direction: Vec16, side: Vec16) -> Vec16:
    """`side` is the unit normal of the surface that the position lies on."""
    light, total = Variable(Vec.filled(0), WIDTH), Variable(Float(1e-30), WIDTH)
    with masked(mask):
        axes = [grid.axes[index] for index in range(3)]
        lifted = position + side * (LIFT * axes[0].cell)
        places = [axis.locate(coordinate) for axis, coordinate in zip(axes, lifted, strict=True)]
        map_taps = list(taps(Int(MAP_ROWS), direction, at_corners=True))
        for corner in count(0, 8):
            probe, weight, coordinates = Int(0), Float(1), []
            for bit, (axis, (node, share)) in enumerate(zip(axes, places, strict=True)):
                step = (corner >> bit) & 1
                probe = probe * axis.length + node + step
                weight *= select(step == 1, share, 1 - share) + 1e-3
                coordinates.append(axis.nodes[node + step])
            center = Vec(*coordinates)
            height = saturate(dot(center - position, side) / (_FULL_HEIGHT * axes[0].cell))
            worth = Variable(grid.trust[probe] * (height + 0.01) * _LAST_RESORT)
            with when(height > 0):
                worth.value += height * _in_sight(grid, probe, lifted - center)
            weight *= worth.value
            for place, share in map_taps:
                light.value += grid.maps[place * grid.probes + probe] * (share * weight)
            total.value += weight
    return light.value * (1 / total.value)


@routine
def irradiance_at(grid: Grid, positions: Array[Vec], normals: Array[Vec], light: Array[Vec], n: Int) -> None:
    for start in count(0, n, WIDTH):
        points = start + lane_numbers(WIDTH)
        with masked(points < n):
            normal = normals[points]
            arriving = irradiance(grid, points < n, positions[points], normal, normal)
        for lane in each_lane(points < n):
            light[start + lane] = arriving.lane(lane)
