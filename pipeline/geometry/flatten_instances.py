"""Flattens the shape `instances`: one object under an array of transforms."""

from collections.abc import Set

import numpy as np

from pipeline.geometry.primitive_batches import FEW_TRIANGLES, Batch, Batches, instances, pieces_of
from pipeline.shapes import Instances, transforms
from pipeline.shapes.instances import matrices_in
from pipeline.shapes.pieces import Copies, Solids
from pipeline.shapes.shape import ShapeError
from pipeline.shapes.transforms import CHUNK

# Entering an instance costs more than searching a mesh this small, such as a blade of grass or a leaf.
_SMALL_MESH = 64


def add_instances(batches: Batches, owner: int, instanced: Set[tuple[int, int]]) -> None:
    shape, owners = batches.shapes[owner], np.array([owner])
    assert isinstance(shape, Instances)
    count, own = (
        int(np.diff(batches.first_ids[owner : owner + 2])[0]),
        transforms.matrices_of([shape.object])[0],
    )
    pieces = [piece for piece in pieces_of([shape.object]) if len(piece.owners)]
    material = shape.object.material or shape.material
    batches.reserve(count * sum(len(piece.owners) for piece in pieces), owners)
    if len(table := shape.table()) != count:
        raise ShapeError.at((owner, "file"), "this file changed while it was being read")
    first_frame, trees = sum(map(len, batches.frames)), dict[int, int]()
    copied = {
        id(piece)
        for piece in pieces
        if isinstance(piece, Copies)
        and (owner, len(piece.triangles.faces)) not in instanced
        and _claim_copies(batches, len(piece.triangles.faces), count * len(piece.matrices))
    }
    for first in range(0, len(table), CHUNK):
        try:
            given = transforms.composed(matrices_in(table, first, CHUNK), own)
        except ValueError as fault:
            key = "transforms" if shape.file is None else "file"
            raise ShapeError.at((owner, key), str(fault)) from None
        matrices = transforms.composed(batches.matrices[owner], given)
        frames = transforms.inverses(matrices).astype(np.float32)
        batches.frames.append(frames)
        # A scale of 0 hides a copy.
        shown = np.flatnonzero(np.isfinite(frames).all(axis=(1, 2)))
        for piece in pieces if len(shown) else ():
            fallback = piece.triangles.material if isinstance(piece, Copies) else None
            worn = fallback if isinstance(piece, Copies) and piece.overrides else material or fallback
            labels = np.full((len(shown), 3), batches.materials.bind(worn, owner), np.int32)
            labels[:, ::2] = first + shown[:, None] + (batches.first_ids[owner], first_frame)
            if isinstance(piece, Copies):
                _place_mesh(batches, piece, matrices[shown], labels, owners, id(piece) in copied, trees)
            else:
                _place_solid(batches, piece, matrices[shown], labels, owners, trees)


def _claim_copies(batches: Batches, faces: int, count: int) -> bool:
    """Whether a mesh is to be copied into world space, in place of so many instances."""
    if faces * count <= FEW_TRIANGLES:
        return True
    if faces > _SMALL_MESH or faces * count > batches.spare_triangles:
        return False
    batches.spare_triangles -= faces * count
    return True


def _place_mesh(
    batches: Batches,
    piece: Copies,
    matrices: np.ndarray,
    labels: np.ndarray,
    owners: np.ndarray,
    is_copied: bool,
    trees: dict[int, int],
) -> None:
    """Some of the copies. `trees` has those that were made for earlier ones."""
    mesh, faces = piece.triangles, len(piece.triangles.faces)
    for own in piece.matrices[np.linalg.det(piece.matrices) != 0] if faces else ():
        placed, each = transforms.composed(matrices, own), owners.repeat(len(matrices))
        if is_copied:
            copied = batches.triangles(mesh, placed, each)
            batches.main.append(copied._replace(labels=tuple(labels.repeat(faces, axis=0).T)))
            continue
        if id(piece) not in trees:
            trees[id(piece)] = len(batches.tree_sizes)
            batches.inner.append(batches.triangles(mesh, np.eye(4)[None], owners))
            batches.tree_sizes.append(faces)
        reach = abs(mesh.vertices).max() * abs(placed[:, :3, :3]).max() + abs(placed[:, :3, 3]).max()
        batches.check_reach(np.array([reach]), owners)
        batches.main.append(instances(trees[id(piece)], placed, labels))


def _place_solid(
    batches: Batches,
    piece: Solids,
    matrices: np.ndarray,
    labels: np.ndarray,
    owners: np.ndarray,
    trees: dict[int, int],
) -> None:
    local = piece.values()
    world = transforms.move_solids(piece.kind, local.repeat(len(matrices), axis=0), matrices)
    batches.check_reach(world, owners)
    direct = transforms.keeps_shape(piece.kind, local, matrices)
    batches.main.append(Batch(piece.kind, world[direct].astype(np.float32), labels=tuple(labels[direct].T)))
    if direct.all():
        return
    if id(piece) not in trees:
        trees[id(piece)] = len(batches.tree_sizes)
        batches.inner.append(Batch(piece.kind, local))
        batches.tree_sizes.append(1)
    batches.main.append(instances(trees[id(piece)], matrices[~direct], labels[~direct]))
