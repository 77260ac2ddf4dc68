"""Irradiance grid lookup: trilinear interpolation of eight probes, weighted by visibility.

Each probe knows the plane of each wall that its rays hit. It counts for a point only if the point lies before
those planes, so light does not pass walls, and a probe inside an object darkens nothing outside it.
Where things touch, a sparse grid with smaller cells takes over.
"""

from pipeline.scheduler.baked.axes import Axis
from pipeline.scheduler.baked.lat_long import taps
from vsl.builtins.common import mix, saturate
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Float,
    Int,
    Pointer,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingVec,
    Vec,
    active,
    count,
    dot,
    each_lane,
    is_nonzero,
    lane_numbers,
    masked,
    normalize,
    routine,
    select,
    when,
)

# Steps from pole to pole in a probe's map of irradiance. Blending between them is off by under 1%.
MAP_ROWS = 12
# In cells: how far a point is lifted off its surface to choose probes, and to be seen by them.
LIFT, _SIGHT_LIFT = 0.2, 0.02
# In cells: how far above the surface a probe counts in full.
_FULL_HEIGHT = 0.5
# The weight of a probe below the surface's plane. Under an overhang there may be no other.
_BELOW = 2e-4
# Such probes are not read once the others have this much weight.
_ENOUGH = 0.05
# Below this much weight, the probes further back begin to count, up to that much.
_FEW, _FAR_WEIGHT = 1e-3, 0.02
# A point fades from a probe's sight over the reciprocal of this, as a share of the distance to the plane.
_SHARPNESS = 500


class Probe(Record):
    """A probe's weight where it sees the point, and where it does not."""

    in_sight: Float
    hidden: Float
    has_walls: Bool


class Grid(Record):
    """`planes` are by probe and then by ray; `maps` by layer, by direction and then by probe.

    The first layer has all the light. Another, which starts `without_emitters`, lacks that of small emitters.
    In each, the maps of the cosine lobe may be followed, from `glossy` on, by those of the narrow lobe.
    The `finer` grid, if any, has the same probes. It alone has `numbers` and `shares`, which are by node.
    """

    axes: Array[Axis]
    probes: Int
    ray_rows: Int
    planes: Array[Vec]
    records: Array[Probe]
    maps: Array[Vec]
    without_emitters: Int
    glossy: Int
    finer: Pointer
    numbers: Array[Int]
    shares: Array[Float]
    # So that a shader need not be linked to the grid's code to fall back on it.
    in_the_open: Pointer


def _visibility(grid: Grid, probe: Int, offset: Vec) -> Float:
    """A ray with a quarter of the blend is enough to hide a point: a leak is worse than a probe too few."""
    first, seen = probe * (2 * grid.ray_rows * grid.ray_rows), Float(1)
    for ray, weight in taps(grid.ray_rows, offset, at_corners=False):
        behind = saturate((dot(grid.planes[first + ray], offset) - 1) * _SHARPNESS)
        seen *= saturate(1 - 4 * weight * behind) ** 2
    return seen


def _places(axes: list[Axis], position: Vec, side: Vec) -> list[tuple[Int, Float]]:
    lifted = position + side * (LIFT * axes[0].cell)
    return [axis.locate(coordinate) for axis, coordinate in zip(axes, lifted, strict=True)]


def _corner(axes: list[Axis], places: list[tuple[Int, Float]], corner: Int) -> tuple[Int, Float, Vec]:
    """A node of the cell, its trilinear weight, and where it is."""
    probe, weight, coordinates = Int(0), Float(1), []
    for bit, (axis, (node, share)) in enumerate(zip(axes, places, strict=True)):
        step = (corner >> bit) & 1
        probe = probe * axis.length + node + step
        weight *= select(step == 1, share, 1 - share) + 1e-3
        coordinates.append(axis.nodes[node + step])
    return probe, weight, Vec(*coordinates)


@routine
def _blend(
    grid: Grid,
    mask: VaryingBool,
    layer: VaryingInt,
    position: VaryingVec,
    direction: VaryingVec,
    side: VaryingVec,
    back: VaryingVec,
) -> tuple[VaryingVec, VaryingFloat]:
    """The weighted sum of a cell's probes, and of their weights."""
    light, total = Variable(Vec.filled(0), WIDTH), Variable(Float(1e-35), WIDTH)
    with masked(mask):
        axes = [grid.axes[index] for index in range(3)]
        places, in_view = (
            _places(axes, position + back, side),
            position + back + side * (_SIGHT_LIFT * axes[0].cell),
        )
        map_taps = [
            (layer + place * grid.probes, share)
            for place, share in taps(Int(MAP_ROWS), direction, at_corners=True)
        ]
        for turn in count(0, 2):
            with when((turn == 0) | (total.value < _ENOUGH)):
                for corner in count(0, 8):
                    node, weight, center = _corner(axes, places, corner)
                    number = Variable(node)
                    with when(~grid.numbers.pointer.is_null()):
                        number.value = grid.numbers[node]
                    probe = number.value
                    height = saturate(dot(center - position, side) / (_FULL_HEIGHT * axes[0].cell))
                    with when(select(turn == 0, height > 0, height <= 0) & (probe >= 0)):
                        record, seen = grid.records[probe], Variable(Float(1), WIDTH)
                        with when(record.has_walls):
                            seen.value = _visibility(grid, probe, in_view - center)
                        weight *= (height + _BELOW) * (record.hidden + record.in_sight * seen.value)
                        for place, share in map_taps:
                            light.value += grid.maps[place + probe] * (share * weight)
                        total.value += weight
    return light.value, total.value


@routine
def _coverage(grid: Grid, mask: VaryingBool, position: VaryingVec, side: VaryingVec) -> VaryingFloat:
    """How far a sparse grid replaces the coarse one."""
    share = Variable(Float(0), WIDTH)
    with masked(mask):
        axes = [grid.axes[index] for index in range(3)]
        places = _places(axes, position, side)
        with when(grid.numbers[_corner(axes, places, Int(0))[0]] >= 0):
            for corner in count(0, 8):
                node, weight, _ = _corner(axes, places, corner)
                share.value += grid.shares[node] * weight
    return share.value


@routine
def _blend_nearby(
    grid: Grid,
    mask: VaryingBool,
    layer: VaryingInt,
    position: VaryingVec,
    direction: VaryingVec,
    side: VaryingVec,
    back: VaryingVec,
    far_back: VaryingVec,
) -> VaryingVec:
    """In the corner of a room all eight probes may be outdoors. Then those further back are read."""
    light, total = (Variable(each) for each in _blend(grid, mask, layer, position, direction, side, back))
    with masked(mask), when((total.value < _FEW) & is_nonzero(far_back)):
        more, weight = _blend(grid, active(), layer, position, direction, side, far_back)
        kept = total.value * (1 / _FEW)
        share = (1 - kept) * _FAR_WEIGHT
        light.value, total.value = light.value * kept + more * share, total.value * kept + weight * share
    return light.value * (1 / total.value)


def irradiance(
    grid: Grid, layer: Int, position: Vec, direction: Vec, side: Vec, back: Vec, far_back: Vec | None = None
) -> Vec:
    """`side` is the normal of the surface at the position. The steps back are known to be clear."""
    steps, query = (back, Vec.filled(0) if far_back is None else far_back), (layer, position, direction, side)
    light = Variable(_blend_nearby(grid, active(), *query, *steps))
    with when(~grid.finer.is_null()):
        fine = Grid(grid.finer)
        near, far = (step * (fine.axes[0].cell / grid.axes[0].cell) for step in steps)
        share = _coverage(fine, active(), position + near, side)
        with when(share > 0):
            detail = _blend_nearby(fine, active(), *query, near, far)
            light.value = mix(light.value, detail, saturate(share))
    return light.value


@routine
def in_the_open(grid: Grid, mask: VaryingBool, position: VaryingVec, direction: VaryingVec) -> VaryingVec:
    with masked(mask):
        light = irradiance(grid, Int(0), position, direction, normalize(direction), Vec.filled(0))
    return light


@routine
def irradiance_at(grid: Grid, positions: Array[Vec], normals: Array[Vec], light: Array[Vec], n: Int) -> None:
    """Small emitters are left out."""
    for start in count(0, n, WIDTH):
        points = start + lane_numbers(WIDTH)
        with masked(points < n):
            normal = normals[points]
            arriving = irradiance(
                grid, grid.without_emitters, positions[points], normal, normal, Vec.filled(0)
            )
        for lane in each_lane(points < n):
            light[start + lane] = arriving.lane(lane)
