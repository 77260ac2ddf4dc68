"""Leaf intersection for packet traversal: the whole packet against one primitive at a time."""

from pipeline.geometry.bvh import Leaf
from pipeline.geometry.frustum import Frustum
from pipeline.geometry.frustum_culling import TriangleCuller
from pipeline.geometry.packets import Rays
from pipeline.geometry.primitives.solid import Hit
from pipeline.geometry.primitives.triangle import Shear, Triangle
from pipeline.geometry.search import PacketState, QueryKind, Search
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    INFINITY,
    WIDTH,
    Array,
    Bool,
    Float,
    Float4,
    Int,
    Record,
    Variable,
    VaryingInt,
    VaryingPair,
    count,
    each_lane,
    region,
    when,
)


class _Shears(Record):
    axis: VaryingInt
    slopes: VaryingPair
    intercepts: VaryingPair


class PacketShears:
    """What the watertight triangle test needs of each ray. It is worked out when first wanted."""

    def __init__(self, rays: Rays) -> None:
        self._rays, self._shears = rays, _Shears.on_stack()
        self._is_prepared = Variable(Bool(False))
        # Bit n is set if some ray is longest along axis n.
        self._axes = Variable(Int(0))

    def prepare(self) -> None:
        with when(~self._is_prepared.value):
            self._shears.axis, self._shears.slopes, self._shears.intercepts = Shear.of(self._rays)
            self._is_prepared.value = True

    def lane(self, lane: Int) -> Shear:
        own = self._shears.lane(lane)
        return Shear(own.axis, own.slopes, own.intercepts)

    def edge_test(self, triangle: Triangle, live: Bool) -> Bool:
        """It takes a turn for each axis along which some live rays are longest. One is usual."""
        shears = self._shears
        with when(self._axes.value == 0):
            self.prepare()
            for number in range(3):
                self._axes.value |= (live & (shears.axis == number)).any().as_int() & (1 << number)
        inside = Variable(Bool(False), WIDTH)
        for axis in each_lane(self._axes.value):
            shear = Shear(axis, shears.slopes, shears.intercepts)
            inside.value |= triangle.edge_test(shear) & (shears.axis == axis)
        return inside.value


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
        else:
            self.effort.value += leaf.count
            for lane in count(0, leaf.count):
                with region(1) as test:
                    hit = self._progress.intersect_solid(kind, leaf.lane(lane).values, test)
                    self._record_hit(hit, leaf.lane(lane))

    def _record_hit(self, hit: Hit, one: Leaf) -> None:
        self._progress.record_hit(hit, one.primitives, one.opaque)
        self.touched.value = True

    def _test_triangles(self, leaf: Leaf, limit: Float) -> None:
        rays = self._search.rays
        with when(~self._is_aimed.value):
            self._culler.aim(self._frustum)
            self._is_aimed.value = True
        coverage = self._culler.classify(leaf, limit)
        horizons: Array[Float4] = Array.on_stack(Float4, 1)
        horizons[0], covering = coverage.horizon, coverage.covering.bits()
        self.effort.value += 1
        for lane in each_lane((~coverage.clear).bits() & ((1 << leaf.count) - 1)):
            triangle = Triangle(leaf.lane(lane).values)
            inside, horizon = Variable(Bool(True), WIDTH), Variable(horizons.lane(lane)[0])
            with region(1) as test:
                with when(covering >> lane & 1 == 0):
                    self.effort.value += 1
                    inside.value = self._shears.edge_test(triangle, self._progress.live.value)
                    horizon.value = INFINITY
                    test.leave(~(inside.value & self._progress.live.value).any())
                ahead, distance = triangle.meet_plane(rays)
                self._record_hit(
                    Hit(inside.value & ahead & (distance <= horizon.value), distance), leaf.lane(lane)
                )
