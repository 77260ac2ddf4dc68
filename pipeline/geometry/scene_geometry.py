"""The scene's acceleration structure: builds the BVH on several threads, and owns its memory.

Under the main tree's root are up to three subtrees: of what stays still, of what moves, and of the large
primitives. When objects move, only the last two are built again.
"""

from collections.abc import Callable, Sequence
from threading import Thread
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipeline.geometry import bvh_builder
from pipeline.geometry.brute_force import TESTS_PER_TRAVERSAL
from pipeline.geometry.bvh import (
    DEEPEST_TREE,
    KIND_BITS,
    KIND_MASK,
    NOTHING,
    PADDING,
    BoxedSolid,
    Bvh,
    Features,
    Leaf,
    Node,
    VertexTangents,
)
from pipeline.geometry.child_order import order_table
from pipeline.geometry.contact_regions import MOST_OBJECTS, contact_regions
from pipeline.geometry.flatten import flatten
from pipeline.geometry.flattened import Flattened, kinds_of, name_of
from pipeline.geometry.large_primitives import large_primitives
from pipeline.geometry.moving_objects import MovingObjects
from pipeline.geometry.multi_hit import list_hits, take_hits
from pipeline.geometry.primitive_bounds import references_of
from pipeline.geometry.quad_pairing import quads_of
from pipeline.geometry.shared_faces import any_shared_face
from pipeline.geometry.split_clipping import most_references, split_references
from pipeline.geometry.vertex_tangents import average_tangents, impose_tangents
from pipeline.shapes import Mesh, Shape
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import WIDTH, address

# Trees are shared among threads in pieces of up to this many primitives.
_GRAIN = 20_000
# If more than this share of the primitives move, two subtrees would save little and be slower to trace.
_MOST_MOVING = 0.5


class Pose:
    """Stands for a geometry as it is until its next move, for those who keep copies of it."""


class _Subtree(NamedTuple):
    link: int
    low: np.ndarray
    high: np.ndarray


def build(objects: Sequence[Shape], threads: int = 1, moving: Sequence[int] = ()) -> "Geometry":
    return Geometry(flatten(objects), threads, moving)


class Geometry:
    """Owns all that its Bvh record points to. Every binding is opaque at first.

    `moving` has the numbers of the objects that `move` may change.
    """

    def __init__(self, flat: Flattened, threads: int = 1, moving: Sequence[int] = ()) -> None:
        self._flat, self._threads, self.pose = flat, threads, Pose()
        self.features, self.fields, self.warnings = flat.features, flat.fields, flat.warnings
        self.bindings, self.binding_objects = flat.bindings, flat.binding_objects
        self.object_count = int(flat.first_ids[-1]) - 1
        self._roots = np.full(len(flat.tree_starts) - 1, NOTHING, np.int32)
        self._opaque = np.full(len(self.bindings), -1, np.int32)
        self._outgrown: list[np.ndarray] = []
        self._opaque_trees = np.full(len(self._roots), -1, np.int32)
        self._functions = np.zeros(len(self.fields), np.uint64)
        self._shared_faces: dict[bytes, bool] = {}
        self._tangents: np.ndarray | None = None
        self._clearances: np.ndarray | None = None
        self._contacts: np.ndarray | None = None
        self._bvh = Bvh.allocate()
        self.address = address(self._bvh)
        # The low and high corners of everything that has an end; both 0 if there is nothing.
        self.bounds = np.zeros((2, 3))
        references = references_of(flat)[0]
        # The last two nodes join the subtrees.
        room = most_references(len(references))
        self._nodes, self._leaves = Node.allocate(room + 2), Leaf.allocate(room)
        self._state, bvh = bvh_builder.BuildState.allocate(), self._bvh[0]
        _point(self._state[0], primitives=flat.primitives, nodes=self._nodes, leaves=self._leaves)
        _point(bvh, csg_steps=flat.csg_steps, opaque_trees=self._opaque_trees)
        _point(bvh, nodes=self._nodes, leaves=self._leaves, roots=self._roots, orders=order_table())
        _point(bvh, primitives=flat.primitives, corners=flat.corners, vertices=flat.vertices)
        _point(bvh, frames=flat.frames, opaque=self._opaque, fields=self._functions)
        endless = kinds_of(flat.primitives[flat.tree_starts[-1] :])
        bvh["first_plane"], bvh["end_endless"] = flat.tree_starts[-1], len(flat.primitives)
        bvh["end_plane"] = bvh["first_plane"] + np.count_nonzero(endless == PrimitiveKind.PLANE)
        self._build(references, flat.tree_starts[:-1], self._roots)
        bvh["first_leaf"] = self._state["leaf_lines"][0]
        # Where the builder's supply of nodes and leaves stood.
        self._after_inner = self._after_still = self._state.copy()
        self._moving, self._moves = None, np.zeros(len(flat.primitives), bool)
        if moving:
            objects = MovingObjects(flat, moving)
            if len(objects.rows) <= _MOST_MOVING * (len(flat.primitives) - flat.tree_starts[-2]):
                self._moving, self._references, self._moves[objects.rows] = objects, references, True
        self._still_large: np.ndarray | None = None
        self._build_main_tree(references)
        _point(bvh, **{name: rows for name in ("extras", "parts") if len(rows := getattr(flat, name))})

    @property
    def flat(self) -> Flattened:
        return self._flat

    @property
    def planes(self) -> np.ndarray:
        """A point and the normal of each."""
        rows = self._flat.primitives[self._bvh["first_plane"][0] : self._bvh["end_plane"][0]]
        return rows["values"][:, :8].reshape(-1, 2, 4)[..., :3]

    def move(self, objects: Sequence[Shape]) -> bool:
        """Takes the moving objects' new values. False, with nothing changed, if that needs a new build."""
        primitives = self._flat.primitives
        # A mesh's own tangents are turned only by flattening.
        if self._flat.tangents:
            return False
        if not (self._moving and self._moving.rewrite(self._flat, objects, self._references)):
            return False
        self._flat, self.pose = self._flat._replace(shapes=objects), Pose()
        # Pairing triangles into quads changed their normals.
        primitives["values"][self._still_large] = self._unpaired
        first_line = self._build_main_tree(self._references)
        if not self._opaque.all():
            bvh_builder.mark_opaque.native()(self._bvh, first_line)
        if self._clearances is not None:
            self._clearances[:] = 0
        if self._contacts is not None:
            self._contacts[:] = contact_regions(self._flat, self._references, self.planes)
        if any(isinstance(part, Mesh) for shape in self._moving.shapes for _, part in shape.walk()):
            self._shared_faces, self._tangents, self._bvh["tangents"] = {}, None, 0
        return True

    def _build(self, references: np.ndarray, starts: ArrayLike, roots: np.ndarray) -> np.ndarray:
        """A tree between each two starts. Gives their tasks, and leaves their links in `roots`."""
        starts = np.asarray(starts)
        jobs = bvh_builder.BuildTask.allocate(len(starts) - 1)
        jobs["start"], jobs["end"] = starts[:-1], starts[1:]
        jobs["slot"] = address(roots) + 4 * np.arange(len(jobs))
        if len(jobs):
            _point(self._state[0], references=references)
            _run(self._state, jobs, self._threads)
        return jobs

    def _subtree(self, references: np.ndarray, rows: np.ndarray, splits: bool = False) -> _Subtree | None:
        if not len(rows):
            return None
        if len(rows) < len(references) or self._moving:
            references = references.take(rows, out=bvh_builder.Reference.allocate(len(rows)), mode="clip")
        if splits:
            references = split_references(references, self._flat.primitives)
        root = np.zeros(1, np.int32)
        (job,) = self._build(references, [0, len(references)], root)
        return _Subtree(int(root[0]), job["low"][:3], job["high"][:3])

    def _joined(self, first: _Subtree | None, second: _Subtree | None, number: int) -> _Subtree | None:
        if not (first and second):
            return first or second
        node, low, high = self._nodes[number], np.c_[first.low, second.low], np.c_[first.high, second.high]
        node["children"] = first.link, second.link, NOTHING, NOTHING
        node["planes"][::2], node["planes"][1::2] = np.inf, -np.inf
        padding = PADDING * np.maximum(abs(low), abs(high)).max(axis=0)
        node["planes"][::2, :2], node["planes"][1::2, :2] = low - padding, high + padding
        return _Subtree(number << KIND_BITS, low.min(axis=1), high.max(axis=1))

    def _build_main_tree(self, all_references: np.ndarray) -> int:
        """Keeps the subtree of what stays still, if its primitives are the same. Gives the first new leaf."""
        first, bvh, state = self._flat.tree_starts[-2], self._bvh[0], self._state
        references = all_references[first:]
        moves, is_small = self._moves[first : len(all_references)], np.ones(len(references), bool)
        large = large_primitives(references, self._are_fields(first))
        is_small[large], still_large = False, first + large[~moves[large]]
        first_line = bvh["first_leaf"]
        if self._still_large is not None and np.array_equal(still_large, self._still_large):
            state[:] = self._after_still
            first_line = state["leaf_lines"][0]
        else:
            state[:] = self._after_inner
            self._still = self._subtree(references, np.flatnonzero(is_small & ~moves), splits=True)
            self._after_still, self._still_large = state.copy(), still_large
            self._unpaired = self._flat.primitives["values"][still_large]
        self._prepare_brute_force(first + large, references[large])
        last = len(self._nodes) - 1
        rest = self._joined(
            self._still, self._subtree(references, np.flatnonzero(is_small & moves)), last - 1
        )
        whole = self._joined(rest, self._subtree(references, large), last)
        if whole:
            self._roots[-1], self.bounds = whole.link, np.array([whole.low, whole.high], float)
        bvh["root"], bvh["rest_root"] = self._roots[-1], rest.link if rest and len(large) else NOTHING
        bvh["low"][:3], bvh["high"][:3] = self.bounds
        bvh["end_leaf"], bvh["clip_length"] = state["leaf_lines"][0], 4 * np.ptp(self.bounds, axis=0).sum()
        return int(first_line)

    def _are_fields(self, first: int) -> np.ndarray:
        """Which of the main tree's primitives are instances of distance fields."""
        primitives = self._flat.primitives
        own = primitives[first : self._flat.tree_starts[-1]]
        is_field = np.zeros(len(own), bool)
        if self.fields:
            rows = kinds_of(own) == PrimitiveKind.INSTANCE
            is_field[rows] = self._roots[own["tag"][rows] >> KIND_BITS] & KIND_MASK == PrimitiveKind.FIELD
        return is_field

    def _prepare_brute_force(self, numbers: np.ndarray, references: np.ndarray) -> None:
        self.features, bvh = self.features._replace(brute_force=len(numbers) > 0), self._bvh[0]
        if not len(numbers):
            # An animation has the code in all its frames.
            bvh["fewest_brute_force_rays"] = WIDTH + 1
            return
        is_triangle = kinds_of(self._flat.primitives[numbers]) == PrimitiveKind.TRIANGLE
        self._quads = quads_of(self._flat.primitives, numbers[is_triangle])
        self._solids, boxes = (
            BoxedSolid.allocate(int(np.count_nonzero(~is_triangle))),
            references[~is_triangle],
        )
        self._solids["primitive"] = numbers[~is_triangle]
        self._solids["low"], self._solids["high"] = boxes["low"][:, :3], boxes["high"][:, :3]
        _point(bvh, quads=self._quads, solids=self._solids)
        bvh["quad_count"], bvh["solid_count"] = len(self._quads), len(self._solids)
        bvh["fewest_brute_force_rays"] = 1 + (len(self._quads) + len(self._solids)) // TESTS_PER_TRAVERSAL
        if PrimitiveKind.INSTANCE in kinds_of(self._flat.primitives[numbers]):
            bvh["fewest_brute_force_rays"] = 0

    def set_opaque(self, flags: ArrayLike) -> None:
        """Says for each binding whether it stops a shadow ray outright."""
        opaque = -np.array(flags, bool).astype(np.int32)
        if len(opaque) > len(self._opaque):
            # The sides of mixes have bindings too. A render in progress may still read the old array.
            self._outgrown.append(self._opaque)
            self._opaque = np.concatenate([self._opaque, opaque[len(self._opaque) :]])
            _point(self._bvh[0], opaque=self._opaque)
        opaque = np.concatenate([opaque, self._opaque[len(opaque) :]])
        if (opaque != self._opaque).any():
            self._opaque[:] = opaque
            trees, bindings = self._flat.part_bindings.T
            self._opaque_trees[:] = -1
            self._opaque_trees[trees[opaque[bindings] == 0]] = 0
            bvh_builder.mark_opaque.native()(self._bvh, int(self._bvh["first_leaf"][0]))
            self._prepare_hit_lists()
        # It is clear surfaces that look for others at the same place.
        may_touch = max(self.object_count, len(self.bindings)) > 1 and self.object_count <= MOST_OBJECTS
        if self._contacts is None and not opaque.all() and may_touch:
            references = references_of(self._flat, sets_normals=False)[0]
            self._contacts = contact_regions(self._flat, references, self.planes)
            _point(self._bvh[0], contacts=self._contacts)

    def _prepare_hit_lists(self) -> None:
        primitives, addresses = self._flat.primitives[self._flat.tree_starts[-2] :], (0, 0)
        is_clear = self._opaque[primitives["binding"]] == 0
        is_instance = kinds_of(primitives) == PrimitiveKind.INSTANCE
        is_field = self._are_fields(self._flat.tree_starts[-2])
        # A field lists its own crossings.
        is_instance[: len(is_field)] &= ~is_field
        if is_clear.any() and not (is_clear & is_instance).any() and self._opaque_trees.all():
            addresses = list_hits.address(features=Features(self.features.kinds)), take_hits.address()
        self._bvh[["list_hits", "take_hits"]] = addresses

    def prepare_clearances(self) -> None:
        if self._clearances is None:
            self._clearances = np.zeros(len(self._flat.primitives), np.int32)
            _point(self._bvh[0], clearances=self._clearances)

    def prepare_tangents(self) -> None:
        """Gives smooth meshes their vertices' tangents. Until then, each triangle uses its own."""
        if self._tangents is None and self.features.smooth and self._flat.vertices["uv"].any():
            self._tangents = VertexTangents.allocate(2 * len(self._flat.vertices))
            _point(self._bvh[0], tangents=self._tangents)
            angles = np.zeros(len(self._tangents), np.float32)
            average_tangents.native()(self._bvh, len(self._flat.primitives), angles, len(angles))
            for first_vertex, frames in self._flat.tangents:
                impose_tangents(self._tangents, first_vertex, frames)

    def has_shared_faces(self) -> bool:
        """Whether any mesh that light can enter has parts that lie face to face."""
        key = self._opaque.tobytes()
        if key not in self._shared_faces:
            self._shared_faces[key] = any_shared_face(self.address, self._flat, self._roots, self._opaque)
        return self._shared_faces[key]

    def bounds_of(self, bindings: np.ndarray) -> np.ndarray:
        """The low and high corners of all that has one of these bindings. A plane reaches everywhere."""
        flat = self.flat
        rows = flat.tree_starts[-2] + np.flatnonzero(
            np.isin(flat.primitives["binding"][flat.tree_starts[-2] :], bindings)
        )
        if not len(rows) or rows[-1] >= flat.tree_starts[-1]:
            return np.array([[-np.inf] * 3, [np.inf] * 3])
        boxes = references_of(flat, sets_normals=False)[0][rows]
        return np.array([boxes["low"][:, :3].min(axis=0), boxes["high"][:, :3].max(axis=0)])

    def set_fields(self, addresses: Sequence[int]) -> None:
        """Gives the machine code for each name in `fields`. It must be called before any ray is traced."""
        self._functions[:] = addresses

    def name_of(self, object_id: int, part_id: int = 0) -> str:
        """The object's own name, or its shape and its place in the scene; then that of a model's part."""
        index = int(self._flat.shape_numbers(np.array(object_id)))
        if self._flat.first_ids[index + 1] - self._flat.first_ids[index] > 1:
            return f"object {object_id}"
        name, parts = name_of(self._flat.shapes, index), self._flat.part_names.get(index, ())
        return f"{name}/{parts[part_id - 1]}" if len(parts) > 1 and part_id else name

    def part_id_of(self, primitive: int, inner: int) -> int:
        """Surface:PartId for a hit. `inner` counts only if the primitive is an instance."""
        flat = self._flat
        if not len(flat.parts):
            return 1
        is_instance = kinds_of(flat.primitives[primitive]) == PrimitiveKind.INSTANCE
        return 1 + int(flat.parts[primitive] + (flat.parts[inner] if is_instance else 0))


def _point(record: np.void, **arrays: np.ndarray) -> None:
    for field, array in arrays.items():
        record[field] = address(array)


def _run(build_state: np.ndarray, jobs: np.ndarray, threads: int) -> None:
    """Builds the tops of the trees, and then shares out what lies below."""
    work, size = bvh_builder.work.native(), int((jobs["end"] - jobs["start"]).sum())
    threads = min(threads, 1 + size // _GRAIN)
    later = bvh_builder.BuildTask.allocate(len(jobs) + 4 * DEEPEST_TREE * (size // _GRAIN))
    _point(build_state[0], jobs=jobs, later_jobs=later)
    build_state[["grain", "job_count", "next_job", "later_count"]] = _GRAIN, len(jobs), 0, 0
    _run_in_threads(lambda: work(build_state), min(threads, len(jobs)))
    _point(build_state[0], jobs=later)
    build_state[["grain", "job_count", "next_job"]] = 0, build_state["later_count"][0], 0
    _run_in_threads(lambda: work(build_state), threads)


def _run_in_threads(task: Callable[[], None], threads: int) -> None:
    others = [Thread(target=task) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    try:
        task()
    finally:
        for thread in others:
            thread.join()
