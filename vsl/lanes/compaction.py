"""Compaction: the last few running lanes of a packet move into one register, for a long stretch of work.

A packet takes several registers for each value however few of its lanes run. Lanes do not affect each
other, so the results are the same to the bit.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from vsl.lanes.flow import Variable, active, narrowed, unmasked, when
from vsl.lanes.functions import select
from vsl.lanes.memory import Array, Record, Slice, VaryingFloat
from vsl.lanes.target import WIDTH
from vsl.lanes.values import Bool, Float, FloatLike, Int
from vsl.lanes.vec import Vec

FEW_LANES = min(4, WIDTH)


def _joined(lanes: Sequence[Any]) -> Float | Vec:
    if isinstance(lanes[0], Vec):
        return Vec(*map(Float.from_lanes, zip(*lanes, strict=True)))
    return Float.from_lanes(lanes)


class Compaction:
    """Of one to FEW_LANES lanes. `lanes` says where each came from. Those to spare repeat the first."""

    def __init__(self, mask: Bool) -> None:
        bits = mask.bits()
        self._sources = [bits.trailing_zeros()]
        for _ in range(1, FEW_LANES):
            bits &= bits - 1
            self._sources.append(select(bits != 0, bits.trailing_zeros(), self._sources[0]))
        self.lanes = Int.from_lanes(self._sources)

    def gathered(self, value: Any) -> Any:
        if isinstance(value, Vec):
            return value.map(self.gathered)
        if value.is_uniform:
            return value
        row: Array[Float] = Array.on_stack(VaryingFloat, 1)
        row[0] = value
        return Float.from_lanes([row.lane(lane)[0] for lane in self._sources])

    def copy(self, source: Record, target: Record, fields: Iterable[str]) -> None:
        """Into the target's first lanes. The fields hold floats or vectors."""
        for field in fields:
            values = [getattr(source.lane(lane), field) for lane in self._sources]
            setattr(target.slice(Slice(Int(0), FEW_LANES)), field, _joined(values))

    def scattered(self, value: Float, others: FloatLike = 0.0) -> Float:
        row: Array[Float] = Array.on_stack(VaryingFloat, 1)
        with unmasked():
            row[0] = others
        for place, lane in enumerate(self._sources):
            row.lane(lane)[0] = value.lane(place)
        return row[0]


def compacted_if_few(body: Callable[..., Vec], size: int, *values: Any) -> Vec:
    """The body is written for both widths, and its result has `size` parts. Its `lanes` may be None."""
    if WIDTH == FEW_LANES:
        return body(None, *values)
    result = Variable(Vec.filled(0, size), WIDTH)
    running = active().count()
    with when(few := (running > 0) & (running <= FEW_LANES)):
        compaction = Compaction(active())
        with narrowed(FEW_LANES):
            parts = body(compaction.lanes, *map(compaction.gathered, values))
        result.value = parts.map(compaction.scattered)
    with when(~few):
        result.value = body(None, *values)
    return result.value
