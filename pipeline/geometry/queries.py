"""The questions that can be asked of a packet of rays. Lanes outside the mask are never changed."""

from pipeline.geometry import walkers
from pipeline.geometry.layout import Features, Scenery
from pipeline.geometry.nearby import search_nearby
from pipeline.geometry.packets import Hint, Ignored, Rays
from pipeline.geometry.primitives.plane import Plane
from pipeline.geometry.search import Goal, Search, Tally, is_sound
from pipeline.geometry.traversal import traverse
from pipeline.shapes.pieces import Kind
from vsl.lanes import Bool, Bool16, Int, count, masked, routine, when


def _begin(search: Search, mask: Bool, ignored: Ignored | None = None) -> Tally:
    """Clears the results, and tests the planes."""
    scenery, rays = search.scenery, search.rays
    if search.goal is not Goal.BLOCKER:
        with masked(mask):
            rays.primitive = Int(-1)
    tally = Tally(search, mask)
    if Kind.PLANE in search.features.kinds:
        for index in count(scenery.first_plane, scenery.end_plane):
            plane = scenery.primitives[index]
            hit = Plane(plane.values).intersect(rays, lambda _: None)
            if ignored is not None:
                hit = hit._replace(found=hit.found & ~ignored.holds(plane.object_id))
            tally.note(hit, index, scenery.opaque[plane.binding])
    return tally


@routine
def closest(scenery: Scenery, rays: Rays, mask: Bool16, *, features: Features) -> None:
    """Finds each ray's nearest hit."""
    search = Search(scenery, rays, Goal.NEAREST, features)
    tally = _begin(search, mask)
    if search.leaf_kinds:
        traverse(search, scenery.root, tally, in_main_tree=True)


@routine
def occluded(
    scenery: Scenery, rays: Rays, mask: Bool16, hint: Hint, *, features: Features
) -> tuple[Bool16, Bool16]:
    """The lanes that something opaque blocks, and those that cross other things only. No ray is changed."""
    search = Search(scenery, rays, Goal.BLOCKER, features)
    tally = _begin(search, mask)
    if search.leaf_kinds:
        traverse(search, scenery.root, tally, in_main_tree=True, hint=hint)
    return tally.crossed.value & ~tally.live.value, tally.crossed.value & tally.live.value


@routine
def touching(scenery: Scenery, rays: Rays, mask: Bool16, ignored: Ignored, *, features: Features) -> None:
    """Like `closest`, but each lane passes through the objects that it ignores. It suits short rays."""
    search = Search(scenery, rays, Goal.NEAREST_OF_OTHERS, features)
    tally = _begin(search, mask, ignored)
    if search.leaf_kinds:
        tally.live.value &= is_sound(rays)
        with when(~search_nearby(search, ignored, tally)):
            lanes = tally.live.value.bits()
            walkers.walk(scenery, rays, scenery.root, lanes, ignored, goal=search.goal, features=features)
