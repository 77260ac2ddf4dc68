"""Per-vertex tangent frames by MikkTSpace's rule, which is the one that normal maps are baked for.

A vertex takes its triangles' dP/du and dP/dv, laid flat on its normal and weighted by their angles there.
Directions and lengths are averaged apart, and so are the triangles whose uvs are mirrored.
"""

from collections.abc import Sequence

import numpy as np

from pipeline.geometry.bvh import Bvh, VertexTangents
from pipeline.geometry.gather import Gathered
from pipeline.geometry.primitives.triangle import Triangle, blend, uv_area
from pipeline.shapes.pieces import PrimitiveKind
from vsl.builtins.elementary import acos
from vsl.lanes import Array, Float, Int, Vec, clamp, count, dot, is_nonzero, length, routine, select, when

_FIELDS = ("tangent", "bitangent")


def _slot(vertex: Int, area: Float) -> Int:
    return 2 * vertex - (area < 0).as_int()


def direction_of(vector: Vec) -> Vec:
    size = length(vector)
    return select(size > 0, vector * (1 / size), 0.0)


@routine
def average_tangents(bvh: Bvh, primitives: Int, angles: Array[Float], slots: Int) -> None:
    """Fills `bvh.tangents`. It starts as zeros, and so do `angles`, of which there is one for each."""
    for index in count(0, primitives):
        primitive, numbers = bvh.primitives[index], [bvh.corners[3 * index + corner] for corner in range(3)]
        uvs, triangle = [bvh.vertices[number].uv for number in numbers], Triangle(primitive.values)
        is_smooth = (primitive.tag == PrimitiveKind.TRIANGLE) & is_nonzero(bvh.vertices[numbers[0]].normal)
        with when(is_smooth & ((area := uv_area(uvs)) != 0)):
            (tangent, bitangent), points = triangle.tangents(uvs), triangle.corners
            for corner, number in enumerate(numbers):
                normal, slot = direction_of(bvh.vertices[number].normal), _slot(number, area)
                edges = (points[corner - step] - points[corner] for step in (1, 2))
                along_u, along_v, before, after = (
                    direction_of(each - normal * dot(each, normal)) for each in (tangent, bitangent, *edges)
                )
                sums, angle = bvh.tangents[slot], acos(clamp(dot(before, after), -1.0, 1.0))
                sums.tangent += along_u * angle
                sums.bitangent += along_v * angle
                sums.tangent_length += length(tangent) * angle
                sums.bitangent_length += length(bitangent) * angle
                angles[slot] += angle
    for slot in count(0, slots):
        with when(angles[slot] > 0):
            sums = bvh.tangents[slot]
            sums.tangent, sums.bitangent = direction_of(sums.tangent), direction_of(sums.bitangent)
            sums.tangent_length /= angles[slot]
            sums.bitangent_length /= angles[slot]


def impose_tangents(records: np.ndarray, first_vertex: int, frames: np.ndarray) -> None:
    """Puts a mesh's own directions, a tangent and a bitangent for each vertex, in place of the averages."""
    own = records[2 * first_vertex :][: 2 * len(frames)].reshape(-1, 2)
    is_given = (np.abs(frames).max(axis=2).min(axis=1)) > 0
    for column, field in enumerate(_FIELDS):
        own[field][is_given] = frames[is_given, None, column]
        lengths = own[f"{field}_length"]
        lengths[is_given[:, None] & (lengths == 0)] = 1


def blended_tangents(
    bvh: Bvh, numbers: Sequence[Int], uvs: Sequence[Vec], weights: Sequence[Float], flat: Sequence[Vec]
) -> list[Vec]:
    """The tangent and bitangent inside a triangle. Its own, `flat`, stand in where it is not smooth."""
    area, size = uv_area(uvs), VertexTangents.dtype.itemsize
    rows = [Gathered.at(bvh.tangents.pointer, _slot(number, area), size) for number in numbers]

    def blended(field: str, own: Vec) -> Vec:
        first = VertexTangents.offsets[field] // 4
        x, y, z, size = blend([Vec(*(row[first + part] for part in range(4))) for row in rows], weights)
        is_smooth = (rows[0][first + 3] > 0) & (rows[1][first + 3] > 0) & (rows[2][first + 3] > 0)
        return select(is_smooth, Vec(x, y, z) * size, own)

    return [blended(field, own) for field, own in zip(_FIELDS, flat, strict=True)]
