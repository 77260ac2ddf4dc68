"""Testing a packet against everything in a small scene, which beats sending scattered rays down a tree.

Triangles are judged by a quick test that is not watertight. A ray that passes too near an edge for it to
be sure is left to the tree, so the result is the same as the tree's.
"""

from collections.abc import Sequence

from pipeline.geometry.layout import KIND_MASK, Features, Scenery
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.plane import meet_plane
from pipeline.geometry.primitives.solid import Hit, largest
from pipeline.geometry.search import Goal, Search, Tally, each_case
from pipeline.shapes.pieces import Kind
from vsl.lanes import (
    WIDTH,
    Bool,
    Bool16,
    Float,
    Variable,
    count,
    dot,
    highest,
    maximum,
    minimum,
    region,
    routine,
    select,
)

MOST_PRIMITIVES = 64
# One ray's walk down a small tree costs as much as sweeping a packet over this many facets or solids.
TESTS_PER_WALK = 3


def can_sweep(features: Features) -> bool:
    return not {Kind.INSTANCE, Kind.FIELD} & set(features.kinds)


def _sweep_facets(search: Search, tally: Tally) -> Bool:
    scenery, rays = search.scenery, search.rays
    unsure = Variable(Bool(False), WIDTH)
    origin_reach = highest(select(tally.live.value, largest(rays.origin), Float(0)))
    for index in count(0, scenery.facet_count):
        with region(1) as test:
            facet = scenery.facets[index]
            to_anchor, normal, direction = facet.anchor - rays.origin, facet.normal, rays.direction
            ahead, distance = meet_plane(facet.anchor, normal, rays)
            in_range = ahead & (distance <= rays.distance) & tally.live.value
            test.leave(~in_range.any())
            back = to_anchor - direction * distance
            # From 0.5 at the anchor to -0.5 at the far sides.
            u, v = (sum(back * rate, Float(0.5)) for rate in (facet.u_rate, facet.v_rate))
            inset = 0.5 - maximum(abs(u), abs(v), no_nan=True)
            # An error across the ray is stretched over the plane, the more so the flatter the ray.
            cosine, doubt = abs(dot(normal, direction)), facet.doubt * (facet.reach + origin_reach)
            near = in_range & ~(inset * cosine < -doubt)
            test.leave(~near.any())
            is_sure = minimum(inset, abs(u - v), no_nan=True) * cosine > doubt
            unsure.value |= near & ~is_sure
            primitive = select(u < v, facet.first, facet.second)
            hit = Hit(near & is_sure & (primitive >= 0), distance)
            tally.note(hit, primitive, scenery.opaque[facet.binding])
    return unsure.value


def _sweep_solids(search: Search, tally: Tally, kinds: Sequence[Kind]) -> None:
    scenery = search.scenery
    for place in count(0, scenery.solid_count):
        index = scenery.solids[place]
        solid = scenery.primitives[index]
        for kind in each_case(solid.tag & KIND_MASK, kinds):
            with region(1) as test:
                hit = SOLIDS[kind](solid.values).intersect(
                    search.rays, lambda needed: test.leave(~(needed & tally.live.value).any())
                )
                tally.note(hit, index, scenery.opaque[solid.binding])


@routine
def sweep(
    scenery: Scenery, rays: Rays, mask: Bool16, *, goal: Goal, features: Features
) -> tuple[Bool16, Bool16, Bool16]:
    """Gives the lanes that are still live, those that crossed anything, and those left to the tree."""
    search = Search(scenery, rays, goal, features)
    tally = Tally(search, mask)
    if solids := [kind for kind in search.leaf_kinds if kind is not Kind.TRIANGLE]:
        _sweep_solids(search, tally, solids)
    unsure = _sweep_facets(search, tally) if Kind.TRIANGLE in features.kinds else Bool(False)
    return tally.live.value, tally.crossed.value, unsure & tally.live.value
