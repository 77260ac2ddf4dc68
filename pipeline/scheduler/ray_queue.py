"""Stream compaction: the secondary rays of thin packets wait in a queue, and are traced as full packets.

A ray may wait if every hit on its path only adds its light: see `deferred_light`. The queue is emptied in
waves, a depth at a time, as in a wavefront path tracer. A pixel is the same whether its rays waited or not.
"""

from collections.abc import Iterator
from typing import Annotated

from pipeline.geometry.traversal import coherent_subset, coherent_with_first
from pipeline.scheduler.deferred_light import Sum, Tape, defer_media, defer_ray, play, take_light
from pipeline.scheduler.geometry_calls import closest
from pipeline.scheduler.kernel_dispatch import any_surface_has, traits_of
from pipeline.scheduler.runaway import MOST_MEDIA, MOST_RAYS_PER_SAMPLE, is_running
from pipeline.scheduler.spawning import TRACE
from pipeline.scheduler.thread_state import BUILT_IN_ROWS, Frame, Thread
from pipeline.scheduler.world import Job, Mode, Need, Trait, World
from vsl.lanes import (
    ROW,
    WIDTH,
    Array,
    Bool,
    BoolLike,
    Float,
    Inline,
    Int,
    IntLike,
    Pointer,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    active,
    clamp,
    count,
    each_lane,
    is_nonzero,
    loop,
    masked,
    maximum,
    routine,
    select,
    unmasked,
    when,
)
from vsl.types import Stage

# So many sharp rays from one packet are traced at once; and so are fewer, if they are coherent.
_WHOLE, _FEWEST_COHERENT = 13, 5
# Where strays wait, a packet goes on only with so many rays, within 14 degrees of one of them.
_STRAY_COSINE, _FEWEST_LEADING = 0.97, 8
# The queue is emptied when it holds so many packets. More leave fewer lanes idle, but fall out of the cache.
_ENOUGH_PACKETS = 32
# If more than one ray in so many misses, the hits are compacted too before they are shaded.
_RAYS_PER_MISS = 3
# Past these limits, rays go on by recursion.
_MOST_PACKETS, _MOST_SUMS, _MOST_DEPTH = 128, 1 << 14, 64
# Each hit above a waiting ray may need a sum for each of its three rays, and one for its media.
_SPARE_SUMS = 4 * WIDTH * _MOST_DEPTH
_OWN_ROWS, _MOST_USER_ROWS = 40, 27


class _Packet(Record):
    lanes: Int
    # In its wave, or among the free packets. 0 ends the list.
    next: Int
    rows: Annotated[Array[VaryingInt], Inline(_OWN_ROWS + _MOST_USER_ROWS)]


class _Wave(Record):
    """Each depth has two: one of rays, then one of those that are known to hit."""

    first: Int
    # The packet that is being filled up, and its next free lane; 0 if there is none.
    open: Int
    free_lane: Int
    # Where the sums of its hits begin on the tape.
    first_sum: Int


class RayQueue(Record):
    tape: Annotated[Tape, Inline()]
    # The lanes of camera rays whose light may be deferred: all or none.
    allowed: Int
    last_wave: Int
    waiting_packets: Int
    first_free: Int
    camera_media: Int
    # Above 0 if misses have been common enough of late.
    surplus_misses: Int
    waves: Annotated[Array[_Wave], Inline(2 * _MOST_DEPTH)]
    packets: Annotated[Array[_Packet], Inline(_MOST_PACKETS + 1)]
    sums: Annotated[Array[Sum], Inline(_MOST_SUMS)]


def has_queue(mode: Mode) -> bool:
    """Rough bounces, glass and small mirrors leave packets thin. The debugger follows the recursion."""
    return WIDTH > 1 and (mode.sampling or mode.media or mode.mirrors) and not (mode.capture or mode.events)


def _each_row(
    thread: Thread, ray: Frame, mode: Mode, with_hit: BoolLike
) -> Iterator[tuple[IntLike, Pointer]]:
    """All that a hit hands to its ray, with each row's number in the queue."""
    world, numbers = thread.world, iter(range(_OWN_ROWS))

    def rows(start: Pointer, size: int = 1) -> list[tuple[IntLike, Pointer]]:
        return [(next(numbers), start.offset(part * ROW)) for part in range(size)]

    def channel(name: str) -> Pointer:
        return ray.pointer.offset(BUILT_IN_ROWS[name])

    yield from rows(channel("Ray:Origin"), 3) + rows(channel("Ray:Direction"), 3)
    yield from (
        rows(ray.rays.address_of("distance")) + rows(channel("Ray:Weight"), 3) + rows(channel("Ray:Kind"))
    )
    with when(world.wants(Need.CLEARANCE) & ~Bool.of(with_hit)):
        yield from rows(ray.rays.address_of("near"))
    yield from rows(ray.address_of("seed")) + rows(ray.deferred.address_of("sum"))
    yield from rows(thread.address_of("sample")) + rows(thread.address_of("pixel"), 2)
    if mode.media:
        yield from rows(ray.address_of("medium")) + rows(channel("Ray:Medium"))
    if mode.scattering_media:
        yield from rows(thread.root.address_of("seed"))
    if mode.sampling or mode.opacity:
        yield from rows(ray.address_of("is_random")) + rows(ray.address_of("skips_area_lights"))
        yield from rows(ray.bounce.address_of("density"))
        with when(~world.emitters.is_null()):
            yield from rows(ray.bounce.address_of("light_samples"))
            yield from rows(ray.bounce.address_of("origin"), 3) + rows(ray.bounce.address_of("normal"), 3)
        with when(with_hit):
            yield from rows(ray.address_of("known_distance"))
            yield from rows(ray.rays.address_of("primitive")) + rows(ray.rays.address_of("part"))
    for need, start, size in (
        (Need.FOOTPRINT, ray.address_of("path_length"), 1),
        (Need.CAMERA_CONE, thread.address_of("cone_width"), 1),
        (Need.CAMERA_CONE, thread.address_of("cone_spread"), 1),
        (Need.LENS, thread.address_of("lens"), 2),
        (Need.KIND_LIMITS, ray.address_of("reflections"), 1),
        (Need.KIND_LIMITS, ray.address_of("refractions"), 1),
    ):
        with when(world.wants(need)):
            yield from rows(start, size)
    for index in count(0, world.inheritance.length):
        yield index + _OWN_ROWS, ray.pointer.offset(world.inheritance.items[index].target)


def _may_stop_next(world: World, frame: Frame, mode: Mode) -> Bool:
    """Whether a limit may stop a later ray of this hit. With no BSDF, that is the refraction."""
    is_faint = maximum(*abs(frame["Ray:Weight"] * frame["Surface:Transparency"])) < world.threshold
    return is_faint | world.wants(Need.KIND_LIMITS) | (frame.scatters if mode.sampling else False)


def _only_adds(thread: Thread, frame: Frame, mode: Mode, is_last: Bool) -> Bool:
    """Whether all that is left of the hit is to add the light of this ray and of any others."""
    world = thread.world
    traits = traits_of(world, frame.binding)
    # These shaders would see the light so far.
    is_watched = Variable(any_surface_has(world, Stage.RAY_SETUP) | world.wants(Need.SUPPLIED_LIGHT), WIDTH)
    with when(any_surface_has(world, Stage.RAY_TERMINATION)), when(traits & Trait.TERMINATES != 0):
        is_watched.value |= _may_stop_next(world, frame, mode)
    only_adds = (traits & Trait.ONLY_ADDS_RAYS != 0) & (is_last | ~is_watched.value)
    # A hit that may be left unlit must ask the frame that cast its ray.
    only_adds &= frame["Traced Ray:HitLighting"] == 0
    if mode.opacity:
        only_adds &= frame["Surface:Opacity"] >= 1
    if mode.compositing:
        # What a sharp ray shows is part of the hit's albedo.
        only_adds &= (frame.is_casting_rough | ~world.does(Job.ALBEDO)) & ~frame.has_met_hidden
    return only_adds


def _has_room(thread: Thread, depth: Int) -> Bool:
    queue = RayQueue(thread.queue)
    has_room = (queue.waiting_packets + 2 <= _MOST_PACKETS) & (queue.tape.length < _MOST_SUMS - _SPARE_SUMS)
    return has_room & (depth < _MOST_DEPTH) & (thread.media_used < MOST_MEDIA // 2)


def _new_packet(queue: RayQueue, wave: _Wave) -> Int:
    number = queue.first_free
    packet = queue.packets[number]
    queue.first_free, queue.waiting_packets = packet.next, queue.waiting_packets + 1
    packet.lanes, packet.next, wave.first = Int(0), wave.first, number
    return number


def _is_whole(ray: Frame, mask: Bool, mode: Mode) -> Bool:
    is_whole = Variable(mask.count() >= _WHOLE)
    with when(~is_whole.value & (mask.count() >= _FEWEST_COHERENT)):
        is_whole.value = coherent_with_first(ray.rays, mask).count() >= _FEWEST_COHERENT
    is_sharp = ~(mask & (ray.bounce.density != 0)).any() if mode.sampling else True
    return is_whole.value & is_sharp


def _going_on(thread: Thread, ray: Frame, mode: Mode) -> Int:
    """The lanes that are better traced at once."""
    lanes = Variable(_is_whole(ray, active(), mode).as_int())
    with when((lanes.value != 0) & thread.world.wants(Need.STRAYS_WAIT)):
        most = coherent_subset(ray.rays, active(), _STRAY_COSINE)
        lanes.value = select(most.count() >= _FEWEST_LEADING, most.bits(), 0)
    return lanes.value


@routine
def _put(thread: Thread, ray: Frame, mask: VaryingBool, with_hit: Bool, *, mode: Mode) -> None:
    """`ray.deferred.sum` is the one that waits for each ray's light."""
    queue, number = RayQueue(thread.queue), 2 * ray.depth - with_hit.as_int()
    wave, stays_together = queue.waves[number], Bool(False)
    queue.last_wave, thread.media_kept = maximum(queue.last_wave, number), thread.media_used
    if mode.sampling:
        with when(stays_together := mask.all() | _is_whole(ray, mask, mode)):
            packet = queue.packets[_new_packet(queue, wave)]
            packet.lanes = mask.bits()
            for row, source in _each_row(thread, ray, mode, with_hit):
                packet.rows[row] = source.load(VaryingInt)
    with when(~stays_together):
        for lane in each_lane(mask):
            with when(wave.free_lane == 0):
                wave.open = _new_packet(queue, wave)
            packet, new_lane = queue.packets[wave.open], wave.free_lane
            packet.lanes, wave.free_lane = packet.lanes | 1 << new_lane, (new_lane + 1) & (WIDTH - 1)
            rows = packet.rows.lane(new_lane)
            for row, source in _each_row(thread, ray, mode, with_hit):
                rows[row] = source.offset(lane, 4).load(Int)


def trace_or_put_off(thread: Thread, frame: Frame, mode: Mode, boost: Float, is_last: Bool) -> None:
    """For the rays that are set up in the child frame. If a light is deferred, its channel means nothing."""
    child, waits = thread.child_of(frame), Variable(Int(0))
    if not has_queue(mode):
        return TRACE.call(thread.world.trace, thread, child, active())
    with when(frame.deferred.allowed != 0):
        child.deferred.allowed = (
            frame.deferred.allowed & (active() & _only_adds(thread, frame, mode, is_last)).bits()
        )
        waiting = ~_going_on(thread, child, mode) & child.deferred.allowed
        with when(waiting != 0), when(_has_room(thread, child.depth)):
            waits.value = waiting
    near = child.rays.near
    with when(waits.value != active().bits()):
        TRACE.call(thread.world.trace, thread, child, active() & ~Bool.from_bits(waits.value, WIDTH))
    deferred = (frame.deferred.lanes | child.deferred.lanes | waits.value) & active().bits()
    with when(deferred != 0):
        tape, boosts = RayQueue(thread.queue).tape, Array.on_stack(VaryingFloat, 1)
        with unmasked():
            boosts[0] = boost
        defer_ray(tape, frame, child, deferred, boosts)
        with when(waits.value != 0), unmasked():
            child.deferred.sum, child.rays.near = frame.deferred.sum, near
            _put(thread, child, Bool.from_bits(waits.value, WIDTH), Bool(False), mode=mode)
            child.rays.near = Float(0)
    child.deferred.lanes = child.deferred.allowed = Int(0)


def put_off_media(thread: Thread, frame: Frame, mode: Mode) -> None:
    if has_queue(mode):
        with when(frame.deferred.lanes != 0):
            is_changed = is_nonzero(frame.transmittance - 1) | is_nonzero(frame.medium_radiance)
            defer_media(RayQueue(thread.queue).tape, frame, frame.deferred.lanes & is_changed.bits())


def open_queue(thread: Thread, queue: RayQueue, is_allowed: Bool) -> None:
    """Light paths and the clamp look at each ray's light as it comes back."""
    world = thread.world
    is_allowed &= ~world.does(Job.LIGHT_PATHS) & (world.inheritance.length <= _MOST_USER_ROWS)
    thread.queue, queue.camera_media, queue.allowed = queue.pointer, thread.media_kept, is_allowed.as_int()
    queue.tape.sums, queue.tape.length, queue.first_free = queue.sums, Int(1), Int(1)
    queue.surplus_misses = queue.last_wave = queue.waiting_packets = Int(0)
    for number in count(1, _MOST_PACKETS + 1):
        queue.packets[number].next = number + 1
    for wave in (queue.waves[number] for number in count(0, 2 * _MOST_DEPTH)):
        wave.first = wave.free_lane = Int(0)


def is_due(thread: Thread, queue: RayQueue) -> Bool:
    """Whether to empty the queue before the next camera rays, which leaves room for the waiting rays' own."""
    is_long = (queue.tape.length > _MOST_SUMS // 8) | (thread.media_kept > MOST_MEDIA // 16)
    return is_long | (queue.waiting_packets >= _ENOUGH_PACKETS)


def _take(thread: Thread, packet: _Packet, ray: Frame, mode: Mode, depth: Int, with_hit: Bool) -> None:
    for number, row in _each_row(thread, ray, mode, with_hit):
        row.store(VaryingInt, packet.rows[number])
    ray.depth, ray["Ray:Depth"], ray.dimension = depth, depth, Int(0)


def _put_off_hits(thread: Thread, ray: Frame, mode: Mode) -> Bool:
    """Finds the nearest hits. Those rays wait once more."""
    farthest, hits = ray.rays.distance, closest(thread.world, ray.rays)
    ray.known_distance, ray.rays.distance = ray.rays.distance, farthest
    with when(hits):
        _put(thread, ray, active(), Bool(True), mode=mode)
    return hits


def _trace_packet(
    thread: Thread, queue: RayQueue, ray: Frame, mode: Mode, are_hits: Bool, gathers_hits: Bool
) -> None:
    waits, sums = Variable(Bool(False), WIDTH), Array.on_stack(VaryingInt, 1)
    sums[0], thread.rays_left = ray.deferred.sum, Int(MOST_RAYS_PER_SAMPLE)
    if mode.sampling:
        gathers_hits &= _has_room(thread, ray.depth)
        with when(gathers_hits):
            waits.value = _put_off_hits(thread, ray, mode)
    with when(~waits.value):
        ray.is_intersected, ray.deferred.allowed = (are_hits | gathers_hits) & mode.sampling, Int(-1)
        TRACE.call(thread.world.trace, thread, ray, active())
        for lane in each_lane(active()):
            take_light(queue.sums[sums.lane(lane)[0]], ray, lane)
        ray.deferred.lanes = ray.deferred.allowed = Int(0)
    if mode.sampling:
        with when(~are_hits):
            misses = active() & ~waits.value & ~ray["Surface:Hit"]
            surplus = queue.surplus_misses + _RAYS_PER_MISS * misses.count() - active().count()
            queue.surplus_misses = clamp(surplus, -_ENOUGH_PACKETS * WIDTH, _ENOUGH_PACKETS * WIDTH)


def _trace_wave(thread: Thread, queue: RayQueue, number: Int, mode: Mode) -> None:
    wave, ray, are_hits = queue.waves[number], thread.child_of(thread.root), number & 1 != 0
    gathers_hits = ~are_hits & (queue.waiting_packets > 1) & (queue.surplus_misses > 0)
    wave.first_sum, wave.free_lane = queue.tape.length, Int(0)
    with loop() as packets:
        taken = wave.first
        packets.leave(taken == 0)
        packet = queue.packets[taken]
        _take(thread, packet, ray, mode, number >> 1, are_hits)
        wave.first, packet.next, queue.first_free = packet.next, queue.first_free, taken
        queue.waiting_packets -= 1
        with when(is_running(thread)), masked(Bool.from_bits(packet.lanes, WIDTH)):
            _trace_packet(thread, queue, ray, mode, are_hits, gathers_hits)


def trace_waiting(thread: Thread, queue: RayQueue, mode: Mode) -> None:
    """Afterwards each sum holds its light, until the next camera rays are traced."""
    number, end = Variable(Int(0)), Variable(Int(0))
    queue.waves[0].first_sum = Int(1)
    with loop() as waves:
        waves.leave(number.value == queue.last_wave)
        number.value += 1
        _trace_wave(thread, queue, number.value, mode)
    # A sum needs those before it in its own wave, and those of later waves.
    end.value = queue.tape.length
    for step in count(0, number.value + 1):
        start = queue.waves[number.value - step].first_sum
        play(queue.tape, start, end.value)
        end.value = start
    queue.tape.length, queue.last_wave = Int(1), Int(0)
    thread.media_used = thread.media_kept = queue.camera_media
