"""Closest-hit and any-hit (occlusion) queries on a ray packet. Lanes outside the mask are never changed."""

from pipeline.geometry import single_ray_traversal
from pipeline.geometry.bvh import KIND_BITS, Bvh, Features
from pipeline.geometry.field_instances import list_next_crossings
from pipeline.geometry.instancing import intersect_instance
from pipeline.geometry.light_buffer import may_have_buffer, occluded_by_buffer
from pipeline.geometry.multi_hit import take_hits
from pipeline.geometry.packets import Hint, Ignored, Rays, surface_key
from pipeline.geometry.primitives.plane import Plane
from pipeline.geometry.search import PacketState, QueryKind, Search, is_valid
from pipeline.geometry.short_rays import search_short_rays
from pipeline.geometry.traversal import traverse
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import WIDTH, Bool, Float, Int, Variable, VaryingBool, count, masked, region, routine, when


def _begin(search: Search, mask: Bool, ignored: Ignored | None = None) -> PacketState:
    """Clears the results, and tests what is in no tree."""
    bvh, rays = search.bvh, search.rays
    if search.query_kind is not QueryKind.ANY_HIT:
        with masked(mask):
            rays.primitive = Int(-1)
    progress = PacketState(search, mask)
    if PrimitiveKind.PLANE in search.features.kinds:
        for index in count(bvh.first_plane, bvh.end_plane):
            plane = bvh.primitives[index]
            hit = Plane(plane.values).intersect(rays, lambda _: None)
            if ignored is not None:
                hit = hit._replace(found=hit.found & ~ignored.holds(surface_key(plane)))
            progress.record_hit(hit, index, bvh.opaque[plane.binding])
    if PrimitiveKind.CSG in search.features.kinds:
        for index in count(bvh.end_plane, bvh.end_endless):
            solid, entering = bvh.primitives[index], progress.live.value
            if ignored is not None:
                entering &= ~ignored.holds(surface_key(solid))
            met = search.enter_instance(index, entering)
            if search.query_kind is QueryKind.ANY_HIT:
                progress.cross(met, bvh.opaque[solid.binding] & bvh.opaque_trees[solid.tag >> KIND_BITS])
    return progress


@routine
def closest(bvh: Bvh, rays: Rays, mask: VaryingBool, *, features: Features) -> None:
    """Finds each ray's nearest hit."""
    search, left = Search(bvh, rays, QueryKind.CLOSEST, features, intersect_instance), Variable(mask)
    with region(1) as query:
        with when(~rays.hit_lists.is_null()):
            if PrimitiveKind.FIELD in features.instanced_kinds:
                list_next_crossings(bvh, rays, mask)
            left.value = take_hits.signature.call(bvh.take_hits, rays, mask)
            query.leave(~left.value.any())
        progress = _begin(search, left.value)
        if search.leaf_kinds:
            traverse(search, bvh.root, progress, in_main_tree=True)
    if search.features.near:
        rays.near = Float(0)


@routine
def occluded(
    bvh: Bvh, rays: Rays, mask: VaryingBool, hint: Hint, *, features: Features
) -> tuple[VaryingBool, VaryingBool]:
    """The lanes that something opaque blocks, and those that cross other things only. No ray is changed."""
    search = Search(bvh, rays, QueryKind.ANY_HIT, features, intersect_instance)
    progress = _begin(search, mask)
    if search.leaf_kinds:
        cleared = Variable(Bool(False), WIDTH)
        if may_have_buffer(features):
            hint.packets += 1
            with when(~hint.buffer.is_null()):
                live, crossed, unsure = occluded_by_buffer.signature.call(
                    hint.read_buffer, bvh, rays, progress.live.value, hint.buffer
                )
                progress.live.value, cleared.value = unsure, live & ~unsure
                progress.crossed.value |= crossed
        with when(progress.live.value.any()):
            traverse(search, bvh.root, progress, in_main_tree=True, hint=hint)
        progress.live.value |= cleared.value
    return progress.crossed.value & ~progress.live.value, progress.crossed.value & progress.live.value


@routine
def touching(bvh: Bvh, rays: Rays, mask: VaryingBool, ignored: Ignored, *, features: Features) -> None:
    """Like `closest`, but each lane passes through the objects that it ignores. It suits short rays."""
    search = Search(bvh, rays, QueryKind.CLOSEST_OF_OTHERS, features, intersect_instance)
    progress = _begin(search, mask, ignored)
    if search.leaf_kinds:
        progress.live.value &= is_valid(rays)
        with when(~search_short_rays(search, ignored, progress)):
            lanes = progress.live.value.bits()
            single_ray_traversal.traverse(
                bvh,
                rays,
                bvh.root,
                lanes,
                ignored,
                query_kind=search.query_kind,
                features=features,
                intersect_instance=intersect_instance,
            )
