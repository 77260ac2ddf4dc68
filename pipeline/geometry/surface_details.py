"""Surface attributes computed on demand: UVs, tangents, local position, vertex colour and shadow lift."""

from collections.abc import Iterator, Sequence

from pipeline.geometry.bvh import Bvh, Features, VertexExtras
from pipeline.geometry.gather import Gathered
from pipeline.geometry.hit_record import HitRecord, label, vertex_field
from pipeline.geometry.packets import (
    LOCAL_POSITION,
    PART,
    SHADING_TANGENTS,
    TANGENTS,
    UV,
    VERTEX_COLOR,
    VERTEX_EXTRAS,
    Rays,
    SurfacePoint,
)
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.instance import InstanceTransform
from pipeline.geometry.primitives.triangle import Triangle, blend
from pipeline.geometry.vertex_tangents import blended_tangents, direction_of
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import Float, Int, Variable, VaryingBool, Vec, active, each_slice, masked, routine, when


@routine
def add_details(
    bvh: Bvh,
    rays: Rays,
    surface: SurfacePoint,
    mask: VaryingBool,
    wanted: Int,
    *,
    features: Features,
    details: int,
) -> None:
    with masked(mask):
        for lanes in each_slice():
            _add_to_slice(bvh, rays.slice(lanes), surface.slice(lanes), wanted, features, details)


def _add_to_slice(
    bvh: Bvh, rays: Rays, surface: SurfacePoint, wanted: Int, features: Features, details: int
) -> None:
    def asked(flags: int) -> Iterator[None]:
        if details & flags:
            with when(wanted & flags != 0):
                yield

    index = rays.primitive & active().as_int()
    record = HitRecord(bvh, index, features)
    record.to_local(surface.position, rays.part)
    for _ in asked(LOCAL_POSITION):
        frames = Gathered.at(bvh.frames.pointer, label(record.met, "owner"), 48)
        own = InstanceTransform(frames)
        surface.local_position = own.point_in(surface.position)
        surface.local_x, surface.local_y, surface.local_z = own.rows
    for _ in asked(VERTEX_COLOR):
        surface.vertex_color = Vec.filled(1)
    for _ in asked(VERTEX_EXTRAS):
        surface.vertex_alpha, surface.second_uv = Float(1), Vec(0.0, 0.0)
        surface.to_second_u = surface.to_second_v = Vec.filled(0)
    for _ in asked(PART):
        surface.part_id = Int(1)
        with when(~bvh.parts.pointer.is_null()):
            surface.part_id = 1 + record.part(index)
    if not details & (UV | TANGENTS | SHADING_TANGENTS | VERTEX_COLOR | VERTEX_EXTRAS):
        return
    for kind, values in record.each_kind():
        if kind is not PrimitiveKind.TRIANGLE:
            for _ in asked(UV | TANGENTS | SHADING_TANGENTS):
                mapping = SOLIDS[kind](values).parameterize(record.point)
                for _ in asked(UV):
                    surface.uv = mapping.uv
                for _ in asked(TANGENTS):
                    surface.tangent, surface.bitangent = mapping.tangent, mapping.bitangent
                for _ in asked(SHADING_TANGENTS):
                    surface.shading_tangent, surface.shading_bitangent = mapping.tangent, mapping.bitangent
            continue
        triangle, vertices = Triangle(values), record.vertices()
        weights = triangle.weights(record.point)
        for _ in asked(UV):
            surface.uv = blend(_at_corners(vertices, "uv"), weights)
        for _ in asked(TANGENTS):
            surface.tangent, surface.bitangent = triangle.tangents(_at_corners(vertices, "uv"))
        for _ in asked(SHADING_TANGENTS):
            uvs = _at_corners(vertices, "uv")
            surface.shading_tangent, surface.shading_bitangent = flat = triangle.tangents(uvs)
            if features.smooth:
                with when(~bvh.tangents.pointer.is_null()):
                    smooth = blended_tangents(bvh, record.vertex_numbers(), uvs, weights, flat)
                    surface.shading_tangent, surface.shading_bitangent = smooth
        for _ in asked(VERTEX_COLOR):
            surface.vertex_color = blend(_at_corners(vertices, "color"), weights)
        for _ in asked(VERTEX_EXTRAS):
            with when(~bvh.extras.pointer.is_null()):
                _add_extras(bvh, surface, record, Triangle(values.uncached()), weights)
    for frame, _ in record.instances():
        for _ in asked(TANGENTS):
            surface.tangent = frame.direction_out(surface.tangent)
            surface.bitangent = frame.direction_out(surface.bitangent)
        for _ in asked(SHADING_TANGENTS):
            surface.shading_tangent = frame.direction_out(surface.shading_tangent)
            surface.shading_bitangent = frame.direction_out(surface.shading_bitangent)
        for _ in asked(VERTEX_EXTRAS):
            surface.to_second_u = frame.normal_out(surface.to_second_u)
            surface.to_second_v = frame.normal_out(surface.to_second_v)


@routine
def lift_shadows(
    bvh: Bvh, rays: Rays, surface: SurfacePoint, mask: VaryingBool, *, features: Features
) -> None:
    """Apart from the other details, since only the hits that cast shadow rays need it."""
    with masked(mask):
        surface.shadow_lift = Vec.filled(0)
        for lanes in each_slice():
            _lift_slice(bvh, rays.slice(lanes), surface.slice(lanes), features)


def _lift_slice(bvh: Bvh, rays: Rays, surface: SurfacePoint, features: Features) -> None:
    record = HitRecord(bvh, rays.primitive & active().as_int(), features)
    record.to_local(surface.position, rays.part)
    for _, values in record.each_kind(only=PrimitiveKind.TRIANGLE):
        triangle = Triangle(values)
        corners = [Variable(corner - record.point) for corner in triangle.corners]
        normals = [Variable(each) for each in (triangle.normal, *_at_corners(record.vertices(), "normal"))]
        weights = triangle.weights(record.point)
        # In the world's space, since the lift is along the normals, which uneven scale turns another way.
        for frame, _ in record.instances():
            for corner in corners:
                corner.value = frame.direction_out(corner.value)
            for normal in normals:
                normal.value = frame.normal_out(normal.value)
        placed = Triangle([part for each in (*corners, normals[0]) for part in each.value])
        units = [direction_of(normal.value) for normal in normals[1:]]
        surface.shadow_lift = placed.terminator_offset(
            Vec.filled(0), units, weights, surface.entering ^ record.is_cut
        )


def _add_extras(
    bvh: Bvh, surface: SurfacePoint, record: HitRecord, triangle: Triangle, weights: Sequence[Float]
) -> None:
    size = VertexExtras.dtype.itemsize
    rows = [Gathered.at(bvh.extras.pointer, number, size) for number in record.vertex_numbers()]
    extras = [Vec(row[0], row[1], row[2]) for row in rows]
    u, v, clearness = blend(extras, weights)
    surface.second_uv, surface.vertex_alpha = Vec(u, v), 1 - clearness
    towards_b, towards_c, scale = triangle.weight_gradients()
    at_b, at_c = ((corner - extras[0]) * scale for corner in extras[1:])
    surface.to_second_u = towards_b * at_b.x + towards_c * at_c.x
    surface.to_second_v = towards_b * at_b.y + towards_c * at_c.y


def _at_corners(vertices: list[Gathered], field: str) -> list[Vec]:
    return [vertex_field(vertex.uncached(), field) for vertex in vertices]
