"""Typed SIMD values whose operators emit LLVM IR, so that each formula is written once, for any width.

@routine
def halve_large(numbers: Array[VaryingFloat], rows: Int) -> None:
    for row in count(0, rows):
        with when(numbers[row] > 10):
            numbers[row] *= 0.5

halve_large.native()(array, len(array))
"""

from vsl.lanes.codegen import compiling_on, share_terms, write_when_compiled
from vsl.lanes.compaction import FEW_LANES, Compaction, compacted_if_few
from vsl.lanes.flow import (
    Scope,
    Variable,
    active,
    count,
    each_distinct,
    each_lane,
    loop,
    masked,
    narrowed,
    region,
    unmasked,
    varying_width,
    when,
)
from vsl.lanes.functions import (
    INFINITY,
    NAN,
    ceil,
    clamp,
    copysign,
    extents,
    floor,
    highest,
    is_finite,
    is_nonzero,
    lane_numbers,
    length,
    length_squared,
    lift,
    lowest,
    maximum,
    minimum,
    normalize,
    round_even,
    select,
    shuffle_bytes,
    signed_fraction,
    sqrt,
    total,
    trunc,
)
from vsl.lanes.ir import Module
from vsl.lanes.jit import Code, compile_module, load, toolchain
from vsl.lanes.memory import (
    Array,
    Float4,
    Inline,
    Int4,
    Pair,
    Pointer,
    Record,
    Slice,
    VaryingBool,
    VaryingFloat,
    VaryingInt,
    VaryingPair,
    VaryingVec,
    Vec4,
    Wide,
    address,
    aligned_zeros,
)
from vsl.lanes.routines import Routine, Signature, routine
from vsl.lanes.slices import each_slice
from vsl.lanes.target import ROW, UNIFORM, WIDTH, Target, compiling_for, host_target
from vsl.lanes.values import Bool, BoolLike, Float, FloatLike, Int, IntLike
from vsl.lanes.vec import Vec, cross, dot
