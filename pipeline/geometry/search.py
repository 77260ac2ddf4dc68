"""Ray query state, shared by packet traversal, single-ray traversal and brute-force intersection.

Of hits at one distance the lowest primitive wins, so a result does not depend on the order of the tests.
"""

from collections.abc import Iterable, Iterator
from enum import Enum, IntEnum, auto
from typing import NamedTuple, TypeVar

from pipeline.geometry.bvh import Bvh, Features
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.solid import Hit, Values
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    WIDTH,
    Bool,
    Float,
    Int,
    Routine,
    Scope,
    Signature,
    Variable,
    VaryingInt,
    length_squared,
    masked,
    region,
    select,
    when,
)

Kind = TypeVar("Kind", bound=IntEnum)
_LIST_HITS = Signature((Bvh, Rays, Int, VaryingInt))


class QueryKind(Enum):
    CLOSEST = auto()
    CLOSEST_OF_OTHERS = auto()
    # Only triangles count, and only from the front.
    CLOSEST_FRONT = auto()
    # Any opaque surface ends the ray. The rays are left as they were.
    ANY_HIT = auto()


class Search(NamedTuple):
    bvh: Bvh
    rays: Rays
    query_kind: QueryKind
    features: Features
    # Passed in, not imported, because it calls traversal in turn. None inside an instance.
    intersect_instance: Routine | None = None

    def enter_instance(self, instance: Int, mask: Bool) -> Bool:
        """The lanes that meet the instance. A closest-hit query also updates the rays' hits."""
        assert self.intersect_instance
        kind = QueryKind.CLOSEST if self.query_kind is QueryKind.CLOSEST_OF_OTHERS else self.query_kind
        features = Features((), self.features.instanced_kinds, part_kinds=self.features.part_kinds)
        return self.intersect_instance(
            self.bvh, self.rays, instance, mask, query_kind=kind, features=features
        )

    def note_clear(self, lanes: Int, primitive: Int) -> None:
        """For an any-hit query: these lanes cross a primitive that is not opaque."""
        with when(lanes != 0), when(~self.rays.hit_lists.is_null()):
            _LIST_HITS.call(self.bvh.list_hits, self.bvh, self.rays, lanes, primitive)

    @property
    def near(self) -> Float:
        return self.rays.near if self.features.near else Float(0)

    @property
    def leaf_kinds(self) -> list[PrimitiveKind]:
        return [kind for kind in self.features.kinds if kind not in (PrimitiveKind.PLANE, PrimitiveKind.CSG)]


class PacketState:
    """For a whole packet: the lanes that are still searching, and those that crossed something clear."""

    def __init__(self, search: Search, mask: Bool) -> None:
        self._search = search
        self.live, self.crossed = Variable(mask), Variable(Bool(False), WIDTH)

    def intersect_solid(self, kind: PrimitiveKind, values: Values, test: Scope) -> Hit:
        """The whole packet against one solid. Leaves `test` as soon as no live lane can meet it."""
        return SOLIDS[kind](values).intersect(
            self._search.rays, lambda needed: test.leave(~(needed & self.live.value).any())
        )

    def record_hit(self, hit: Hit, primitive: Int, opaque: Int) -> None:
        """`opaque` is -1 or 0."""
        rays = self._search.rays
        if self._search.query_kind is QueryKind.ANY_HIT:
            self.cross(hit.found & (hit.distance < rays.distance), opaque, primitive)
            return
        with masked(self.live.value & is_nearer(rays, hit, primitive)):
            rays.distance, rays.primitive = hit.distance, primitive

    def cross(self, met: Bool, opaque: Int, primitive: Int | None = None) -> None:
        """`primitive` is given unless it is an instance."""
        met &= self.live.value
        if primitive is not None:
            with when(opaque == 0):
                self._search.note_clear(met.bits(), primitive)
        self.crossed.value |= met
        self.live.value &= ~select(opaque != 0, met, False)


def is_nearer(rays: Rays, hit: Hit, primitive: Int) -> Bool:
    best = rays.distance
    return hit.found & ((hit.distance < best) | ((hit.distance == best) & (primitive < rays.primitive)))


def each_case(kind: Int, kinds: Iterable[Kind]) -> Iterator[Kind]:
    """A switch on a uniform kind, which must be one of those given."""
    *others, last = kinds
    with region(1) as switch:
        for case in others:
            with when(kind == case):
                yield case
                switch.leave()
        yield last


def is_valid(rays: Rays) -> Bool:
    """Whether each ray can be traced. One that cannot meets nothing."""
    is_unit = abs(length_squared(rays.direction) - 1) < 0.5
    return is_unit & (length_squared(rays.origin) < 1e37) & (rays.distance > 0)
