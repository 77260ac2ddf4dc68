"""Carrying rays into an instance's own space, and searching there."""

from pipeline.geometry.layout import KIND_BITS, KIND_MASK, Features, Scenery, leaf_at
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.field import Field, Function
from pipeline.geometry.primitives.instance import Frame
from pipeline.geometry.primitives.solid import Hit
from pipeline.geometry.search import Goal, Search, Tally, is_nearer, is_sound
from pipeline.shapes.pieces import Kind
from vsl.lanes import Bool, Bool16, Int, Variable, length, masked, region, routine, when


def enter(search: Search, instance: Int, mask: Bool) -> Bool:
    """The lanes that meet the instance. Unless a blocker is sought, the rays are brought up to date."""
    goal = Goal.NEAREST if search.goal is Goal.NEAREST_OF_OTHERS else search.goal
    features = Features((), search.features.instanced_kinds)
    return _enter(search.scenery, search.rays, instance, mask, goal=goal, features=features)


@routine
def _enter(
    scenery: Scenery, rays: Rays, index: Int, mask: Bool16, *, goal: Goal, features: Features
) -> Bool16:
    # Trees hold instances, and instances hold trees.
    from pipeline.geometry.traversal import traverse

    instance, local = scenery.primitives[index], Rays.on_stack()
    frame, root = Frame(instance.values), scenery.roots[instance.tag >> KIND_BITS]
    direction = frame.direction_in(rays.direction)
    stretch = length(direction)
    local.origin, local.direction = frame.point_in(rays.origin), direction * (1 / stretch)
    # A little farther, so that ties are settled in the world's distances.
    local.distance = rays.distance * stretch * (1 if goal is Goal.BLOCKER else 1 + 2.0**-20)
    local.primitive = Int(-1)
    mask &= is_sound(local)
    met = Variable(Bool(False), mask.width)
    with region(1) as visit:
        if Kind.FIELD in features.instanced_kinds and goal is Goal.NEAREST_FRONT:
            visit.leave(root & KIND_MASK == Kind.FIELD)
        elif Kind.FIELD in features.instanced_kinds:
            with when(root & KIND_MASK == Kind.FIELD):
                number = leaf_at(scenery.leaves, root).lane(0).primitives
                field = scenery.primitives[number]
                function = Function(scenery.fields[field.tag >> KIND_BITS], rays.context)
                with masked(mask):
                    hit = Field(field.values).march(function, local, local.distance)
                    met.value = hit.found & (hit.distance < local.distance)
                    local.distance, local.primitive = hit.distance, number
                visit.leave()
        if features.within_instances.kinds:
            search = Search(scenery, local, goal, features.within_instances)
            tally = Tally(search, mask)
            traverse(search, root, tally, in_main_tree=False)
            met.value = mask & (~tally.live.value if goal is Goal.BLOCKER else local.primitive >= 0)
    if goal is not Goal.BLOCKER:
        hit = Hit(met.value, local.distance / stretch)
        with when(is_nearer(rays, hit, index)):
            rays.distance, rays.primitive, rays.part = hit.distance, index, local.primitive
    return met.value
