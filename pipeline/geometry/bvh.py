"""The memory layout of the four-wide bounding volume hierarchy (BVH).

There is a main tree, and one for each instanced shape. All share one array of nodes and one of leaves. A link
names a child: its index times 16, plus 0 for a node or the PrimitiveKind of a leaf's primitives.
"""

from enum import IntEnum
from typing import Annotated, NamedTuple

from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import Array, Float, Float4, Inline, Int, Int4, Pair, Pointer, Record, Vec

NOTHING = -1
KIND_BITS = 4
KIND_MASK = (1 << KIND_BITS) - 1
# The builder keeps every tree shallower than this. Traversal pushes at most three links at each level.
DEEPEST_TREE = 50
STACK_LENGTH = 3 * DEEPEST_TREE + 10

# Boxes and ray origins are both widened by this share of their coordinates, which covers the rounding in
# the tests of boxes and primitives. An axis whose coordinates are all 0 borrows a little from the others.
PADDING = 2.0**-21
BORROWED_PADDING = 2.0**-34
# Stands in for a direction's 0, to keep infinity times 0 out of the box tests.
MIN_DIRECTION = 1e-18


# The binding of a CSG face that takes its object's.
INHERITED = -1


class StepKind(IntEnum):
    """What a CsgStep does, once past its box."""

    BOUND = 0
    # The steps between these two make a union of their own, whose complement is added.
    OPEN = 1
    CLOSE = 2
    # These add a part.
    SPHERE = 3
    BOX = 4
    CONE = 5
    HALF_SPACE = 6
    MESH = 7


_FACE_KINDS = {
    StepKind.SPHERE: (PrimitiveKind.SPHERE,),
    StepKind.BOX: (PrimitiveKind.PLANE,),
    StepKind.CONE: (PrimitiveKind.CONE, PrimitiveKind.DISC),
    StepKind.HALF_SPACE: (PrimitiveKind.PLANE,),
    StepKind.MESH: (PrimitiveKind.TRIANGLE,),
}


class Features(NamedTuple):
    """All that the routines are specialised by, so that none holds code that its scene cannot reach."""

    # CSG here stands for endless solids, which are instances outside the main tree.
    kinds: tuple[PrimitiveKind, ...]
    instanced_kinds: tuple[PrimitiveKind, ...] = ()
    smooth: bool = False
    part_kinds: tuple[StepKind, ...] = ()
    brute_force: bool = False
    # Whether closest-hit queries heed `Rays.near`.
    near: bool = False

    @property
    def within_instances(self) -> "Features":
        alone = PrimitiveKind.FIELD, PrimitiveKind.CSG
        return Features(tuple(kind for kind in self.instanced_kinds if kind not in alone))

    @property
    def surface_kinds(self) -> list[PrimitiveKind]:
        """The kinds that a hit can be on."""
        faces = (kind for part in self.part_kinds for kind in _FACE_KINDS[part])
        kinds = {*self.kinds, *self.instanced_kinds, *faces}
        return sorted(kinds - {PrimitiveKind.INSTANCE, PrimitiveKind.CSG})


class Primitive(Record):
    """One cache line. Each file in `primitives` says what its values mean."""

    values: Annotated[Array[Float], Inline(12)]
    # Its PrimitiveKind, and above that the number of an instance's tree, a field's function or a CSG solid's
    # first step. A CSG solid's values are the corners of its box, then the size of its coordinates.
    tag: Int
    object_id: Int
    binding: Int
    # Which of the scene's shapes it came from. In an instance: the CsgStep whose face it is, or 0.
    owner: Int


class CsgStep(Record):
    """One instruction of a CSG solid. The first holds the solid's box, and skips to the solid's end."""

    # Three rows of the matrix from the solid's space to the part's.
    frame: Annotated[Array[Float], Inline(12)]
    # These are -1 or 0. A part that is cut away shows its faces from behind.
    is_moved: Int
    is_cut: Int
    kind: Int
    # The part's first face among the primitives, or a mesh's tree.
    index: Int
    # -1 to add the part's complement, and otherwise 1.
    sign: Float
    # The step to go on from if no ray meets the box, or 0 if there is no box.
    skip: Int
    low: Vec
    high: Vec


class Vertex(Record):
    # 0 where the mesh is flat.
    normal: Vec
    uv: Pair
    color: Vec


class VertexExtras(Record):
    """What few meshes have. All are 0 for the others."""

    second_uv: Pair
    # 1 minus alpha.
    clearness: Float
    unused: Float


class VertexTangents(Record):
    """The directions of dP/du and dP/dv at a vertex, and their lengths, which are 0 where there are none."""

    tangent: Vec
    tangent_length: Float
    bitangent: Vec
    bitangent_length: Float


class Node(Record):
    # Low x, high x, low y and so on. An empty place has a box that is inside out.
    planes: Annotated[Array[Float4], Inline(6)]
    children: Int4
    # A byte for each octant: see `child_order`.
    orders: Annotated[Array[Int], Inline(2)]


class Leaf(Record):
    """Up to four primitives of one kind, a lane each. Spare lanes repeat the first."""

    count: Int
    link: Int
    # A bound on how far rounding can move any of its points.
    rounding_error: Float
    primitives: Int4
    # -1 where the primitive stops shadow rays outright, and otherwise 0.
    opaque: Int4
    # A ray that misses reads only the values, so they start a cache line.
    unused: Int4
    values: Annotated[Array[Float4], Inline(12)]


class Quad(Record):
    """A parallelogram of two triangles, or the first alone. The rates turn offsets into u and v."""

    anchor: Vec
    normal: Vec
    u_rate: Vec
    v_rate: Vec
    # Its largest coordinate, and how far rounding can move u and v for each unit of coordinate.
    reach: Float
    error_bound: Float
    first: Int
    second: Int
    binding: Int


class BoxedSolid(Record):
    """An analytic solid or an instance of a field, for brute-force intersection."""

    primitive: Int
    low: Vec
    high: Vec


class ContactRegion(Record):
    """Outside this box, nothing comes within `margin` of the object."""

    low: Vec
    margin: Float
    high: Vec
    unused: Float


class Bvh(Record):
    # Corners of a box around the main tree.
    low: Float4
    high: Float4
    # Rays longer than this are worth cutting short where they leave the box.
    clip_length: Float
    root: Int
    # The main tree's leaves.
    first_leaf: Int
    end_leaf: Int
    # Planes are in no tree, and nor are the instances of endless CSG solids, which follow them.
    first_plane: Int
    end_plane: Int
    end_endless: Int
    nodes: Array[Node]
    leaves: Array[Leaf]
    primitives: Array[Primitive]
    # For each primitive, if it is a triangle, the numbers of its three vertices.
    corners: Array[Int]
    vertices: Array[Vertex]
    # Two for each vertex: the second is for triangles whose uvs are mirrored. Null until a shader needs them.
    tangents: Array[VertexTangents]
    # Null if no mesh has any.
    extras: Array[VertexExtras]
    # For each primitive, its part of a model, from 0. An instance's adds to its triangle's. May be null.
    parts: Array[Int]
    # The link to each tree's root.
    roots: Array[Int]
    # For each shape, three rows of the matrix from the world to its own space.
    frames: Array[Float]
    # For each material binding, -1 if it is opaque and otherwise 0.
    opaque: Array[Int]
    fields: Array[Pointer]
    orders: Pointer
    # What brute-force intersection tests, if the scene is small.
    quads: Array[Quad]
    quad_count: Int
    solids: Array[BoxedSolid]
    solid_count: Int
    fewest_brute_force_rays: Int
    # The subtree of all that brute force leaves out, or NOTHING.
    rest_root: Int
    csg_steps: Array[CsgStep]
    # A word for each primitive: see `clearance`. Null until a render needs them.
    clearances: Array[Int]
    # For each object id. May be null.
    contacts: Array[ContactRegion]
    # For each tree, -1 unless it is a CSG solid with a part whose own binding is not opaque.
    opaque_trees: Array[Int]
    # The routines in `multi_hit`. Null if nothing is clear, or if an instance of anything but a field is.
    list_hits: Pointer
    take_hits: Pointer


# A leaf's index counts cache lines, since that of an instance has no values and takes only one.
_LINE = 64
LEAF_LINES = Leaf.dtype.itemsize // _LINE


def node_at(nodes: Array[Node], link: Int) -> Node:
    return Node(nodes.pointer.offset(link, Node.dtype.itemsize >> KIND_BITS))


def leaf_at(leaves: Array[Leaf], link: Int) -> Leaf:
    return Leaf(leaves.pointer.offset(link >> KIND_BITS, _LINE))
