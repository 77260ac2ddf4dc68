"""Scene flattening: from shapes to one array of primitives, in NumPy.

Whatever can be is moved into world space. A large mesh that is used again, a stretched sphere, cone or disc,
a distance field and a CSG solid stay in their own space, in a tree of their own that instances lead to.
"""

from collections.abc import Sequence, Set

import numpy as np

from pipeline.geometry.flatten_instances import add_instances
from pipeline.geometry.flattened import Flattened
from pipeline.geometry.primitive_batches import (
    FEW_TRIANGLES,
    MOST_PLANES,
    Batch,
    Batches,
    instances,
    pieces_of,
)
from pipeline.io.reader_warnings import gathering
from pipeline.shapes import Csg, Instances, Shape, transforms
from pipeline.shapes.pieces import Copies, PrimitiveKind, Solids

# A mesh this small is always copied, since that is quicker to trace than an instance.
_TINY_MESH = 12


def flatten(objects: Sequence[Shape], instanced: Set[tuple[int, int]] = frozenset()) -> Flattened:
    """`instanced` has meshes that objects elsewhere share, as the number of a shape and a count of faces."""
    batches = Batches(objects)
    classes: dict[type[Shape], list[int]] = {}
    for index, shape in enumerate(objects):
        classes.setdefault(type(shape), []).append(index)
    with np.errstate(all="ignore"), gathering() as warnings:
        for cls, members in classes.items():
            indices = np.array(members)
            if cls is Csg:
                from pipeline.geometry.flatten_csg import add_csg

                add_csg(batches, members)
                continue
            if cls is Instances:
                for member in members:
                    add_instances(batches, member, instanced)
                continue
            for piece in pieces_of([objects[index] for index in members]):
                if isinstance(piece, Copies):
                    _add_copies(batches, piece, indices[piece.owners], instanced)
                elif len(piece.owners):
                    _add_solids(batches, piece, indices[piece.owners])
        return batches.finish()._replace(warnings=tuple(warnings))


def _add_solids(batches: Batches, solids: Solids, owners: np.ndarray) -> None:
    kind, matrices = solids.kind, batches.matrices[owners]
    batches.reserve(len(owners), owners)
    labels = batches.label(owners, solids.labels)
    local = solids.values()
    if kind is PrimitiveKind.PLANE:
        world = transforms.move_planes(local, matrices)
    else:
        world = transforms.move_solids(kind, local, matrices)
    batches.check_reach(world, owners)
    if kind is PrimitiveKind.PLANE:
        if len(owners) > MOST_PLANES:
            raise batches.fault(
                owners[MOST_PLANES], f"takes the scene past the limit of {MOST_PLANES:,} planes"
            )
        batches.planes.append(Batch(kind, world, labels=tuple(labels.T)))
        return
    direct = transforms.keeps_shape(kind, local, matrices) & (kind is not PrimitiveKind.FIELD)
    batches.main.append(Batch(kind, world[direct], labels=tuple(labels[direct].T)))
    if count := np.count_nonzero(~direct):
        numbers = [
            batches.fields.setdefault(call, (len(batches.fields), int(owner)))[0]
            for call, owner in zip(solids.calls, owners, strict=False)
        ]
        batches.inner.append(Batch(kind, local[~direct], np.array(numbers or 0)))
        trees = len(batches.tree_sizes) + np.arange(count)
        batches.main.append(instances(trees, matrices[~direct], labels[~direct]))
        batches.tree_sizes += [1] * count


def _add_copies(
    batches: Batches, copies: Copies, owners: np.ndarray, instanced: Set[tuple[int, int]]
) -> None:
    mesh, matrices = copies.triangles, batches.matrices[owners] @ copies.matrices
    # A mesh file may hide a part by scaling it to nothing.
    solid = np.linalg.det(matrices) != 0
    owners, matrices, faces = owners[solid], matrices[solid], len(mesh.faces)
    if not faces or not len(owners):
        return
    labels = batches.label(owners, copies.labels, mesh.material, copies.overrides)
    parts = None
    if copies.parts is not None:
        parts = copies.parts[solid]
        batches.part_names |= dict.fromkeys(owners.tolist(), copies.part_names)
    is_cheap = len(owners) == 1 or faces <= _TINY_MESH or faces * len(owners) <= FEW_TRIANGLES
    if is_cheap and (owners[0], faces) not in instanced:
        if len(owners) > 1:
            labels = labels.repeat(faces, axis=0)
        if parts is not None:
            parts = parts[:, None] + (
                np.zeros(faces, np.int32) if mesh.face_parts is None else mesh.face_parts
            )
        batch = batches.triangles(mesh, matrices, owners)
        batches.main.append(batch._replace(labels=tuple(labels.T), parts=parts))
        return
    batches.reserve(len(owners), owners)
    batches.inner.append(batches.triangles(mesh, np.eye(4)[None], owners[:1])._replace(parts=mesh.face_parts))
    extremes = np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)])
    batches.check_reach(transforms.move_points(extremes, matrices), owners)
    batches.main.append(instances(len(batches.tree_sizes), matrices, labels)._replace(parts=parts))
    batches.tree_sizes.append(faces)
