"""The tile loop: from pixels to packets of camera samples, and back.

A packet covers a block of pixels, with several samples of each where the sample count allows, since those
rays are the most alike. Blocks lie on one grid whatever the window, and threads take tiles of them.
"""

from collections.abc import Iterator
from typing import Annotated

from pipeline.scheduler.accumulation import STORE_BLOCK, Pixels, add_round
from pipeline.scheduler.camera import aim_camera_ray, begin_path, prepare_root
from pipeline.scheduler.debug_events import capturing_sample, count_rays
from pipeline.scheduler.ray_queue import RayQueue, has_queue, is_due, open_queue, trace_waiting
from pipeline.scheduler.runaway import MOST_RAYS_PER_SAMPLE, is_running
from pipeline.scheduler.spawning import TRACE
from pipeline.scheduler.thread_state import Counter, Thread
from pipeline.scheduler.world import Mode
from vsl.lanes import (
    WIDTH,
    Array,
    Bool,
    Float,
    Inline,
    Int,
    Pointer,
    Record,
    Variable,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingPair,
    VaryingVec,
    Vec,
    count,
    each_lane,
    is_finite,
    lane_numbers,
    masked,
    minimum,
    region,
    routine,
    select,
    when,
)

# The side of a tile. A GPU's thread takes one pixel at a time, so that neighbouring threads trace like rays.
TILE_BLOCKS = 8 if WIDTH > 1 else 1
# Tiles go column by column through bands this high, so the last few have met the same geometry.
BAND = 8
# The most camera packets that share the ray queue.
_BATCH = 256


class Film(Record):
    """The window runs from (left, top) up to (right, bottom)."""

    lane_x: VaryingInt
    lane_y: VaryingInt
    lanes_per_pixel: Int
    block_width: Int
    block_height: Int
    left: Int
    top: Int
    right: Int
    bottom: Int
    first_tile_x: Int
    first_tile_y: Int
    tiles_across: Int
    tile_count: Int
    next_tile: Int
    first_sample: Int
    end_sample: Int
    # Where in its pixel each lane's sample lies, for each round of samples.
    places: Array[VaryingPair]
    pixels: Pixels
    store_block: Pointer
    # The same for the picture alone.
    store_picture: Pointer
    # False if an output is made of the camera ray's light, which must then be known at once.
    rays_may_wait: Bool
    # Null, or for each pixel whether it needs more samples. The pixels of a block agree.
    wanted: Pointer
    # The top left corner of the first block, where the arrays begin.
    origin_x: Int
    origin_y: Int


class TileState(Record):
    """One thread's working state. A bad sample is one whose light, or an averaged channel, is not finite."""

    totals: Array[VaryingInt]
    bad_samples: Int
    bad_x: Int
    bad_y: Int
    bad_sample: Int


class _Round(Record):
    """A packet of camera samples. `is_bad` marks the lanes in which an averaged channel is not finite."""

    left: Int
    top: Int
    first: Int
    # With a queue: the light, except in the lanes where it is deferred to a sum.
    deferred: Int
    is_bad: VaryingBool
    light: VaryingVec
    sum: VaryingInt


class _Sums(Record):
    """Of a block's rounds so far."""

    light: VaryingVec
    good_samples: VaryingFloat


class _Batch(Record):
    """The rounds whose light is not known until the ray queue has been emptied."""

    sums: Annotated[_Sums, Inline()]
    length: Int
    rounds: Annotated[Array[_Round], Inline(_BATCH)]
    queue: Annotated[RayQueue, Inline()]


def _lanes_of(film: Film, left: Int, top: Int) -> tuple[Int, Int, Bool]:
    """Each lane's column and row, and whether those are in the window."""
    x, y = left + film.lane_x, top + film.lane_y
    return x, y, (x >= film.left) & (x < film.right) & (y >= film.top) & (y < film.bottom)


def _corner(film: Film, left: Int, top: Int) -> Int:
    return (top - film.origin_y) * film.pixels.width + left - film.origin_x


def _note_bad_samples(film: Film, state: TileState, round: _Round, is_bad: Bool) -> None:
    """Keeps the first in reading order, whichever thread meets it."""
    x, y, inside = _lanes_of(film, round.left, round.top)
    for lane in each_lane(inside & is_bad):
        column, row = x.lane(lane), y.lane(lane)
        is_earlier = (row < state.bad_y) | ((row == state.bad_y) & (column < state.bad_x))
        with when((state.bad_samples == 0) | is_earlier):
            state.bad_x, state.bad_y = column, row
            state.bad_sample = round.first + (lane & (film.lanes_per_pixel - 1))
        state.bad_samples = minimum(state.bad_samples + 1, 1 << 30)


def _is_last(film: Film, round: _Round) -> Bool:
    return round.first + film.lanes_per_pixel >= film.end_sample


def _store(
    thread: Thread,
    film: Film,
    state: TileState,
    round: _Round,
    store: Pointer,
    light: Vec,
    good_samples: Float,
) -> None:
    corner = _corner(film, round.left, round.top)
    STORE_BLOCK.call(store, thread, film.pixels, state.totals, light, good_samples, corner)


def _add_light(
    thread: Thread, film: Film, state: TileState, round: _Round, sums: _Sums, store: Pointer, light: Vec
) -> None:
    """After a block's last round, `store` gets the sums."""
    finite = is_finite(light)
    total, good_samples = Variable(select(finite, light, 0.0)), Variable(select(finite, 1.0, 0.0))
    with when((~finite | round.is_bad).any()):
        _note_bad_samples(film, state, round, ~finite | round.is_bad)
    with when(round.first != film.first_sample):
        total.value += sums.light
        good_samples.value += sums.good_samples
    with when(is_last := _is_last(film, round)):
        _store(thread, film, state, round, store, total.value, good_samples.value)
    with when(~is_last):
        sums.light, sums.good_samples = total.value, good_samples.value


@routine
def _finish_batch(thread: Thread, film: Film, state: TileState, batch: _Batch, *, mode: Mode) -> None:
    trace_waiting(thread, batch.queue, mode)
    for index in count(0, batch.length):
        round = batch.rounds[index]
        for lane in each_lane(round.deferred):
            round.lane(lane).light = batch.queue.sums[round.lane(lane).sum].light
        _add_light(thread, film, state, round, batch.sums, film.store_picture, round.light)
    batch.length = Int(0)


def _trace_round(thread: Thread, film: Film, state: TileState, mode: Mode, round: _Round) -> None:
    root, group, first = thread.root, film.lanes_per_pixel, round.first
    x, y, inside = _lanes_of(film, round.left, round.top)
    thread.sample, thread.rays_left = first + (lane_numbers(WIDTH) & (group - 1)), Int(MOST_RAYS_PER_SAMPLE)
    number = (first - film.first_sample) >> group.trailing_zeros()
    thread.pixel = Vec(x.to_float(), y.to_float()) + film.places[number]
    begin_path(thread, root, x + (y << 16))
    with when(is_running(thread)), capturing_sample(thread, mode), masked(inside):
        count_rays(thread, Counter.CAMERA)
        aim_camera_ray(thread, mode)
        TRACE.call(thread.world.trace, thread, root, inside)
    with masked(inside & root["Surface:Hit"]):
        count_rays(thread, Counter.CAMERA_HITS)
    round.is_bad = add_round(thread, film.pixels, state.totals, first == film.first_sample)


def _place_of(film: Film, tile: Int) -> tuple[Int, Int]:
    """A tile's column and row."""
    top = tile // (film.tiles_across * BAND) * BAND
    within, height = (
        tile - top * film.tiles_across,
        minimum(film.tile_count // film.tiles_across - top, BAND),
    )
    return film.first_tile_x + within // height, film.first_tile_y + top + within % height


def _each_round(thread: Thread, film: Film, most: Int) -> Iterator[tuple[Int, Int, Int]]:
    """A loop over the blocks and their samples, in up to `most` tiles that no other thread has taken."""
    with region(1) as work:
        for _ in count(0, most):
            tile = film.address_of("next_tile").fetch_add(1)
            work.leave((tile >= film.tile_count) | ~is_running(thread))
            tile_x, tile_y = _place_of(film, tile)
            for block in count(0, TILE_BLOCKS**2):
                left = (tile_x * TILE_BLOCKS + block % TILE_BLOCKS) * film.block_width
                top = (tile_y * TILE_BLOCKS + block // TILE_BLOCKS) * film.block_height
                is_across = (left + film.block_width > film.left) & (left < film.right)
                is_wanted = Variable(is_across & (top + film.block_height > film.top) & (top < film.bottom))
                with when(is_wanted.value & ~film.wanted.is_null()):
                    is_wanted.value = film.wanted.offset(_corner(film, left, top), 4).load(Int) != 0
                with when(is_wanted.value):
                    for first in count(film.first_sample, film.end_sample, film.lanes_per_pixel):
                        yield left, top, first


@routine
def render_tiles(thread: Thread, film: Film, state: TileState, most: Int, *, mode: Mode) -> None:
    thread.rays_left = Int(MOST_RAYS_PER_SAMPLE)
    prepare_root(thread, mode)
    if not has_queue(mode):
        round, sums = _Round.on_stack(), _Sums.on_stack()
        for round.left, round.top, round.first in _each_round(thread, film, most):
            _trace_round(thread, film, state, mode, round)
            _add_light(
                thread, film, state, round, sums, film.store_block, thread.root["Surface:Illumination"]
            )
        return
    batch, root = _Batch.on_stack(), thread.root
    open_queue(thread, batch.queue, film.rays_may_wait)
    batch.length, root.deferred.allowed = Int(0), batch.queue.allowed
    for place in _each_round(thread, film, most):
        round = batch.rounds[batch.length]
        round.left, round.top, round.first = place
        _trace_round(thread, film, state, mode, round)
        round.light, round.sum = root["Surface:Illumination"], root.deferred.sum
        round.deferred, root.deferred.lanes, batch.length = root.deferred.lanes, Int(0), batch.length + 1
        with when((film.pixels.output_count > 0) & _is_last(film, round)):
            # The picture is stored again when its light is known.
            _store(thread, film, state, round, film.store_block, Vec.filled(0), Float(0))
        with when((batch.length == _BATCH) | is_due(thread, batch.queue)):
            _finish_batch(thread, film, state, batch, mode=mode)
    _finish_batch(thread, film, state, batch, mode=mode)
    thread.queue, root.deferred.allowed = Pointer(0), Int(0)
