"""Multi-hit queries: an any-hit query lists the clear surfaces that each shadow ray crosses, nearest first.

The closest-hit queries that then follow the ray through them take their hits from that list, and traverse
nothing. A ray goes back to traversal wherever the list might say otherwise, which depends on that ray alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pipeline.geometry.bvh import KIND_MASK, NOTHING, Bvh, Features
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.triangle import Triangle
from pipeline.geometry.search import each_case
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    INFINITY,
    NAN,
    WIDTH,
    Array,
    Bool,
    Float,
    Inline,
    Int,
    Pointer,
    Record,
    Slice,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingVec,
    active,
    count,
    dot,
    each_distinct,
    each_lane,
    highest,
    length_squared,
    loop,
    masked,
    maximum,
    routine,
    select,
    unmasked,
    when,
)

MOST_HITS = 32
# A ray that restarts beyond a surface may skip another close behind, but not one this many offsets away.
_LEAST_GAP = 256


class _Row(Record):
    distance: VaryingFloat
    primitive: VaryingInt


class HitLists(Record):
    """Row 0 is the rays' origins, and each list is followed by infinity."""

    origin: VaryingVec
    length: VaryingInt
    taken: VaryingInt
    is_given_up: VaryingBool
    # How far each ray goes past its latest hit before it meets anything else; 0 if that is not known.
    empty_beyond: VaryingFloat
    # Until some ray crosses something this is 0, and the rest means nothing.
    rows_in_use: Int
    rows: Annotated[Array[_Row], Inline(MOST_HITS + 3)]

    @classmethod
    def empty(cls) -> "HitLists":
        lists = cls.on_stack()
        lists.rows_in_use = Int(0)
        return lists

    def latest(self) -> tuple[Float, Int]:
        """The distance and the primitive that each running lane has taken last."""
        distance, primitive = Variable(Float(0), WIDTH), Variable(Int(0), WIDTH)
        for taken in each_distinct(self.taken):
            distance.value, primitive.value = self.rows[taken].distance, self.rows[taken].primitive
        return distance.value, primitive.value

    @contextmanager
    def kept_for(self, rays: Rays, is_wanted: Bool) -> Iterator[None]:
        """In here an any-hit query on the rays fills the lists, and a closest-hit query reads them."""
        rays.hit_lists = select(is_wanted, self.pointer, Pointer(0))
        yield
        rays.hit_lists = Pointer(0)


def _open(lists: HitLists, rays: Rays) -> None:
    with when(lists.rows_in_use == 0), unmasked():
        lists.origin, lists.length, lists.taken, lists.is_given_up = rays.origin, Int(0), Int(0), Bool(False)
        lists.rows[0].distance, lists.rows[1].distance, lists.rows_in_use = Float(0), Float(INFINITY), Int(2)


def _insert(lists: HitLists, lanes: Slice, distance: Float, primitive: Int) -> None:
    """A primitive may be met twice, by two methods or in two leaves. If two tie, the list is given up."""
    own, adds = lists.slice(lanes), active()
    with unmasked():
        longest = highest(own.length & adds.as_int())
        with when(lists.rows_in_use < longest + 3):
            lists.rows[lists.rows_in_use].distance = Float(INFINITY)
            lists.rows_in_use += 1
        new = select(adds, distance, NAN)
        carried, number = Variable(select(adds, distance, INFINITY)), Variable(primitive, adds.width)
        tied = Variable(Int(NOTHING), adds.width)
        for index in count(1, longest + 2):
            row = own.rows[index]
            ties = row.distance == new
            tied.value, held = select(ties, row.primitive, tied.value), select(ties, INFINITY, carried.value)
            swaps = held < row.distance
            row.distance, carried.value = (
                select(swaps, held, row.distance),
                maximum(held, row.distance, no_nan=True),
            )
            row.primitive, number.value = (
                select(swaps, number.value, row.primitive),
                select(swaps, row.primitive, number.value),
            )
        own.length -= (adds & (tied.value == NOTHING)).as_int()
        own.is_given_up |= ((tied.value != NOTHING) & (tied.value != primitive)) | (own.length > MOST_HITS)


@routine
def list_hits(bvh: Bvh, rays: Rays, lanes: Int, primitives: VaryingInt, *, features: Features) -> None:
    """Each of these lanes meets its primitive, which is not an instance."""
    lists, numbers = HitLists(rays.hit_lists), Array.on_stack(VaryingInt, 1)
    kinds = [kind for kind in features.kinds if kind not in (PrimitiveKind.INSTANCE, PrimitiveKind.CSG)]
    if not kinds:
        return
    _open(lists, rays)
    numbers[0] = primitives
    # Four lanes cost what one does, and idle fours are skipped.
    width = min(4, WIDTH)
    for first in each_lane((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & 0x1111):
        some = Slice(first, width)
        ray, meets = rays.slice(some), Bool.from_bits(lanes >> first, width)
        number, left = numbers.pointer.load(VaryingInt, some), Variable(lanes >> first & (1 << width) - 1)
        near, far = Variable(Float(0), width), Variable(Float(0), width)
        with loop() as primitives_left:
            own = numbers.lane(first + left.value.trailing_zeros())[0]
            primitive, holders = bvh.primitives[own], number == own
            for kind in each_case(primitive.tag & KIND_MASK, kinds):
                with masked(holders):
                    if kind is PrimitiveKind.TRIANGLE:
                        near.value = far.value = Triangle(primitive.values).meet_plane(ray).distance
                    else:
                        solid = SOLIDS[kind](primitive.values)
                        near.value, far.value = (
                            solid.intersect(ray, lambda _: None).distance,
                            solid.last_crossing(ray),
                        )
            left.value &= ~holders.bits()
            primitives_left.leave(left.value == 0)
        with masked(meets), loop(width) as ends:
            ends.leave(lists.slice(some).is_given_up)
            _insert(lists, some, near.value, number)
            ends.leave(~((far.value > near.value) & (far.value < ray.distance)))
            near.value = far.value


@routine
def list_hit(rays: Rays, distance: VaryingFloat, primitive: Int, mask: VaryingBool) -> None:
    """For a primitive that works out its own distances."""
    lists = HitLists(rays.hit_lists)
    _open(lists, rays)
    with when(mask & ~lists.is_given_up):
        _insert(lists, Slice(Int(0), WIDTH), distance, primitive)


@routine
def take_hits(rays: Rays, mask: VaryingBool) -> VaryingBool:
    """A closest-hit query for rays that have gone on along their lines. Gives the lanes left to search."""
    lists, left = HitLists(rays.hit_lists), Variable(mask)
    lists.empty_beyond = Float(0)
    with when(lists.rows_in_use > 0), when(mask & ~lists.is_given_up & (lists.length > 0)):
        for taken in each_distinct(lists.taken):
            last, row = lists.rows[taken].distance, lists.rows[taken + 1]
            on_line = lists.origin + rays.direction * last
            offset, gap = rays.origin - on_line, row.distance - last
            is_sure = (
                active()
                & (dot(offset, rays.direction) >= 0)
                & (gap * gap > _LEAST_GAP**2 * length_squared(offset))
            )
            is_hit, lists.is_given_up = is_sure & (gap < rays.distance), ~is_sure
            with unmasked():
                left.value &= ~is_sure
                lists.taken -= is_hit.as_int()
                beyond = lists.rows[taken + 2].distance - row.distance
                lists.empty_beyond = select(is_hit, beyond, lists.empty_beyond)
                rays.origin = select(is_sure, on_line, rays.origin)
                rays.distance = select(is_hit, gap, rays.distance)
                rays.primitive = select(is_hit, row.primitive, rays.primitive | is_sure.as_int())
    return left.value
