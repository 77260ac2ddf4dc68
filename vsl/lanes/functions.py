"""Selection, rounding, vector lengths and reductions across lanes: each is an instruction or a few."""

import operator
import struct
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from vsl.lanes import ir
from vsl.lanes.target import UNIFORM
from vsl.lanes.values import Bool, BoolLike, Float, FloatLike, Int, Scalar, align
from vsl.lanes.vec import Vec, dot

INFINITY = float("inf")
NAN = float("nan")
Number = TypeVar("Number", Float, Int)


def lift(value: Any) -> Any:
    """A Python number as a constant of the matching class."""
    for python, cls in ((bool, Bool), (int, Int), (float, Float)):
        if isinstance(value, python):
            return cls(value)
    return value


def _alike(a: Any, b: Any) -> tuple[Any, Any]:
    cls = type(next((value for value in (a, b) if isinstance(value, Scalar)), lift(a)))
    return cls.of(a), cls.of(b)


def _as_vec(a: Any, b: Any) -> Vec | None:
    if isinstance(a, Vec):
        return a
    return Vec.filled(a, len(b)) if isinstance(b, Vec) else None


def select(condition: BoolLike, yes: Any, no: Any) -> Any:
    condition = Bool.of(condition)
    if (vec := _as_vec(yes, no)) is not None:
        return vec.map(lambda a, b: select(condition, a, b), no)
    yes, no = _alike(yes, no)
    width = max(condition.width, yes.width, no.width)
    yes, no = yes.widen(width), no.widen(width)
    if condition.constant is not None or yes.ref == no.ref:
        return yes if condition.constant else no
    if condition.is_uniform or not ir.capabilities().selects_by_bits:
        return yes.emit(f"select {condition.flags()}, {yes.typed}, {no.typed}", width)
    # NEON selects by bits. LLVM's own select would narrow the mask and widen it again.
    mask = condition.as_int()
    bits = (yes.as_int() & mask) | (no.as_int() & ~mask)
    return bits.as_float() if isinstance(yes, Float) else yes.named(bits.ref, width)


def _extreme(a: Any, b: Any, name: str, flags: str) -> Any:
    if (vec := _as_vec(a, b)) is not None:
        return vec.map(lambda a, b: _extreme(a, b, name, flags), b)
    a, b = align(*_alike(a, b))
    fold = np.fmin if name == "min" else np.fmax
    if isinstance(a, Float):
        return a.intrinsic(f"{name}num", fold, b, flags=flags)
    if a.constant is not None and b.constant is not None:
        return Int(fold(a.constant, b.constant), a.width)
    return Int.named(ir.intrinsic(f"s{name}", a.type, [a.typed, b.typed]), a.width)


def minimum(*values: Any, no_nan: bool = False) -> Any:
    """NaNs are passed over. Promising that there are none saves two instructions on x86."""
    return reduce(lambda a, b: _extreme(a, b, "min", "nnan nsz" if no_nan else ""), values)


def maximum(*values: Any, no_nan: bool = False) -> Any:
    return reduce(lambda a, b: _extreme(a, b, "max", "nnan nsz" if no_nan else ""), values)


def clamp(value: Any, low: Any, high: Any) -> Any:
    return minimum(maximum(value, low), high)


def sqrt(x: Float) -> Float:
    return x.intrinsic("sqrt", np.sqrt)


def floor(x: Float) -> Float:
    return x.intrinsic("floor", np.floor)


def ceil(x: Float) -> Float:
    return x.intrinsic("ceil", np.ceil)


def trunc(x: Float) -> Float:
    return x.intrinsic("trunc", np.trunc)


def round_even(x: Float) -> Float:
    return x.intrinsic("roundeven", np.rint)


def copysign(magnitude: FloatLike, sign: Float) -> Float:
    return Float.of(magnitude).intrinsic("copysign", np.copysign, sign)


def signed_fraction(x: Float, numerator: int, bits: int) -> Float:
    """How far `x * numerator / 2**bits` is from the nearest whole number, however large x is."""
    double = ir.vector("double", x.width)

    def excess(ref: str) -> str:
        return ir.emit(f"fsub {double} {ref}, {ir.intrinsic('roundeven', double, [f'{double} {ref}'])}")

    precise, total = ir.emit(f"fpext {x.typed} to {double}"), "zeroinitializer"
    # A double holds the product of a float and 28 bits exactly.
    for shift in range(0, bits, 28):
        piece = "0x" + struct.pack(">d", (numerator >> shift) % 2**28 * 2.0 ** (shift - bits)).hex()
        product = ir.emit(f"fmul {double} {precise}, {piece if x.is_uniform else f'splat (double {piece})'}")
        total = ir.emit(f"fadd {double} {total}, {excess(product)}")
    return Float.emit(f"fptrunc {double} {excess(total)} to {x.type}", x.width)


def is_finite(value: Float | Vec) -> Bool:
    if isinstance(value, Vec):
        # Only a finite number times 0 is 0.
        return dot(value.map(Float.rounded), Vec.filled(0, len(value))) == 0
    return abs(value) < INFINITY


def is_nonzero(vec: Vec) -> Bool:
    """Whether any component is not 0. NaN is not 0."""
    return reduce(operator.or_, (part.as_int() for part in vec)).as_float() != 0


def length_squared(vec: Vec) -> Float:
    return dot(vec, vec)


def length(vec: Vec) -> Float:
    return sqrt(dot(vec, vec))


def normalize(vec: Vec) -> Vec:
    return vec * (1 / length(vec))


def _across(value: Number, name: str) -> Number:
    if value.is_uniform or value.constant is not None:
        return value.widen(UNIFORM)
    prefix, flags = "f" if isinstance(value, Float) else "s", ""
    if isinstance(value, Float) and not ir.capabilities().reduces_past_nan:
        # x86 would pass over NaNs one lane at a time. Replacing them first takes one instruction.
        value, flags = _extreme(value, INFINITY if name == "min" else -INFINITY, name, ""), "nnan nsz"
    return value.named(
        ir.intrinsic(f"vector.reduce.{prefix}{name}", value.element, [value.typed], flags), UNIFORM
    )


def lowest(value: Number) -> Number:
    """The least of all lanes, whatever the mask. NaNs are passed over, but one lane must hold a number."""
    return _across(value, "min")


def highest(value: Number) -> Number:
    return _across(value, "max")


def extents(vec: Vec) -> tuple[Float, Float]:
    """The `lowest` of each of three components, as lanes 0 to 2 of four, and the `highest`. Lane 3 is 0."""

    def extreme(name: str) -> Float:
        if not (pairwise := ir.capabilities().pairwise_float_extreme) or vec.width < 4:
            return Float.from_lanes([*(_across(part, name) for part in vec), 0.0])

        def in_pairs(a: Float, b: Float) -> Float:
            return Float.named(ir.intrinsic(pairwise.format(name), a.type, [a.typed, b.typed]), 4)

        x, y, z = (part.folded(4, lambda a, b: _extreme(a, b, name, "")) for part in vec)
        return in_pairs(in_pairs(x, y), in_pairs(z, Float(0, 4)))

    return extreme("min"), extreme("max")


def total(value: Number) -> Number:
    """The sum of all lanes, whatever the mask. Floats are added in halves."""
    if isinstance(value, Int):
        return Int.named(ir.intrinsic("vector.reduce.add", "i32", [value.typed]), UNIFORM)
    value = value.folded(2, operator.add)
    return value.lane(0) + value.lane(1) if value.width == 2 else value.lane(0)


def shuffle_bytes(value: Int, order: Int) -> Int:
    """Of four lanes: each byte of `order`, from 0 to 15, picks a byte of `value`."""
    instruction, row = ir.capabilities().byte_shuffle, "<16 x i8>"
    source, picks = (f"{row} {ir.emit(f'bitcast {part.typed} to {row}')}" for part in (value, order))
    if instruction:
        result = ir.intrinsic(instruction, row, [source, picks])
    else:
        # LLVM knows this pattern as one instruction, where the processor has it.
        result = "poison"
        for place in range(16):
            byte = ir.emit(f"extractelement {source}, i8 {ir.emit(f'extractelement {picks}, i32 {place}')}")
            result = ir.emit(f"insertelement {row} {result}, i8 {byte}, i32 {place}")
    return Int.emit(f"bitcast {row} {result} to {value.type}", 4)


def lane_numbers(width: int) -> Int:
    return Int.from_lanes(range(width))
