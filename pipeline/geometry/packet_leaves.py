"""Leaf intersection for packet traversal: the whole packet against one primitive at a time."""

from collections.abc import Iterator

from pipeline.geometry.bvh import Leaf
from pipeline.geometry.frustum import Frustum
from pipeline.geometry.frustum_culling import TriangleCuller
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.solid import Hit
from pipeline.geometry.primitives.triangle import Shear, Triangle, longest_axis, rows_by_axis
from pipeline.geometry.search import PacketState, QueryKind, Search
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    Array,
    Bool,
    Float,
    Float4,
    Int,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingPair,
    Vec,
    active,
    count,
    each_distinct,
    each_lane,
    region,
    unmasked,
    when,
)


class _Shears(Record):
    """Of all the rays along one axis, and the lanes in which that is the longest."""

    slopes: VaryingPair
    intercepts: VaryingPair
    lanes: VaryingBool


def shear_along(rays: Rays, axis: Int, lane: Int | None = None) -> Shear:
    """Of all the rays, or of one."""

    def turned(field: str) -> Vec:
        rows: Array[Float] = Array(VaryingFloat, rays.address_of(field))
        return Vec(*(row[0] for row in rows_by_axis(rows if lane is None else rows.lane(lane), axis)))

    return Shear.along(axis, turned("origin"), turned("direction"))


class PacketShears:
    """What the watertight triangle test needs of each ray. It is worked out when first wanted."""

    def __init__(self, rays: Rays) -> None:
        self._rays = rays
        self._shears: Array[_Shears] = Array.on_stack(_Shears, 3)
        self._longest: Array[VaryingInt] = Array.on_stack(VaryingInt, 1)
        # Bit n is set if some live ray is longest along axis n. One is usual.
        self._axes = Variable(Int(0))

    def prepare(self, live: Bool) -> None:
        """No other lanes may be asked for later."""
        with when(self._axes.value == 0):
            self._longest[0] = longest_axis(self._rays.direction)
            with when(live):
                for axis in each_distinct(self._longest[0]):
                    lanes, shears = active(), self._shears[axis]
                    with unmasked():
                        _, shears.slopes, shears.intercepts = shear_along(self._rays, axis)
                        shears.lanes = lanes
                    self._axes.value |= 1 << axis

    def lane(self, lane: Int) -> Shear:
        axis = self._longest.lane(lane)[0]
        own = self._shears[axis].lane(lane)
        return Shear(axis, own.slopes, own.intercepts)

    def edge_tests(self, triangle: Triangle, live: Bool) -> Iterator[Bool]:
        """The lanes whose lines pass through it, for each longest axis in turn. Some may be live no more."""
        self.prepare(live)
        for axis in each_lane(self._axes.value):
            shears = self._shears[axis]
            yield triangle.edge_test(Shear(axis, shears.slopes, shears.intercepts)) & shears.lanes


class LeafTester:
    def __init__(self, search: Search, progress: PacketState, frustum: Frustum) -> None:
        self._search, self._progress, self._frustum = search, progress, frustum
        # Triangles need these, which are filled in when first needed.
        self._culler, self._shears = TriangleCuller.on_stack(), PacketShears(search.rays)
        self._is_aimed = Variable(Bool(False))
        self.touched = Variable(Bool(False))
        # Leaves and primitives that have been tested.
        self.effort = Variable(Int(0))

    def test(self, leaf: Leaf, kind: PrimitiveKind, limit: Float) -> None:
        """Sets `touched` if any ray may have met anything."""
        if kind is PrimitiveKind.TRIANGLE:
            self._test_triangles(leaf, limit)
        elif kind is PrimitiveKind.INSTANCE:
            met = self._search.enter_instance(leaf.lane(0).primitives, self._progress.live.value)
            if self._search.query_kind is QueryKind.ANY_HIT:
                self._progress.cross(met, leaf.lane(0).opaque)
            self.touched.value = True
            self.effort.value += 4
        elif self._search.query_kind is not QueryKind.CLOSEST_FRONT:
            self.effort.value += leaf.count
            for lane in count(0, leaf.count):
                with region(1) as test:
                    hit = self._progress.intersect_solid(kind, leaf.lane(lane).values, test)
                    self._record_hit(hit, leaf.lane(lane))

    def _record_hit(self, hit: Hit, one: Leaf) -> None:
        if self._search.query_kind is QueryKind.CLOSEST_FRONT:
            hit = hit._replace(found=hit.found & Triangle(one.values).faces(self._search.rays))
        self._progress.record_hit(hit, one.primitives, one.opaque)
        self.touched.value = True

    def _test_triangles(self, leaf: Leaf, limit: Float) -> None:
        rays, is_shadow = self._search.rays, self._search.query_kind is QueryKind.ANY_HIT
        with when(~self._is_aimed.value):
            self._culler.aim(self._frustum)
            self._is_aimed.value = True
        coverage = self._culler.classify(leaf, self._frustum.near, limit)
        horizons: Array[Float4] = Array.on_stack(Float4, 1)
        horizons[0], covering = coverage.horizon, coverage.covering.bits()
        at_start = Int(0) if is_shadow else coverage.at_start.bits()
        self.effort.value += 1
        for lane in each_lane((~coverage.clear).bits() & ((1 << leaf.count) - 1)):
            triangle = Triangle(leaf.lane(lane).values)
            live, one = self._progress.live.value, leaf.lane(lane)
            with region(1) as test:
                with when(at_start >> lane & 1 != 0):
                    test.leave(~(triangle.may_be_ahead(rays) & live).any())
                with when(covering >> lane & 1 != 0):
                    ahead, distance = triangle.meet_plane(rays, self._search.near)
                    self._record_hit(Hit(ahead & (distance <= horizons.lane(lane)[0]), distance), one)
                    test.leave()
                self.effort.value += 1
                for inside in self._shears.edge_tests(triangle, live):
                    with when((inside & live if is_shadow else inside).any()):
                        ahead, distance = triangle.meet_plane(rays, self._search.near)
                        self._record_hit(Hit(inside & ahead, distance), one)
