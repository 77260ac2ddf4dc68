"""Surface interactions: from a hit to its position, normals and ray offset.

The hit point is projected back onto the surface, so its error does not grow with the ray's length. The offset
bounds the error that is left, and keeps spawned rays from meeting the surface that they leave.
"""

from pipeline.geometry.bvh import KIND_BITS, KIND_MASK, Bvh, Features
from pipeline.geometry.field_instances import field_in, is_field
from pipeline.geometry.gather import Gathered
from pipeline.geometry.hit_record import HitRecord, label, prefetch_vertices, vertex_field
from pipeline.geometry.packets import EVERY_DETAIL, Rays, SurfacePoint
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.distance_field import DistanceField, Function
from pipeline.geometry.primitives.solid import SurfaceProjection, largest
from pipeline.geometry.primitives.triangle import Triangle, blend
from pipeline.geometry.surface_details import add_details
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Float,
    Int,
    Variable,
    VaryingBool,
    Vec,
    active,
    dot,
    each_distinct,
    each_slice,
    length,
    length_squared,
    region,
    routine,
    select,
    sqrt,
    unmasked,
    when,
)

# The ray offset, as a share of the numbers that place the surface: about eight units in the last place.
_RELATIVE_OFFSET = 2.0**-20
# Added for each unit that the ray has travelled, to keep the offset above 0 where every coordinate is 0.
_OFFSET_GROWTH = 2.0**-30
# A ray that meets the very corner of a room must end inside it, so rays stop this share short.
# A sphere has no corners, and a small one would magnify the shift.
_SHORTFALL = 2.0**-21
# Surfaces within this many ray offsets of each other are coincident.
REACH_IN_OFFSETS = 2
# If so many rays meet one triangle, the packet is coherent and its vertices are in the cache.
_FEWEST_NEIGHBOURS = 3


def ray_offset_at(position: Vec, magnitude: Float) -> Float:
    return _RELATIVE_OFFSET * (magnitude + largest(position))


def _flipped(vec: Vec, flip: VaryingBool) -> Vec:
    sign = flip.as_int() & -(2**31)
    return vec.map(lambda part: (part.as_int() ^ sign).as_float())


class _Projections:
    """Each lane's SurfaceProjection, and its smooth normal: not of unit length, and 0 where it has none."""

    def __init__(self, width: int) -> None:
        self.normal, self.smooth = (Variable(Vec.filled(0), width) for _ in range(2))
        self.height, self.magnitude = (Variable(Float(0), width) for _ in range(2))

    def keep(self, projection: SurfaceProjection) -> None:
        self.normal.value, self.height.value, self.magnitude.value = projection


def _project(bvh: Bvh, rays: Rays, record: HitRecord, smooth: bool) -> _Projections:
    projections = _Projections(record.point.width)
    values: Gathered
    for kind, values in record.each_kind():
        if kind is PrimitiveKind.TRIANGLE:
            triangle = Triangle(values)
            projections.keep(triangle.projection(record.point))
            if smooth:
                normals = [vertex_field(vertex, "normal") for vertex in record.vertices()]
                projections.smooth.value = blend(normals, triangle.weights(record.point))
        elif kind is PrimitiveKind.FIELD:
            function = Function(bvh.fields[record.tag >> KIND_BITS], rays.context)
            projections.keep(DistanceField(values).projection_on(function, record.point))
        else:
            projections.keep(SOLIDS[kind](values).projection(record.point))
    return projections


def _place(bvh: Bvh, rays: Rays, surface: SurfacePoint, index: Int, part: Int, features: Features) -> None:
    record = HitRecord(bvh, index, features)
    shortfall = select(record.met_kind == PrimitiveKind.SPHERE, 0.0, _SHORTFALL)
    point = rays.origin + rays.direction * (
        rays.distance - shortfall * (rays.distance + largest(rays.origin))
    )
    record.to_local(point, part)
    surface.object_id, surface.binding = label(record.met, "object_id"), record.binding
    projections = _project(bvh, rays, record, features.smooth)
    for frame, outer_point in record.instances():
        normal, slanted = projections.normal.value, frame.normal_out(projections.normal.value)
        shrink = 1 / length(slanted)
        magnitude = projections.magnitude.value + dot(abs(normal), frame.magnitudes_in(outer_point))
        projections.keep(
            SurfaceProjection(slanted * shrink, projections.height.value * shrink, magnitude * shrink)
        )
        if features.smooth:
            projections.smooth.value = frame.normal_out(projections.smooth.value) * shrink
    outward = projections.normal.value
    surface.position = position = point - outward * projections.height.value
    surface.ray_offset = ray_offset_at(position, projections.magnitude.value) + _OFFSET_GROWTH * rays.distance
    entering = dot(outward, rays.direction) < 0
    surface.entering = entering ^ record.is_cut
    surface.geometric_normal = normal = _flipped(outward, ~entering)
    if features.smooth:
        smooth = projections.smooth.value
        squared = length_squared(smooth)
        facing = _flipped(smooth, dot(smooth, normal) < 0) * (1 / sqrt(squared))
        normal = select(squared > 1e-20, facing, normal)
    surface.normal = normal


def _place_on_fields(bvh: Bvh, rays: Rays, surface: SurfacePoint) -> Bool:
    """One field at a time, since distance functions take whole packets. Gives the lanes placed."""
    placed, alone = Variable(Bool(False), WIDTH), Features((PrimitiveKind.INSTANCE,), (PrimitiveKind.FIELD,))
    for index in each_distinct(rays.primitive):
        with when(is_field(bvh, index)):
            rays.part = part = field_in(bvh, index)
            _place(bvh, rays, surface, index, part, alone)
            placed.value = Bool(True)
    return placed.value


@routine
def describe(
    bvh: Bvh,
    rays: Rays,
    surface: SurfacePoint,
    mask: VaryingBool,
    wanted: Int,
    by_binding: Array[Int],
    *,
    features: Features,
    details: int = EVERY_DETAIL,
) -> None:
    """Fills in the lanes that hit, with the details that are `wanted` of all and those of each one's binding.

    `details` holds every flag that either may; fewer compile sooner.
    """
    if not features.kinds:
        return
    direct = Features(tuple(Features(features.kinds).surface_kinds), smooth=features.smooth)
    with when(mask & (rays.primitive >= 0)):
        with region(WIDTH if PrimitiveKind.FIELD in features.instanced_kinds else 1) as placing:
            # A packet on one primitive is usual, and needs no gathers. A whole one needs no masks either.
            index = rays.lane(active().first()).primitive
            with when(~(active() & (rays.primitive != index)).any() if direct.kinds else False):
                with when(bvh.primitives[index].tag & KIND_MASK != PrimitiveKind.INSTANCE):
                    with when(is_whole := active().all()), unmasked():
                        _place(bvh, rays, surface, index, rays.part, direct)
                    with when(~is_whole):
                        _place(bvh, rays, surface, index, rays.part, direct)
                    placing.leave()
            if PrimitiveKind.FIELD in features.instanced_kinds:
                placing.leave(_place_on_fields(bvh, rays, surface))
            others = tuple(kind for kind in features.instanced_kinds if kind is not PrimitiveKind.FIELD)
            if (rest := features._replace(instanced_kinds=others)).surface_kinds:
                if features.smooth and PrimitiveKind.TRIANGLE in features.kinds and WIDTH > 1:
                    with when((active() & (rays.primitive == index)).count() < _FEWEST_NEIGHBOURS):
                        prefetch_vertices(bvh, rays)
                # The work is one long chain of square roots and divisions, so two registers run side by side.
                for lanes in each_slice(min(8, WIDTH)):
                    some = rays.slice(lanes)
                    _place(
                        bvh, some, surface.slice(lanes), some.primitive & active().as_int(), some.part, rest
                    )
        if details:
            flags = Variable(Int(0), WIDTH)
            for binding in each_distinct(surface.binding):
                flags.value = (by_binding[binding] | wanted) & details
            for each in each_distinct(flags.value):
                with when(each != 0):
                    add_details(bvh, rays, surface, active(), each, features=features, details=details)
