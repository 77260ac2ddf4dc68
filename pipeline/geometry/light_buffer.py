"""Shadow rays by light buffer, after Haines and Greenberg: a grid of what a point or a distant light sees.

Each cell lists the primitives that reach into it, nearest the light first, with a bit for each of its
subcells that they touch. A shadow ray stays in one subcell, so it tests only those that are marked there and
are nearer the light than its origin. The tests are the BVH's own, and so are the results.
"""

from typing import Annotated, NamedTuple

from pipeline.geometry.bvh import KIND_MASK, Bvh, Features
from pipeline.geometry.frustum import Range
from pipeline.geometry.packet_leaves import PacketShears
from pipeline.geometry.packets import SHORT_OF_LIGHT, Rays
from pipeline.geometry.primitives import SOLIDS
from pipeline.geometry.primitives.solid import largest
from pipeline.geometry.primitives.triangle import Triangle
from pipeline.geometry.search import PacketState, QueryKind, Search, each_case
from pipeline.shapes.pieces import PrimitiveKind
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Float,
    Int,
    Pair,
    Pointer,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingPair,
    Vec,
    Wide,
    clamp,
    count,
    dot,
    each_lane,
    loop,
    maximum,
    minimum,
    region,
    routine,
    when,
)

# A cell is 8 subcells wide and 4 high, so that they are the bits of an Int.
ACROSS_BITS, UP_BITS = 3, 2
# A list is read this many entries at a time. A ray that needs more than the most is left to the BVH.
CHUNK, _MOST_ENTRIES = 8, 96
_Entries = Annotated[Int, Wide(CHUNK)]
# So many rays are tested together, if they lie within so many subcells.
_FEWEST_SHARING, _MOST_SHARED_SUBCELLS = 6, 96
MOST_UNLISTED = 16


class Face(Record):
    """One grid. A light among the primitives has one for each side of a cube around it."""

    # A point's offset from the centre, times these, is its subcell's column and row, and its depth.
    # For a point light the first two are then divided by the depth, and for a distant one shifted.
    across: Vec
    up: Vec
    forward: Vec
    shift: Pair
    size: Pair
    columns: Int
    # From a depth to a level, from 0 to `last_level`.
    level_scale: Float
    level_shift: Float
    last_level: Float
    # Where each cell's entries start. A key is a primitive's number, and above that its nearest level.
    starts: Array[Int]
    keys: Array[Int]
    masks: Array[Int]
    # Primitives that are in no list, and that all rays must test.
    unlisted: Array[Int]
    unlisted_count: Int
    # Whether the rays that miss the grid can meet no others.
    is_complete: Bool


class LightBuffer(Record):
    # The light's position, or for a distant light a point in the scene.
    center: Vec
    is_distant: Bool
    to_light: Vec
    # A ray must start within `reach` of the centre, and end within `tolerance` of a point light.
    reach: Float
    tolerance: Float
    number_bits: Int
    faces: Array[Face]
    face_count: Int


def may_have_buffer(features: Features) -> bool:
    """Rays enter an instance as a packet, which the BVH's traversal sees to."""
    return WIDTH > 1 and PrimitiveKind.INSTANCE not in features.kinds


class _Places(Record):
    """Where each ray lies in a face."""

    spot: VaryingPair
    depth: VaryingFloat


class _Turns(Record):
    """Each ray's cell, subcell bit, limit and list; and the entries of a chunk that it has yet to test."""

    cell: VaryingInt
    bit: VaryingInt
    limit: VaryingInt
    first: VaryingInt
    end: VaryingInt
    candidates: VaryingInt
    latest: VaryingInt


class _Chunk(NamedTuple):
    candidates: Int
    # Whether later entries may be candidates too.
    goes_on: Bool


def _read_chunk(keys: Array[Int], masks: Array[Int], first: Int, end: Int, bits: Int, limit: Int) -> _Chunk:
    is_nearer, is_there = (
        keys.address(first).load(_Entries) < limit,
        masks.address(first).load(_Entries) & bits != 0,
    )
    found = (is_nearer & is_there).bits() & ((1 << minimum(end - first, CHUNK)) - 1)
    return _Chunk(found, (end - first > CHUNK) & (keys[first + CHUNK] < limit))


def _span(first: Int, last: Int, bits: int, step: int) -> Int:
    """The bits of a cell's columns, or the first bit of each of its rows, between two subcells."""
    low, high = maximum(first, 0) * step, minimum(last, (1 << bits) - 1) * step
    return (2 << high) - (1 << low)


class _Query:
    def __init__(self, search: Search, buffer: LightBuffer, mask: Bool) -> None:
        self._search, self._number_bits = search, buffer.number_bits
        self._number_mask = (1 << self._number_bits) - 1
        self.progress, self._shears = PacketState(search, mask), PacketShears(search.rays)
        self.places = _Places.on_stack()
        # The lanes that are left to the BVH.
        self.unsure = Variable(Int(0))

    def _test_packet(self, number: Int) -> None:
        search, progress = self._search, self.progress
        bvh, rays, live = search.bvh, search.rays, progress.live.value
        primitive = bvh.primitives[number]
        for kind in each_case(primitive.tag & KIND_MASK, search.leaf_kinds):
            with region(1) as test:
                opaque = bvh.opaque[primitive.binding]
                if kind is PrimitiveKind.TRIANGLE:
                    triangle = Triangle(primitive.values)
                    # Most are the floor, or the surface that the rays leave.
                    test.leave(~(live & triangle.may_be_ahead(rays)).any())
                    ahead, distance = triangle.meet_plane(rays)
                    met = ahead & (distance < rays.distance) & live
                    test.leave(~met.any())
                    for inside in self._shears.edge_tests(triangle, live):
                        progress.cross(met & inside, opaque, number)
                else:
                    progress.record_hit(
                        progress.intersect_solid(kind, primitive.values, test), number, opaque
                    )

    def test_together(self, keys: Array[Int], total: Int) -> None:
        with region(1) as tests:
            for index in count(0, total):
                self._test_packet(keys[index] & self._number_mask)
                tests.leave(~self.progress.live.value.any())

    def _limit(self, face: Face, depth: Float) -> Int:
        """The least key of a primitive that is wholly beyond the depth."""
        level = clamp(depth * face.level_scale + face.level_shift, 0.0, face.last_level)
        return level.to_int() + 1 << self._number_bits

    def list_shared(self, face: Face, lanes: Bool, keys: Array[Int], total: Variable[Int]) -> Bool:
        """Adds the candidates of a few neighbouring cells to the keys, once each. False if they are many."""
        is_listed, ray_count = Variable(Bool(False)), lanes.count()
        with region(1) as attempt:
            attempt.leave(ray_count < _FEWEST_SHARING)
            box = Range.over(Vec(*self.places.spot, self.places.depth), lanes)
            (left, bottom), (right, top) = ((each.lane(0).to_int(), each.lane(1).to_int()) for each in box)
            attempt.leave((right - left + 1) * (top - bottom + 1) > _MOST_SHARED_SUBCELLS)
            limit, length = self._limit(face, box.high.lane(2)), Variable(Int(0))
            # A small hash table of the keys so far. Losing one only costs a second test.
            seen: Array[Int] = Array.on_stack(Int, CHUNK)
            seen.pointer.store(_Entries, -1)
            for row in count(bottom >> UP_BITS, (top >> UP_BITS) + 1):
                rows = _span(bottom - (row << UP_BITS), top - (row << UP_BITS), UP_BITS, 8) & 0x01010101
                for column in count(left >> ACROSS_BITS, (right >> ACROSS_BITS) + 1):
                    cell, corner = row * face.columns + column, column << ACROSS_BITS
                    bits = rows * _span(left - corner, right - corner, ACROSS_BITS, 1)
                    first, end = Variable(face.starts[cell]), face.starts[cell + 1]
                    with loop() as chunks:
                        chunk = _read_chunk(face.keys, face.masks, first.value, end, bits, limit)
                        for place in each_lane(chunk.candidates):
                            keys[total.value + length.value] = key = face.keys[first.value + place]
                            length.value -= (seen[key & CHUNK - 1] != key).as_int()
                            seen[key & CHUNK - 1] = key
                            attempt.leave(length.value >= ray_count)
                        chunks.leave(~chunk.goes_on)
                        first.value += CHUNK
            total.value, is_listed.value = total.value + length.value, True
        return is_listed.value

    def _test_ray(self, lane: Int, number: Int) -> tuple[Bool, Bool]:
        """Whether the ray meets the primitive, and whether that is opaque."""
        search = self._search
        ray, primitive, met = search.rays.lane(lane), search.bvh.primitives[number], Variable(Bool(False))
        for kind in each_case(primitive.tag & KIND_MASK, search.leaf_kinds):
            with region(1) as test:
                if kind is PrimitiveKind.TRIANGLE:
                    self._shears.prepare(self.progress.live.value)
                    hit = Triangle(primitive.values).intersect(ray, self._shears.lane(lane), lambda _: None)
                elif kind is PrimitiveKind.CONE:
                    # No other test is long enough to pay for a branch.
                    hit = SOLIDS[kind](primitive.values).intersect(ray, lambda needed: test.leave(~needed))
                else:
                    hit = SOLIDS[kind](primitive.values).intersect(ray, lambda _: None)
                met.value = hit.found & (hit.distance < ray.distance)
        return met.value, search.bvh.opaque[primitive.binding] != 0

    def _prefetch(self, chunk: Array[Int], candidates: Int) -> None:
        """The first candidate's primitive. With none it takes the chunk's first, which the most rays read."""
        key = chunk[candidates.trailing_zeros() & CHUNK - 1]
        self._search.bvh.primitives.address(key & self._number_mask).prefetch()

    def test_singly(self, face: Face, lanes: Bool) -> None:
        """The rays take turns, so that their waits overlap."""
        turns, starts, keys, masks = _Turns.on_stack(), face.starts, face.keys, face.masks
        x, y = (each.to_int() for each in self.places.spot)
        turns.cell, turns.limit = (
            (y >> UP_BITS) * face.columns + (x >> ACROSS_BITS),
            self._limit(face, self.places.depth),
        )
        turns.bit = 1 << ((y & (1 << UP_BITS) - 1) << ACROSS_BITS) + (x & (1 << ACROSS_BITS) - 1)
        # All the rays' cache misses are under way before any is waited for.
        for lane in each_lane(lanes):
            turn = turns.lane(lane)
            bounds = starts.starting_at(turn.cell)
            first, turn.end = bounds[0], bounds[1]
            turn.first = first
            for row in (keys, masks):
                row.address(first).prefetch()
        reading, skipped = Variable(lanes.bits()), Variable(Int(0))
        crossed, blocked = Variable(Int(0)), Variable(Int(0))
        with loop() as chunks:
            testing, longer = Variable(Int(0)), Variable(Int(0))
            for lane in each_lane(reading.value):
                turn = turns.lane(lane)
                first = turn.first + skipped.value
                chunk = _read_chunk(keys, masks, first, turn.end, turn.bit, turn.limit)
                turn.candidates = chunk.candidates
                self._prefetch(keys.starting_at(first), chunk.candidates)
                testing.value |= (chunk.candidates != 0).as_int() & (1 << lane)
                longer.value |= chunk.goes_on.as_int() & (1 << lane)
            with loop() as rounds:
                rounds.leave(testing.value == 0)
                meeting = Variable(Int(0))
                for lane in each_lane(testing.value):
                    turn = turns.lane(lane)
                    bits = turn.candidates
                    turn.candidates = rest = bits & (bits - 1)
                    own = keys.starting_at(turn.first + skipped.value)
                    turn.latest = number = own[bits.trailing_zeros()] & self._number_mask
                    self._prefetch(own, rest)
                    met, is_opaque = self._test_ray(lane, number)
                    meeting.value |= met.as_int() & (1 << lane)
                    blocked.value |= (met & is_opaque).as_int() & (1 << lane)
                    testing.value ^= (rest == 0).as_int() & (1 << lane)
                self._search.note_clear(meeting.value & ~blocked.value, turns.latest)
                crossed.value |= meeting.value
                testing.value &= ~blocked.value
            reading.value = longer.value & ~blocked.value
            skipped.value += CHUNK
            chunks.leave((reading.value == 0) | (skipped.value >= _MOST_ENTRIES))
        self.unsure.value |= reading.value
        self.progress.crossed.value |= Bool.from_bits(crossed.value, WIDTH)
        self.progress.live.value &= ~Bool.from_bits(blocked.value, WIDTH)


def _is_aimed_at_light(buffer: LightBuffer, rays: Rays) -> Bool:
    """A shader may have turned a ray, or changed its length."""
    offset, is_aimed = rays.origin - buffer.center, Variable(Bool(False), WIDTH)
    with when(buffer.is_distant):
        is_aimed.value = (largest(rays.direction - buffer.to_light) == 0) & (largest(offset) < buffer.reach)
    with when(~buffer.is_distant):
        miss = largest(offset + rays.direction * (rays.distance * (1 / SHORT_OF_LIGHT)))
        is_aimed.value = (miss < buffer.tolerance) & (rays.distance < buffer.reach)
    return is_aimed.value


def _place(buffer: LightBuffer, face: Face, rays: Rays, places: _Places) -> Bool:
    """Gives the lanes that are within the grid."""
    offset = rays.origin - buffer.center
    places.depth = depth = dot(offset, face.forward)
    spot = Variable(Vec(dot(offset, face.across), dot(offset, face.up)))
    with when(buffer.is_distant):
        spot.value += face.shift
    with when(~buffer.is_distant):
        spot.value *= 1 / maximum(depth, 0.0)
    places.spot = x, y = spot.value
    return (minimum(x, y) >= 0) & (x < face.size.x) & (y < face.size.y)


@routine
def occluded_by_buffer(
    bvh: Bvh, rays: Rays, mask: VaryingBool, pointer: Pointer, *, features: Features
) -> tuple[VaryingBool, VaryingBool, VaryingBool]:
    """Gives the lanes that are still live, those that crossed anything, and those left to the BVH."""
    buffer, search = LightBuffer(pointer), Search(bvh, rays, QueryKind.ANY_HIT, features)
    query, keys = _Query(search, buffer, mask), Array.on_stack(Int, MOST_UNLISTED + WIDTH + 1)
    is_aimed = _is_aimed_at_light(buffer, rays)
    left = Variable(mask & is_aimed)
    with region(1) as faces:
        for number in count(0, buffer.face_count):
            faces.leave(~left.value.any())
            face = buffer.faces[number]
            inside = left.value & _place(buffer, face, rays, query.places)
            left.value &= ~(inside | face.is_complete)
            with when(inside.any() | face.is_complete):
                for index in count(0, face.unlisted_count):
                    keys[index] = face.unlisted[index]
                total = Variable(face.unlisted_count)
                with when(inside.any()), when(~query.list_shared(face, inside, keys, total)):
                    query.test_singly(face, inside)
                query.test_together(keys, total.value)
    live = query.progress.live.value
    unsure = left.value | ~is_aimed | Bool.from_bits(query.unsure.value, WIDTH)
    return live, query.progress.crossed.value, live & unsure
