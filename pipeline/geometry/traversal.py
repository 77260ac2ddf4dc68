"""The choice of BVH traversal: packets for coherent rays, else brute force, then single rays."""

from pipeline.geometry import packet_traversal, single_ray_traversal
from pipeline.geometry.brute_force import intersect_all, may_meet_rest
from pipeline.geometry.bvh import NOTHING
from pipeline.geometry.packets import Hint, Rays
from pipeline.geometry.search import PacketState, QueryKind, Search, is_valid
from vsl.lanes import WIDTH, Array, Bool, Int, Pointer, Variable, dot, loop, region, select, when

# Rays within this cosine of one of them, about 3.6 degrees, fit in a frustum.
_COHERENT_COSINE = 0.998
_FEWEST_COHERENT = 8


def coherent_with_first(rays: Rays, lanes: Bool, cosine: float = _COHERENT_COSINE) -> Bool:
    return lanes & (dot(rays.direction, rays.lane(lanes.first()).direction) > cosine)


def coherent_subset(rays: Rays, lanes: Bool, cosine: float = _COHERENT_COSINE) -> Bool:
    """The larger of the groups around two of the rays, which is enough if most are coherent."""
    first = coherent_with_first(rays, lanes, cosine)
    largest, size, rest = Variable(first), first.count(), lanes & ~first
    with when(rest.count() > size):
        second = coherent_with_first(rays, rest, cosine)
        largest.value = select(second.count() > size, second, first)
    return largest.value


def _traverse_clusters(
    search: Search, root: Int, progress: PacketState, in_main_tree: bool, hint: Hint | None
) -> Bool:
    """For shadow rays, whose packet may be split again and again. Gives the lanes that must still search."""
    waiting: Array[Int] = Array.on_stack(Int, WIDTH)
    height, unblocked, unfinished = (Variable(Int(0)) for _ in range(3))
    left = Variable(Bool(False), WIDTH)
    with loop() as clusters:
        finished, cluster = packet_traversal.traverse(search, root, progress, hint, in_main_tree)
        clusters.leave(finished & (unblocked.value == 0))
        live = progress.live.value.bits()
        with when(cluster != 0):
            waiting[height.value], waiting[height.value + 1] = cluster, live ^ cluster
            height.value += 2
        unblocked.value |= live
        unfinished.value |= select(~finished & (cluster == 0), live, 0)
        with when(height.value == 0):
            progress.live.value = Bool.from_bits(unblocked.value, WIDTH)
            left.value = Bool.from_bits(unfinished.value, WIDTH)
            clusters.leave()
        height.value -= 1
        progress.live.value = Bool.from_bits(waiting[height.value], WIDTH)
        unblocked.value ^= waiting[height.value]
    return left.value


def _traverse_as_packets(
    search: Search, root: Int, progress: PacketState, in_main_tree: bool, hint: Hint | None
) -> Bool:
    """Gives the lanes that must still search."""
    if WIDTH == 1:
        return progress.live.value
    if search.query_kind is QueryKind.ANY_HIT:
        return _traverse_clusters(search, root, progress, in_main_tree, hint)
    everyone = progress.live.value
    # Every glass mesh compiles this query, to search for shared faces, and few go on to need it often.
    if search.query_kind is QueryKind.CLOSEST_FRONT and not in_main_tree:
        return everyone
    left, packet = Variable(everyone), PacketState(search, everyone)
    with loop() as tries:
        with when(packet_traversal.traverse(search, root, packet, hint, in_main_tree).finished):
            left.value &= ~packet.live.value
            tries.leave()
        # A few divergent rays, such as reflections off glass, need not cost the rest their packet traversal.
        size = packet.live.value.count()
        tries.leave((size <= _FEWEST_COHERENT) | (size < everyone.count()))
        if in_main_tree and search.features.brute_force:
            tries.leave((size >= search.bvh.fewest_brute_force_rays) & (search.bvh.rest_root == NOTHING))
        packet.live.value = coherent_subset(search.rays, everyone)
        tries.leave((packet.live.value.count() < _FEWEST_COHERENT) | (packet.live.value.count() == size))
    return left.value


def traverse(
    search: Search, root: Int, progress: PacketState, in_main_tree: bool, hint: Hint | None = None
) -> None:
    bvh, rays = search.bvh, search.rays
    options = {"query_kind": search.query_kind, "features": search.features}
    left = _traverse_as_packets(search, root, progress, in_main_tree, hint)
    with when(left.any()), region(1) as scattered:
        lanes, start = Variable(left & is_valid(rays)), Variable(root)
        if in_main_tree and search.features.brute_force:
            with when(lanes.value.count() >= bvh.fewest_brute_force_rays):
                live, crossed, unsure = intersect_all(bvh, rays, lanes.value, **options)
                progress.live.value &= live | ~lanes.value
                progress.crossed.value |= crossed
                lanes.value = unsure
                with when(bvh.rest_root != NOTHING):
                    lanes.value |= live & may_meet_rest(bvh, rays)
                scattered.leave(~lanes.value.any())
                start.value = select(unsure.any(), root, bvh.rest_root)
        if hint is not None:
            hint.single_rays += lanes.value.count()
        blocked, crossed = single_ray_traversal.traverse(
            bvh,
            rays,
            start.value,
            lanes.value.bits(),
            Pointer(0),
            intersect_instance=search.intersect_instance,
            **options,
        )
        if search.query_kind is QueryKind.ANY_HIT:
            progress.live.value &= ~Bool.from_bits(blocked, WIDTH)
            progress.crossed.value |= Bool.from_bits(crossed, WIDTH)
