"""Detection of shared faces, where two closed parts of one mesh lie back to back, by short probe rays."""

import math

import numpy as np

from pipeline.geometry.bvh import KIND_BITS, KIND_MASK, STACK_LENGTH, Bvh, Features, node_at
from pipeline.geometry.flattened import Flattened
from pipeline.geometry.instancing import intersect_instance
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.triangle import Triangle, blend
from pipeline.geometry.search import PacketState, QueryKind, Search
from pipeline.geometry.surface_interaction import REACH_IN_OFFSETS, ray_offset_at
from pipeline.geometry.traversal import traverse
from pipeline.shapes import Mesh
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Float,
    Int,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingVec,
    Vec,
    count,
    each_lane,
    lane_numbers,
    loop,
    masked,
    region,
    routine,
    when,
)

# Each triangle is probed at one point at least, and each tree at about this many more.
_MORE_POINTS = 20_000
# Among triangles that are piled on each other, every probe meets the whole pile, which takes quadratic time.
# So the boxes around one triangle in every few are counted. Past a mean of this many, the search is given up.
_SURVEY_STEP, _MOST_BOXES = 31, 256


def _sample_barycentrics() -> list[Float]:
    """Barycentric coordinates of points spread over a triangle. The first is near the middle."""
    rise = Float.from_lanes([math.sqrt((7.5 + 5 * lane) / WIDTH % 1) for lane in range(WIDTH)])
    along = Float.from_lanes([(0.5 + 0.618 * lane) % 1 for lane in range(WIDTH)])
    return [1 - rise, rise * along, rise * (1 - along)]


@routine
def is_shared_face(
    bvh: Bvh,
    root: Int,
    mask: VaryingBool,
    position: VaryingVec,
    outward: VaryingVec,
    ray_offset: VaryingFloat,
    object_id: VaryingInt,
    binding: VaryingInt,
    *,
    features: Features,
    in_main_tree: bool,
) -> VaryingBool:
    """Whether a triangle of the same object and binding lies at each point, and faces the other way."""
    probe, reach = Rays.on_stack(), ray_offset * REACH_IN_OFFSETS
    probe.origin, probe.direction, probe.distance = position - outward * reach, outward, 2 * reach
    probe.primitive = Int(-1)
    search = Search(
        bvh, probe, QueryKind.CLOSEST_FRONT, features._replace(brute_force=False), intersect_instance
    )
    traverse(search, root, PacketState(search, mask), in_main_tree)
    with masked(found := probe.primitive >= 0):
        met = bvh.primitives[probe.primitive]
        is_own = found & (met.object_id == object_id) & (met.binding == binding)
    return is_own


def _boxes_around(bvh: Bvh, root: Int, point: Vec) -> Int:
    """How many of a tree's nodes and leaves hold a point."""
    links: Array[Int] = Array.on_stack(Int, STACK_LENGTH)
    links[0], height, boxes = root, Variable(Int(1)), Variable(Int(0))
    with loop() as steps:
        steps.leave(height.value == 0)
        height.value -= 1
        boxes.value += 1
        with when((link := links[height.value]) & KIND_MASK == 0):
            node, holds = node_at(bvh.nodes, link), Bool(True)
            for axis, coordinate in enumerate(point):
                holds &= (node.planes[2 * axis] <= coordinate) & (node.planes[2 * axis + 1] >= coordinate)
            for child in each_lane(holds):
                links[height.value] = node.lane(child).children
                height.value += 1
    return boxes.value


@routine
def _tree_has_shared_face(
    bvh: Bvh, root: Int, start: Int, end: Int, points: Int, *, features: Features
) -> Int:
    """Tries some points on each triangle in a range of primitives, unless light cannot get into it."""
    answer, boxes_left = Variable(Int(0)), Variable((1 + (end - start) // _SURVEY_STEP) * _MOST_BOXES)
    probed = Variable(Int(0))
    shares = _sample_barycentrics()
    with region(1) as search:
        for index in count(start, end):
            own = bvh.primitives[index]
            # Within an instance, the binding is the instance's.
            may_be_clear: Bool = (root != bvh.root) | (bvh.opaque[own.binding] == 0)
            with when((own.tag == PrimitiveKind.TRIANGLE) & may_be_clear):
                triangle = Triangle(own.values)
                position = blend(triangle.corners, shares)
                with when(probed.value % _SURVEY_STEP == 0):
                    boxes_left.value -= _boxes_around(bvh, root, position.lane(0))
                probed.value += 1
                place = (
                    position,
                    triangle.normal,
                    ray_offset_at(position, triangle.projection(position).magnitude),
                )
                tried = lane_numbers(WIDTH) < points
                found = is_shared_face(
                    bvh,
                    root,
                    tried,
                    *place,
                    own.object_id,
                    own.binding,
                    features=features,
                    in_main_tree=False,
                )
                with when(found.any() | (boxes_left.value < 0)):
                    answer.value = Int(1)
                    search.leave()
    return answer.value


def any_shared_face(bvh: int, flat: Flattened, roots: np.ndarray, opaque: np.ndarray) -> bool:
    """Searches the trees that hold meshes which light can enter.

    It also says yes if searching would take too long, which only has each hit probed as it is met.
    """
    starts, main_tree = flat.tree_starts.tolist(), len(roots) - 1
    main = flat.primitives[starts[-2] : starts[-1]]
    is_mesh = np.array([isinstance(getattr(shape, "object", shape), Mesh) for shape in flat.shapes], bool)
    tags = main["tag"][(opaque[main["binding"]] == 0) & is_mesh[flat.shape_numbers(main["object_id"])]]
    trees = np.where(tags == PrimitiveKind.TRIANGLE, main_tree, tags >> KIND_BITS)
    for tree in np.flatnonzero(np.bincount(trees)).tolist():
        features = flat.features if tree == main_tree else flat.features.within_instances
        start, end = starts[tree : tree + 2]
        points = 1 + _MORE_POINTS // (end - start)
        if _tree_has_shared_face.native(features=features)(bvh, int(roots[tree]), start, end, points):
            return True
    return False
