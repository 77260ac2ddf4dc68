"""Instances of distance fields: rays are transformed into the field's own space, and sphere traced there."""

from pipeline.geometry.bvh import KIND_BITS, KIND_MASK, Bvh, leaf_at
from pipeline.geometry.multi_hit import HitLists, list_hit
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.distance_field import DistanceField, Function
from pipeline.geometry.primitives.instance import InstanceTransform
from pipeline.geometry.primitives.solid import Hit, largest
from pipeline.geometry.primitives.sphere_tracing import sphere_trace
from pipeline.geometry.search import QueryKind, is_nearer
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    Bool,
    Float,
    Int,
    VaryingBool,
    VaryingFloat,
    active,
    each_distinct,
    length_squared,
    routine,
    sqrt,
    unmasked,
    when,
)

# A march starts again this share of its coordinates past a crossing, which is about a ray offset.
_SKIP = 2.0**-18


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


@routine
def list_next_crossings(bvh: Bvh, rays: Rays, mask: VaryingBool) -> None:
    """For rays whose latest hit from their lists was on a field. Many end there, so it is not done sooner.

    A crossing that is met twice only sends its ray back to traversal.
    """
    lists, onward = HitLists(rays.hit_lists), Rays.on_stack()
    with when(lists.rows_in_use > 0), when(mask & ~lists.is_given_up & (lists.taken > 0)):
        distance, primitive = lists.latest()
        gone = (distance + _SKIP * (largest(lists.origin) + distance)).rounded()
        with unmasked():
            onward.origin, onward.direction = lists.origin + rays.direction * gone, rays.direction
            onward.distance, onward.context = rays.distance, rays.context
        for instance in each_distinct(primitive):
            with when(is_field(bvh, instance)):
                more = _distance_to_field(bvh, onward, instance, active())
                with when(more < rays.distance):
                    list_hit(rays, gone + more, instance, active())


def intersect_field(bvh: Bvh, rays: Rays, instance: Int, mask: Bool, query_kind: QueryKind) -> Bool:
    """The lanes, which must hold valid rays, that meet it. A closest-hit query also updates their hits."""
    distance = _distance_to_field(bvh, rays, instance, mask)
    hit = Hit(mask & (distance > 0), distance)
    if query_kind is QueryKind.ANY_HIT:
        met = hit.found & (distance < rays.distance)
        is_clear = bvh.opaque[bvh.primitives[instance].binding] == 0
        with when(~rays.hit_lists.is_null() & is_clear & met.any()):
            list_hit(rays, distance, instance, met)
        return met
    met = is_nearer(rays, hit, instance)
    with when(met):
        rays.distance, rays.primitive = distance, instance
    return met
