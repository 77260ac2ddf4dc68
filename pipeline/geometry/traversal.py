"""Searching one tree: as a beam where the rays allow it, else by a sweep if it is small, else ray by ray."""

from pipeline.geometry import beam, walkers
from pipeline.geometry.packets import Hint
from pipeline.geometry.search import Goal, Search, Tally, is_sound
from pipeline.geometry.sweep import can_sweep, sweep
from vsl.lanes import WIDTH, Bool, Int, Pointer, Variable, region, when


def traverse(search: Search, root: Int, tally: Tally, in_main_tree: bool, hint: Hint | None = None) -> None:
    scenery, rays = search.scenery, search.rays
    options = {"goal": search.goal, "features": search.features}
    with when(~beam.walk(search, root, tally, hint, in_main_tree)), region(1) as scattered:
        lanes = Variable(tally.live.value & is_sound(rays))
        if in_main_tree and can_sweep(search.features):
            with when(lanes.value.count() >= scenery.fewest_swept_rays):
                live, crossed, unsure = sweep(scenery, rays, lanes.value, **options)
                tally.live.value &= live | ~lanes.value
                tally.crossed.value |= crossed
                lanes.value = unsure
                scattered.leave(~unsure.any())
        blocked, crossed = walkers.walk(scenery, rays, root, lanes.value.bits(), Pointer(0), **options)
        if search.goal is Goal.BLOCKER:
            tally.live.value &= ~Bool.from_bits(blocked, WIDTH)
            tally.crossed.value |= Bool.from_bits(crossed, WIDTH)
