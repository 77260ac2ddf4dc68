"""Deferred evaluation of a ray's light, while a ray below it waits in the queue.

From then on, what the recursion would add to that light is written on a tape, lane by lane. Once the rays
have been traced, the tape is played: the same sums in the same order, so the pixel is the same to the bit.
"""

from pipeline.scheduler.thread_state import Frame
from vsl.lanes import (
    Array,
    Float,
    Int,
    Record,
    Vec,
    count,
    each_lane,
    select,
)


class Sum(Record):
    """`light + incoming * boost * weight`. Unless they are 0, two earlier sums stand for the two lights."""

    light: Vec
    light_sum: Int
    incoming: Vec
    incoming_sum: Int
    weight: Vec
    boost: Float


class Tape(Record):
    """Sum 0 is never used."""

    sums: Array[Sum]
    length: Int


def sum_of(ray: Frame, lane: Int) -> Int:
    """The sum that will hold one lane's light, or 0 if Surface:Illumination does."""
    return ray.deferred.lane(lane).sum & -(ray.deferred.lanes >> lane & 1)


def take_light(total: Sum, ray: Frame, lane: Int) -> None:
    total.incoming, total.incoming_sum = ray.lane(lane)["Surface:Illumination"], sum_of(ray, lane)


def _append(tape: Tape, frame: Frame, lane: Int) -> None:
    """The next sum becomes the lane's light."""
    frame.deferred.lane(lane).sum, tape.length = tape.length, tape.length + 1


def defer_ray(tape: Tape, frame: Frame, child: Frame, lanes: Int, boost: Array[Float]) -> None:
    """In place of the default `secondary ray`."""
    for lane in each_lane(lanes):
        total, hit = tape.sums[tape.length], frame.lane(lane)
        total.light, total.light_sum = hit["Surface:Illumination"], sum_of(frame, lane)
        total.weight, total.boost = hit["Traced Ray:Weight"], boost.lane(lane)[0]
        take_light(total, child, lane)
        _append(tape, frame, lane)
    frame.deferred.lanes |= lanes


def defer_media(tape: Tape, frame: Frame, lanes: Int) -> None:
    """What the media along the ray do to its light."""
    for lane in each_lane(lanes):
        total, ray = tape.sums[tape.length], frame.lane(lane)
        total.light, total.light_sum = ray.medium_radiance, Int(0)
        total.weight, total.boost = ray.transmittance, Float(1)
        take_light(total, frame, lane)
        _append(tape, frame, lane)


def play(tape: Tape, start: Int, end: Int) -> None:
    for index in count(start, end):
        total = tape.sums[index]
        light = tape.sums[select(total.light_sum != 0, total.light_sum, index)].light
        incoming = select(total.incoming_sum != 0, tape.sums[total.incoming_sum].light, total.incoming)
        total.light = light + (incoming * total.boost).map(Float.rounded) * total.weight
