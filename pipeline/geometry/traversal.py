"""Searching one tree: as a beam where the rays allow it, and otherwise ray by ray."""

from pipeline.geometry import beam, walkers
from pipeline.geometry.packets import Hint
from pipeline.geometry.search import Goal, Search, Tally, is_sound
from vsl.lanes import WIDTH, Bool, Int, Pointer, when


def traverse(search: Search, root: Int, tally: Tally, in_main_tree: bool, hint: Hint | None = None) -> None:
    with when(~beam.walk(search, root, tally, hint, in_main_tree)):
        lanes = (tally.live.value & is_sound(search.rays)).bits()
        options = {"goal": search.goal, "features": search.features}
        blocked, crossed = walkers.walk(search.scenery, search.rays, root, lanes, Pointer(0), **options)
        if search.goal is Goal.BLOCKER:
            tally.live.value &= ~Bool.from_bits(blocked, WIDTH)
            tally.crossed.value |= Bool.from_bits(crossed, WIDTH)
