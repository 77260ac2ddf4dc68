"""Collects batches of primitives and vertices, holds them to the scene's limits, and joins them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pipeline.geometry.binding_table import BindingTable
from pipeline.geometry.bvh import KIND_BITS, CsgStep, Features, Primitive, StepKind, Vertex, VertexExtras
from pipeline.geometry.flattened import Flattened, name_of
from pipeline.shapes import Shape, transforms
from pipeline.shapes.pieces import Labels, Piece, PrimitiveKind
from pipeline.util.limits import LARGEST_COORDINATE
from pipeline.util.triangles import Triangles
from vsl.diagnostics import UserError, error
from vsl.lanes import aligned_zeros

MOST_PRIMITIVES = 16_000_000
MOST_PLANES = 1000
# Copies are quicker to trace than instances, so they are made if all together are this small.
FEW_TRIANGLES = 20_000
# The most triangles in a scene that are copies of the small meshes of `instances`. They take about 300 MB.
_MOST_COPIED = 1_000_000
_PLAIN_VERTEX = np.array([[0, 0, 0, 0, 0, 1, 1, 1]], np.float32)


class Batch(NamedTuple):
    # Columns of Primitive. All but the values are a number, or one for each row.
    kind: Any
    values: np.ndarray
    numbers: Any = 0
    labels: tuple[Any, Any, Any] = (0, 0, 0)
    corners: Any = 0
    parts: np.ndarray | None = None


class Batches:
    """`inner` has the trees that instances lead to, of `tree_sizes`. An owner is the index of a shape."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes, self.materials = shapes, BindingTable(shapes)
        self.matrices = transforms.matrices_of(shapes)
        self.frames = [transforms.inverses(self.matrices).astype(np.float32)]
        self.first_ids = np.cumsum([1, *(shape.object_count for shape in shapes)])
        self.inner: list[Batch] = []
        self.main: list[Batch] = []
        self.planes: list[Batch] = []
        self.faces: list[Batch] = []
        self.endless: list[Batch] = []
        self.csg_steps, self.part_bindings = CsgStep.allocate(), np.empty((0, 2), int)
        self.part_kinds: tuple[StepKind, ...] = ()
        self.tree_sizes: list[int] = []
        self._vertices, self._vertex_count = [_PLAIN_VERTEX], 1
        self._extras: list[tuple[int, str, np.ndarray]] = []
        self._tangents: list[tuple[int, np.ndarray]] = []
        self.part_names: dict[int, Sequence[str]] = {}
        self._total, self.spare_triangles = 0, _MOST_COPIED
        self._smooth = False
        self.fields: dict[bytes, tuple[int, int]] = {}

    def label(
        self, owners: np.ndarray, labels: Labels | None, fallback: Any = None, overrides: bool = False
    ) -> np.ndarray:
        """Rows of object id, binding and owner: one for each label, or else for each owner."""
        ids = self.first_ids[owners]
        if labels is None:
            bindings = self.materials.bind_owners(owners, fallback, overrides)
        else:
            ids, bindings = ids + labels.elements, self.materials.bind_labels(labels, int(owners[0]))
        return np.stack(np.broadcast_arrays(ids, bindings, owners), axis=1)

    def fault(self, owner: int, message: str) -> UserError:
        return error(f"object '{name_of(self.shapes, owner)}' {message}")

    def reserve(self, count: int, owners: np.ndarray) -> None:
        self._total += count
        if self._total > MOST_PRIMITIVES:
            raise self.fault(owners[-1], f"takes the scene past the limit of {MOST_PRIMITIVES:,} primitives")

    def check_reach(self, coordinates: np.ndarray, owners: np.ndarray) -> None:
        """`coordinates` has a row for each owner."""
        if not max(-coordinates.min(), coordinates.max()) <= LARGEST_COORDINATE:
            reach = np.abs(coordinates).reshape(len(owners), -1).max(axis=1)
            worst = np.argmax(reach)
            message = f"has a coordinate of {reach[worst]:g}, but the limit is {LARGEST_COORDINATE:g}"
            raise self.fault(owners[worst], message)

    def triangles(self, mesh: Triangles, matrices: np.ndarray, owners: np.ndarray) -> Batch:
        copies, count = len(matrices), len(mesh.vertices)
        self.reserve(copies * len(mesh.faces), owners)
        self.materials.note_name(mesh)
        points = transforms.move_points(mesh.vertices, matrices)
        self.check_reach(points, owners)
        faces = mesh.faces.astype(np.int32) + (np.arange(copies, dtype=np.int32) * count)[:, None, None]
        mirrored = np.linalg.det(matrices) < 0
        faces[mirrored] = faces[mirrored][..., [0, 2, 1]]
        faces = faces.reshape(-1, 3)
        values = points.reshape(-1, 3).astype(np.float32).take(faces, axis=0)
        if len(mesh.attributes()) == 1:
            return Batch(PrimitiveKind.TRIANGLE, values)
        vertices = np.tile(_PLAIN_VERTEX, (copies, count, 1))
        if mesh.normals is not None:
            vertices[..., :3] = transforms.move_normals(mesh.normals, matrices)
            self._smooth = True
        if mesh.uvs is not None:
            vertices[..., 3:5] = mesh.uvs
        if mesh.colors is not None:
            vertices[..., 5:] = mesh.colors[:, :3]
        if mesh.second_uvs is not None:
            self._extras.append((self._vertex_count, "second_uv", np.tile(mesh.second_uvs, (copies, 1))))
        if mesh.alphas is not None:
            self._extras.append((self._vertex_count, "clearness", np.tile(1 - mesh.alphas[:, 0], copies)))
        if mesh.tangents is not None and mesh.normals is not None:
            frames = transforms.move_tangents(mesh.tangents, mesh.normals, matrices)
            self._tangents.append((self._vertex_count, frames.reshape(-1, 2, 3)))
        self._vertices.append(vertices.reshape(-1, 8))
        faces += self._vertex_count
        self._vertex_count += copies * count
        return Batch(PrimitiveKind.TRIANGLE, values, corners=faces)

    def finish(self) -> Flattened:
        batches = [*self.faces, *self.inner, *self.main, *self.planes, *self.endless]
        # Idle lanes read the first primitive, so there must be room for one.
        total = sum(len(batch.values) for batch in batches)
        primitives, corners = Primitive.allocate(total + 1)[:total], np.zeros((total + 1, 3), np.int32)
        parts = np.zeros((total + 1) * bool(self.part_names), np.int32)
        end = 0
        for batch in batches:
            start, end = end, end + len(batch.values)
            if end > start:
                rows, values = primitives[start:end], batch.values.reshape(end - start, -1)
                rows["values"][:, : values.shape[1]] = values
                rows["tag"] = batch.kind + (batch.numbers << KIND_BITS)
                rows["object_id"], rows["binding"], rows["owner"] = batch.labels
                if batch.kind is PrimitiveKind.TRIANGLE:
                    corners[start:end] = batch.corners
                if batch.parts is not None and len(parts):
                    parts[start:end] = batch.parts.ravel()
        extras = VertexExtras.allocate(self._vertex_count * bool(self._extras))
        for first, field, column in self._extras:
            extras[field][first : first + len(column)] = column
        vertices = aligned_zeros(self._vertex_count, Vertex.dtype)
        np.concatenate(self._vertices, out=vertices.view(np.float32).reshape(-1, 8))
        main_size = sum(len(batch.values) for batch in self.main)
        kinds = _kinds(self.main + self.planes) + (PrimitiveKind.CSG,) * len(_kinds(self.endless))
        return Flattened(
            primitives,
            corners,
            vertices,
            np.concatenate(self.frames),
            np.cumsum([sum(len(batch.values) for batch in self.faces), *self.tree_sizes, main_size]),
            Features(kinds, _kinds(self.inner), self._smooth, self.part_kinds),
            self.materials.bindings,
            self.materials.owners,
            self.materials.file_names(),
            [owner for _, owner in self.fields.values()],
            self.shapes,
            self.first_ids,
            self.csg_steps,
            self.part_bindings,
            extras,
            parts,
            self.part_names,
            self._tangents,
        )


def instances(trees: Any, matrices: np.ndarray, labels: np.ndarray) -> Batch:
    frames = transforms.inverses(matrices).astype(np.float32)
    return Batch(PrimitiveKind.INSTANCE, frames, trees, tuple(labels.T))


def _kinds(batches: list[Batch]) -> tuple[PrimitiveKind, ...]:
    return tuple(sorted({batch.kind for batch in batches if len(batch.values)}))


def pieces_of(shapes: Sequence[Shape]) -> list[Piece]:
    try:
        return list(shapes[0].pieces(shapes))
    except ValueError as fault:
        raise error(f"in a {shapes[0].__struct_config__.tag}, {fault}") from None
