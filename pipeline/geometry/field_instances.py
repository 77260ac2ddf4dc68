"""Instances of distance fields: rays are transformed into the field's own space, and sphere traced there."""

from pipeline.geometry.bvh import KIND_BITS, KIND_MASK, Bvh, leaf_at
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.distance_field import DistanceField, Function
from pipeline.geometry.primitives.instance import InstanceTransform
from pipeline.geometry.primitives.solid import Hit
from pipeline.geometry.primitives.sphere_tracing import sphere_trace
from pipeline.geometry.search import QueryKind, is_nearer
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import Bool, Float, Int, VaryingBool, VaryingFloat, length_squared, routine, sqrt, when


def is_field(bvh: Bvh, primitive: Int) -> Bool:
    tag = bvh.primitives[primitive].tag
    is_instance = tag & KIND_MASK == PrimitiveKind.INSTANCE
    return is_instance & (
        bvh.roots[tag >> KIND_BITS & is_instance.as_int()] & KIND_MASK == PrimitiveKind.FIELD
    )


def field_in(bvh: Bvh, instance: Int) -> Int:
    root = bvh.roots[bvh.primitives[instance].tag >> KIND_BITS]
    return leaf_at(bvh.leaves, root).lane(0).primitives


def _parts(bvh: Bvh, rays: Rays, instance: Int) -> tuple[DistanceField, Function, InstanceTransform]:
    field = bvh.primitives[field_in(bvh, instance)]
    function = Function(bvh.fields[field.tag >> KIND_BITS], rays.context)
    return DistanceField(field.values), function, InstanceTransform(bvh.primitives[instance].values)


def near_field(bvh: Bvh, rays: Rays, instance: Int, mask: Bool, reach: Float) -> Bool:
    """The lanes whose origins may lie within `reach` of its surface."""
    field, function, frame = _parts(bvh, rays, instance)
    # The Frobenius norm bounds how much any length grows.
    stretch = sqrt(sum(map(length_squared, frame.rows), Float(0)))
    return field.is_near(function, frame.point_in(rays.origin), reach * stretch, mask)


@routine
def _distance_to_field(bvh: Bvh, rays: Rays, instance: Int, mask: VaryingBool) -> VaryingFloat:
    return sphere_trace(*_parts(bvh, rays, instance), rays, mask)


def intersect_field(bvh: Bvh, rays: Rays, instance: Int, mask: Bool, query_kind: QueryKind) -> Bool:
    """The lanes, which must hold valid rays, that meet it. A closest-hit query also updates their hits."""
    distance = _distance_to_field(bvh, rays, instance, mask)
    hit = Hit(mask & (distance > 0), distance)
    if query_kind is QueryKind.ANY_HIT:
        return hit.found & (distance < rays.distance)
    met = is_nearer(rays, hit, instance)
    with when(met):
        rays.distance, rays.primitive, rays.part = distance, instance, field_in(bvh, instance)
    return met
