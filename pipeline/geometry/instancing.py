"""Object instancing: rays are transformed into an instance's own space, and traverse its BVH there."""

from collections.abc import Iterator

from pipeline.geometry.bvh import KIND_BITS, KIND_MASK, Bvh, Features, Leaf, leaf_at
from pipeline.geometry.csg import intersect_csg
from pipeline.geometry.field_instances import intersect_field
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.instance import InstanceTransform
from pipeline.geometry.primitives.solid import Hit
from pipeline.geometry.search import PacketState, QueryKind, Search, each_case, is_nearer, is_valid
from pipeline.geometry.traversal import traverse
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import Bool, Int, Variable, VaryingBool, length, region, routine, when


@routine
def intersect_instance(
    bvh: Bvh, rays: Rays, index: Int, mask: VaryingBool, *, query_kind: QueryKind, features: Features
) -> VaryingBool:
    instance, met = bvh.primitives[index], Variable(Bool(False), mask.width)
    root = bvh.roots[instance.tag >> KIND_BITS]
    with region(1) as visit:
        if PrimitiveKind.FIELD in features.instanced_kinds:
            with when(root & KIND_MASK == PrimitiveKind.FIELD):
                if query_kind is not QueryKind.CLOSEST_FRONT:
                    met.value = intersect_field(bvh, rays, index, mask & is_valid(rays), query_kind)
                visit.leave()
        if features.part_kinds or features.within_instances.kinds:
            met.value = _enter(Search(bvh, rays, query_kind, features), index, root, mask)
    return met.value


def _enter(outer: Search, index: Int, root: Int, mask: Bool) -> Bool:
    bvh, rays, query_kind, features, *_ = outer
    # `local.hit_lists` stays unset: it is read only at clear leaves, and an instance has only opaque ones.
    frame, local = InstanceTransform(bvh.primitives[index].values), Rays.on_stack()
    direction = frame.direction_in(rays.direction)
    stretch = length(direction)
    local.origin, local.direction = frame.point_in(rays.origin), direction * (1 / stretch)
    # A little farther, so that ties are settled in the world's distances.
    local.distance = rays.distance * stretch * (1 if query_kind is QueryKind.ANY_HIT else 1 + 2.0**-20)
    local.primitive = Int(-1)
    mask &= is_valid(local)
    met = Variable(Bool(False), mask.width)
    with region(1) as visit:
        if features.part_kinds:
            with when(root & KIND_MASK == PrimitiveKind.CSG):
                if query_kind is not QueryKind.CLOSEST_FRONT:
                    solid = bvh.primitives[leaf_at(bvh.leaves, root).lane(0).primitives]
                    intersect_csg(
                        bvh, solid, local, mask, features=Features((), part_kinds=features.part_kinds)
                    )
                    met.value = local.primitive >= 0
                visit.leave()
        if features.within_instances.kinds:
            search = Search(bvh, local, query_kind, features.within_instances)
            progress = PacketState(search, mask)
            for kind in _each_kind(root, search.leaf_kinds):
                if kind is PrimitiveKind.TRIANGLE:
                    triangles = search._replace(features=Features((kind,)))
                    traverse(triangles, root, progress, in_main_tree=False)
                elif query_kind is not QueryKind.CLOSEST_FRONT:
                    _test_solid(leaf_at(bvh.leaves, root).lane(0), kind, progress)
            met.value = mask & (
                ~progress.live.value if query_kind is QueryKind.ANY_HIT else local.primitive >= 0
            )
    if query_kind is not QueryKind.ANY_HIT:
        hit = Hit(met.value, local.distance / stretch)
        with when(is_nearer(rays, hit, index)):
            rays.distance, rays.primitive, rays.part = hit.distance, index, local.primitive
    return met.value


def _each_kind(root: Int, kinds: list[PrimitiveKind]) -> Iterator[PrimitiveKind]:
    """A switch on what a tree holds. Only a mesh's root may be a node, so it is the last case."""
    return each_case(root & KIND_MASK, sorted(kinds, key=lambda kind: kind is PrimitiveKind.TRIANGLE))


def _test_solid(solid: Leaf, kind: PrimitiveKind, progress: PacketState) -> None:
    """A stretched solid is alone in its tree, and testing it costs less than setting up a traversal."""
    with region(1) as test:
        hit = progress.intersect_solid(kind, solid.values, test)
        progress.record_hit(hit, solid.primitives, solid.opaque)
