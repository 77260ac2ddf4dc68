"""Conservative rasterisation of primitives into a light buffer's cells.

An outline is the convex hull of three discs. Slabs along its edges bound it, and so give the span that it
covers in each row of subcells. Any slab holds the whole outline, so rounding in an edge's slope does no harm.
"""

from pipeline.geometry.light_buffer import ACROSS_BITS, UP_BITS, Face
from vsl.lanes import (
    Array,
    Float,
    Int,
    Pair,
    Record,
    Variable,
    Vec,
    ceil,
    clamp,
    count,
    highest,
    lane_numbers,
    lowest,
    maximum,
    minimum,
    region,
    routine,
    select,
    sqrt,
    total,
    when,
)

# In subcells: this covers the rounding in where a ray or a span falls.
_MARGIN = 1 / 32
_FLATTEST = 256.0
_ROWS, _COLUMNS = 1 << UP_BITS, 1 << ACROSS_BITS


class Outlines(Record):
    """For each of the three discs a row of `stride` numbers, before the scale and the face's shift."""

    x: Array[Float]
    y: Array[Float]
    radius: Array[Float]
    stride: Int
    scale: Float
    # Those to be drawn, from the farthest to the nearest.
    keys: Array[Int]
    key_count: Int
    number_mask: Int
    # The number of the primitive that has the first outline.
    first: Int


def _discs(outlines: Outlines, face: Face, index: Int) -> list[tuple[Pair, Float]]:
    places = [index + outlines.stride * disc for disc in range(3)]
    return [
        (
            Vec(outlines.x[at], outlines.y[at]) * outlines.scale + face.shift,
            outlines.radius[at] * outlines.scale,
        )
        for at in places
    ]


@routine
def rasterize(outlines: Outlines, face: Face, most: Int) -> Int:
    """Counts each cell's entries in `starts`, or gives 0 if they are more than `most`.

    Once those hold where the lists end, a `most` of 0 fills the lists.
    """
    size, starts, rows = face.size.map(ceil), face.starts, lane_numbers(_ROWS)
    fills, entries = most == 0, Variable(Int(0))
    with region(1) as drawing:
        for place in count(0, outlines.key_count):
            drawing.leave(~fills & (entries.value > most))
            key = outlines.keys[place]
            discs = _discs(outlines, face, (key & outlines.number_mask) - outlines.first)
            x, y = (Float.from_lanes([center[axis] for center, _ in (*discs, discs[0])]) for axis in range(2))
            run, rise = (each.shuffle([1, 2, 0, 3]) - each for each in (x, y))
            # A lane for each edge, and one for the upright slab. Edges of no length give way to diagonals.
            slope = select(
                (run == 0) & (rise == 0),
                Float.from_lanes([-1, 1, 1, 0]),
                clamp(run / rise, -_FLATTEST, _FLATTEST),
            )
            stretch, margin = sqrt(1 + slope * slope), abs(slope) * (0.5 + _MARGIN) + _MARGIN
            low = (
                minimum(*(center.x - slope * center.y - radius * stretch for center, radius in discs))
                - margin
            )
            high = (
                maximum(*(center.x - slope * center.y + radius * stretch for center, radius in discs))
                + margin
            )
            bottom = clamp(minimum(*(center.y - radius for center, radius in discs)) - _MARGIN, 0.0, size.y)
            top = clamp(maximum(*(center.y + radius for center, radius in discs)) + 1 + _MARGIN, 0.0, size.y)
            first_row, end_row = bottom.to_int(), top.to_int()
            for band in count(first_row >> UP_BITS, end_row + _ROWS - 1 >> UP_BITS):
                row = (band << UP_BITS) + rows
                middle = row.to_float() + 0.5
                left, right = (
                    extreme(*(side.lane(slab) + slope.lane(slab) * middle for slab in range(4)))
                    for extreme, side in ((maximum, low), (minimum, high))
                )
                is_used = (row >= first_row) & (row < end_row) & (left <= right)
                first = select(is_used, clamp(left, 0.0, size.x), size.x).to_int()
                end = select(is_used, clamp(right + 1, 0.0, size.x), 0.0).to_int()
                for column in count(lowest(first) >> ACROSS_BITS, highest(end) + _COLUMNS - 1 >> ACROSS_BITS):
                    entries.value += 1
                    cell = band * face.columns + column
                    starts[cell] = entry = starts[cell] + select(fills, -1, 1)
                    with when(fills):
                        before, through = (
                            (1 << clamp(each - (column << ACROSS_BITS), 0, _COLUMNS)) - 1
                            for each in (first, end)
                        )
                        face.keys[entry], face.masks[entry] = (
                            key,
                            total((through & ~before) << (rows << ACROSS_BITS)),
                        )
    return (entries.value <= most).as_int()
