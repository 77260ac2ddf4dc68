"""Uniform and varying numbers and truth values, as in ISPC, whose operators emit SIMD instructions.

A value is uniform, or varying with one element for each lane. A uniform operand is broadcast to the other's
width, and operations on constants are worked out at once. A product that is then added or subtracted is
fused, unless it is `rounded()` first; nothing else is reordered, so results do not depend on the optimiser.
A varying Bool is held as 0 or -1 in 32 bits, which is what SIMD comparisons make.
"""

from __future__ import annotations

import ctypes
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from vsl.lanes import ir
from vsl.lanes.target import UNIFORM


class Scalar:
    """One element in each lane. `constant` is its value where that is known while compiling."""

    __slots__ = ("constant", "factors", "ref", "width")
    element: ClassVar[str]
    _normalize: ClassVar[Any]
    constant: Any
    factors: tuple[Float, Float] | None
    ref: str
    width: int

    def __init__(self, constant: Any, width: int = UNIFORM) -> None:
        self.constant, self.width, self.factors = self._normalize(constant), width, None
        literal = self._literal()
        self.ref = literal if width == UNIFORM else f"splat ({self.element} {literal})"

    def _literal(self) -> str:
        raise NotImplementedError

    @classmethod
    def named(cls, ref: str, width: int) -> Self:
        value = cls.__new__(cls)
        value.ref, value.width, value.constant, value.factors = ref, width, None, None
        return value

    @classmethod
    def emit(cls, instruction: str, width: int) -> Self:
        return cls.named(ir.emit(instruction), width)

    @classmethod
    def of(cls, value: Any) -> Self:
        """The value itself, or a Python number as a constant."""
        if isinstance(value, cls):
            return value
        if isinstance(value, Scalar):
            raise TypeError(f"expected {cls.__name__}, not {type(value).__name__}")
        return cls(value)

    @classmethod
    def from_lanes(cls, lanes: Sequence[Any]) -> Self:
        """One value from a uniform value or a number for each lane."""
        parts, width = [cls.of(lane) for lane in lanes], len(lanes)
        known = ", ".join(f"{cls.element} {'poison' if p.constant is None else p.ref}" for p in parts)
        value = cls.named(f"<{known}>", width)
        for index, part in enumerate(parts):
            if part.constant is None:
                value = value.with_lane(index, part)
        return value

    @classmethod
    def type_at(cls, width: int) -> str:
        return ir.vector(cls.element, width)

    @property
    def is_uniform(self) -> bool:
        return self.width == UNIFORM

    @property
    def type(self) -> str:
        return self.type_at(self.width)

    @property
    def typed(self) -> str:
        return f"{self.type_at(self.width)} {self.ref}"

    def widen(self, width: int) -> Self:
        if width == self.width:
            return self
        if self.constant is not None:
            return type(self)(self.constant, width)
        if not self.is_uniform:
            raise TypeError(f"{self.width} lanes cannot become {width}")
        wide = self.type_at(width)
        first = ir.emit(f"insertelement {wide} poison, {self._element()}, i32 0")
        return self.emit(
            f"shufflevector {wide} {first}, {wide} poison, <{width} x i32> zeroinitializer", width
        )

    def _element(self) -> str:
        return self.typed

    def lane(self, index: IntLike) -> Self:
        if self.is_uniform or self.constant is not None:
            return self.widen(UNIFORM)
        return self.emit(f"extractelement {self.typed}, {Int.of(index).typed}", UNIFORM)

    def with_lane(self, index: IntLike, value: Any) -> Self:
        element = self.of(value)._element()
        return self.emit(f"insertelement {self.typed}, {element}, {Int.of(index).typed}", self.width)

    def shuffle(self, lanes: Sequence[int], other: Self | None = None) -> Self:
        """The listed lanes of this value followed by `other`."""
        order = Int.from_lanes(lanes)
        return self.emit(
            f"shufflevector {self.typed}, {(self if other is None else other).typed}, {order.typed}",
            len(lanes),
        )

    def folded(self, width: int, combine: Callable[[Self, Self], Self]) -> Self:
        """Its halves are combined until it is no wider than this."""
        value = self
        while value.width > width:
            half = value.width // 2
            value = combine(value.shuffle(range(half)), value.shuffle(range(half, 2 * half)))
        return value

    def __bool__(self) -> bool:
        raise TypeError("a lanes value has no truth while compiling: use when(), select(), & or |")


def align(*values: Any) -> list[Any]:
    """The values at their common width."""
    width = max(value.width for value in values)
    return [value.widen(width) for value in values]


def _accepts(cls: type[Scalar], other: object) -> bool:
    return isinstance(other, (cls, int, float, np.number))


def _binary(opcode: str, fold: Callable[[Any, Any], Any], identity: Any = None, swap: bool = False) -> Any:
    def apply(self: Scalar, other: Any) -> Any:
        cls = type(self)
        if not _accepts(cls, other):
            return NotImplemented
        left, right = (cls.of(other), self) if swap else (self, cls.of(other))
        width = max(left.width, right.width)
        if left.constant is not None and right.constant is not None:
            with np.errstate(all="ignore"):
                return cls(fold(left.constant, right.constant), width)
        if identity is not None and right.constant == identity:
            return left.widen(width)
        return cls.emit(f"{opcode} {left.widen(width).typed}, {right.widen(width).ref}", width)

    return apply


def _comparison(opcode: str, fold: Callable[[Any, Any], bool]) -> Any:
    def apply(self: Scalar, other: Any) -> Bool:
        left, right = align(self, self.of(other))
        if left.constant is not None and right.constant is not None:
            return Bool(fold(left.constant, right.constant), left.width)
        return Bool.from_flags(ir.emit(f"{opcode} {left.typed}, {right.ref}"), left.width)

    return apply


class Bool(Scalar):
    __slots__ = ()
    element = "i32"
    _normalize = staticmethod(bool)

    def _literal(self) -> str:
        return str(-int(self.constant) if not self.is_uniform else int(self.constant))

    @classmethod
    def type_at(cls, width: int) -> str:
        return "i1" if width == UNIFORM else f"<{width} x i32>"

    @classmethod
    def from_flags(cls, ref: str, width: int) -> Bool:
        if width == UNIFORM:
            return cls.named(ref, UNIFORM)
        return cls.emit(f"sext <{width} x i1> {ref} to <{width} x i32>", width)

    @classmethod
    def from_bits(cls, bits: Int, width: int) -> Bool:
        """Lane n is true where bit n is set."""
        return (bits & Int.from_lanes([1 << lane for lane in range(width)])) != 0

    def flags(self) -> str:
        """As an operand of LLVM's own boolean type."""
        if self.is_uniform:
            return self.typed
        return f"<{self.width} x i1> " + ir.emit(f"icmp slt {self.typed}, zeroinitializer")

    def as_int(self) -> Int:
        """-1 where true, else 0."""
        if self.constant is not None:
            return Int(-int(self.constant), self.width)
        return (
            Int.emit(f"sext {self.typed} to i32", UNIFORM)
            if self.is_uniform
            else Int.named(self.ref, self.width)
        )

    def _element(self) -> str:
        return self.as_int().typed

    def lane(self, index: IntLike) -> Bool:
        return self if self.is_uniform else self.as_int().lane(index) != 0

    def _combine(self, other: BoolLike, opcode: str, neutral: bool) -> Bool:
        left, right = align(self, Bool.of(other))
        for known, rest in ((left, right), (right, left)):
            if known.constant is not None:
                return rest if known.constant == neutral else known
        return Bool.emit(f"{opcode} {left.typed}, {right.ref}", left.width)

    def __and__(self, other: BoolLike) -> Bool:
        return self._combine(other, "and", neutral=True)

    def __or__(self, other: BoolLike) -> Bool:
        return self._combine(other, "or", neutral=False)

    __rand__, __ror__ = __and__, __or__
    __xor__: ClassVar[Callable[[Bool, BoolLike], Bool]] = _binary("xor", operator.xor, False)

    def __invert__(self) -> Bool:
        return self ^ True

    def __eq__(self, other: BoolLike) -> Bool:  # type: ignore[override]
        return ~(self ^ other)

    def __ne__(self, other: BoolLike) -> Bool:  # type: ignore[override]
        return self ^ other

    def any(self) -> Bool:
        if self.is_uniform or self.constant is not None:
            return self.widen(UNIFORM)
        pairwise = ir.capabilities().pairwise_maximum
        if pairwise is None or self.width < 4:
            return self.bits() != 0
        # A pairwise step is much quicker than NEON's reduction across a whole register.
        folded = self.folded(4, operator.or_)
        pairs = ir.intrinsic(pairwise, folded.type, [folded.typed] * 2)
        words = "<2 x i64>"
        low = ir.emit(f"extractelement {words} {ir.emit(f'bitcast {folded.type} {pairs} to {words}')}, i32 0")
        return Bool.emit(f"icmp ne i64 {low}, 0", UNIFORM)

    def all(self) -> Bool:
        return ~(~self).any()

    def bits(self) -> Int:
        """A uniform number whose bit n is lane n."""
        if self.is_uniform or self.constant is not None:
            return self.widen(UNIFORM).as_int() & ((1 << max(self.width, 1)) - 1)
        if not ir.capabilities().packs_masks:
            weighted = self.as_int() & Int.from_lanes([1 << lane for lane in range(self.width)])
            return Int.named(ir.intrinsic("vector.reduce.add", "i32", [weighted.typed]), UNIFORM)
        packed = ir.emit(f"bitcast {self.flags()} to i{self.width}")
        return Int.emit(f"zext i{self.width} {packed} to i32", UNIFORM)

    def count(self) -> Int:
        if self.is_uniform or self.constant is not None:
            return -self.widen(UNIFORM).as_int() * max(self.width, 1)
        return -Int.named(ir.intrinsic("vector.reduce.add", "i32", [self.typed]), UNIFORM)

    def first(self) -> Int:
        """The lowest true lane. There must be one."""
        return self.bits().trailing_zeros()


def _wrap(number: int) -> int:
    return (operator.index(number) + 2**31) % 2**32 - 2**31


def _quotient(a: int, b: int) -> int:
    return int(a / b) if b else 0


class Int(Scalar):
    """32 bits that wrap. `//` and `%` round towards zero, and the caller must keep the divisor above 0."""

    __slots__ = ()
    element = "i32"
    _normalize = staticmethod(_wrap)

    def _literal(self) -> str:
        return str(self.constant)

    __add__: ClassVar[_IntOperator] = _binary("add", operator.add, 0)
    __sub__: ClassVar[_IntOperator] = _binary("sub", operator.sub, 0)
    __mul__: ClassVar[_IntOperator] = _binary("mul", operator.mul, 1)
    __and__: ClassVar[_IntOperator] = _binary("and", operator.and_, -1)
    __or__: ClassVar[_IntOperator] = _binary("or", operator.or_, 0)
    __xor__: ClassVar[_IntOperator] = _binary("xor", operator.xor, 0)
    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__
    __rsub__: ClassVar[_IntOperator] = _binary("sub", operator.sub, swap=True)
    __floordiv__: ClassVar[_IntOperator] = _binary("sdiv", _quotient, 1)
    __mod__: ClassVar[_IntOperator] = _binary("srem", lambda a, b: a - b * _quotient(a, b))
    __lshift__: ClassVar[_IntOperator] = _binary("shl", operator.lshift, 0)
    __rlshift__: ClassVar[_IntOperator] = _binary("shl", operator.lshift, swap=True)
    __rshift__: ClassVar[_IntOperator] = _binary("ashr", operator.rshift, 0)
    unsigned_shift: ClassVar[_IntOperator] = _binary("lshr", lambda a, b: a % 2**32 >> b, 0)
    unsigned_quotient: ClassVar[_IntOperator] = _binary("udiv", lambda a, b: a % 2**32 // (b % 2**32), 1)
    __lt__: ClassVar[_IntTest] = _comparison("icmp slt", operator.lt)
    __le__: ClassVar[_IntTest] = _comparison("icmp sle", operator.le)
    __gt__: ClassVar[_IntTest] = _comparison("icmp sgt", operator.gt)
    __ge__: ClassVar[_IntTest] = _comparison("icmp sge", operator.ge)
    __eq__: ClassVar[_IntTest] = _comparison("icmp eq", operator.eq)  # type: ignore[assignment]
    __ne__: ClassVar[_IntTest] = _comparison("icmp ne", operator.ne)  # type: ignore[assignment]

    def __neg__(self) -> Int:
        return 0 - self

    def __invert__(self) -> Int:
        return self ^ -1

    def _intrinsic(self, name: str, fold: Callable[[int], int], *extra: str) -> Int:
        if self.constant is not None:
            return Int(fold(self.constant), self.width)
        return Int.named(ir.intrinsic(name, self.type, [self.typed, *extra]), self.width)

    def __abs__(self) -> Int:
        return self._intrinsic("abs", abs, "i1 false")

    def trailing_zeros(self) -> Int:
        return self._intrinsic("cttz", lambda n: (n & -n).bit_length() - 1 if n else 32, "i1 false")

    def reverse_bits(self) -> Int:
        return self._intrinsic("bitreverse", lambda n: int(f"{n % 2**32:032b}"[::-1], 2))

    def as_int(self) -> Int:
        return self

    def to_float(self) -> Float:
        if self.constant is not None:
            return Float(self.constant, self.width)
        return Float.emit(f"sitofp {self.typed} to {Float.type_at(self.width)}", self.width)

    def unsigned_to_float(self) -> Float:
        if self.constant is not None:
            return Float(self.constant % 2**32, self.width)
        return Float.emit(f"uitofp {self.typed} to {Float.type_at(self.width)}", self.width)

    def as_float(self) -> Float:
        """The same bits."""
        if self.constant is not None:
            return Float(_from_bits(self.constant), self.width)
        return Float.emit(f"bitcast {self.typed} to {Float.type_at(self.width)}", self.width)


def _from_bits(bits: int) -> float:
    """The processor would change a signalling NaN as it widened it, and the bits may be an int's."""
    (number,) = struct.unpack("f", struct.pack("i", bits))
    if number == number:
        return number
    return struct.unpack("d", struct.pack("Q", (bits < 0) << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29))[0]


def _to_bits(number: float) -> int:
    if number == number:
        return struct.unpack("i", struct.pack("f", number))[0]
    (bits,) = struct.unpack("Q", struct.pack("d", number))
    return bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & 0x7FFFFF


def _single(number: float) -> float:
    if number != number:
        return float(number)
    return ctypes.c_float(number).value


class Float(Scalar):
    """32 bits, by IEEE 754."""

    __slots__ = ()
    element = "float"
    _normalize = staticmethod(_single)

    def _literal(self) -> str:
        return "0x" + struct.pack(">d", self.constant).hex()

    _plus = _binary("fadd", operator.add)
    _times = _binary("fmul", operator.mul, 1.0)
    __truediv__: ClassVar[_FloatOperator] = _binary("fdiv", np.divide, 1.0)
    __rtruediv__: ClassVar[_FloatOperator] = _binary("fdiv", np.divide, swap=True)
    __lt__: ClassVar[_FloatTest] = _comparison("fcmp olt", operator.lt)
    __le__: ClassVar[_FloatTest] = _comparison("fcmp ole", operator.le)
    __gt__: ClassVar[_FloatTest] = _comparison("fcmp ogt", operator.gt)
    __ge__: ClassVar[_FloatTest] = _comparison("fcmp oge", operator.ge)
    __eq__: ClassVar[_FloatTest] = _comparison("fcmp oeq", operator.eq)  # type: ignore[assignment]
    __ne__: ClassVar[_FloatTest] = _comparison("fcmp une", operator.ne)  # type: ignore[assignment]

    def __mul__(self, other: FloatLike) -> Float:
        if not _accepts(Float, other):
            return NotImplemented
        left, right = (Float.of(other), self) if self.constant is not None else (self, Float.of(other))
        product = left._times(right)
        if product.constant is None and right.constant != 1:
            product.factors = (left, right)
        return product

    def __add__(self, other: FloatLike) -> Float:
        if not _accepts(Float, other):
            return NotImplemented
        other = Float.of(other)
        for product, addend in ((other, self), (self, other)):
            if product.factors is not None:
                operands = align(*product.factors, addend)
                fused = ir.intrinsic("fmuladd", operands[0].type, [operand.typed for operand in operands])
                return Float.named(fused, operands[0].width)
        return self._plus(other)

    __rmul__, __radd__ = __mul__, __add__

    def __sub__(self, other: FloatLike) -> Float:
        if not _accepts(Float, other):
            return NotImplemented
        other = Float.of(other)
        # Broadcast before it is negated, a number can come straight from memory.
        return self + -(other if other.factors else other.widen(max(self.width, other.width)))

    def __rsub__(self, other: FloatLike) -> Float:
        return -self + other

    def __neg__(self) -> Float:
        if self.constant is not None:
            return Float(-self.constant, self.width)
        if self.factors is not None:
            return -self.factors[0].rounded() * self.factors[1]
        return Float.emit(f"fneg {self.typed}", self.width)

    def __pow__(self, exponent: int) -> Float:
        """For small, whole exponents from 1."""
        return self if exponent == 1 else self ** (exponent - 1) * self

    def __abs__(self) -> Float:
        return self.intrinsic("fabs", abs)

    def intrinsic(self, name: str, fold: Callable[..., Any], *others: FloatLike, flags: str = "") -> Float:
        operands = align(self, *map(Float.of, others))
        if all(operand.constant is not None for operand in operands):
            with np.errstate(all="ignore"):
                return Float(fold(*(operand.constant for operand in operands)), operands[0].width)
        result = ir.intrinsic(name, operands[0].type, [operand.typed for operand in operands], flags)
        return Float.named(result, operands[0].width)

    def rounded(self) -> Float:
        """The same value, kept from fusing into a later sum."""
        return self if self.factors is None else Float.named(self.ref, self.width)

    def to_int(self) -> Int:
        """Towards zero. Too large a number saturates, and NaN is 0."""
        if self.constant is not None:
            return Int(int(np.clip(np.nan_to_num(self.constant), -(2**31), 2**31 - 1)), self.width)
        result = Int.type_at(self.width)
        if ir.capabilities().saturates or self.width <= 1:
            return Int.named(ir.intrinsic("fptosi.sat", result, [self.typed]), self.width)
        # x86 would saturate one lane at a time.
        inside = (self.as_int() & (abs(self) < 2.0**31).as_int()).as_float()
        ends = ((self >= 2.0**31).as_int() & 2**31 - 1) | ((self <= -(2.0**31)).as_int() & 2**31)
        return Int.emit(f"fptosi {inside.typed} to {result}", self.width) | ends

    def as_int(self) -> Int:
        """The same bits."""
        if self.constant is not None:
            return Int(_to_bits(self.constant), self.width)
        return Int.emit(f"bitcast {self.typed} to {Int.type_at(self.width)}", self.width)


BoolLike = Bool | bool
IntLike = Int | int
FloatLike = Float | float
_IntOperator = Callable[[Int, IntLike], Int]
_IntTest = Callable[[Int, IntLike], Bool]
_FloatOperator = Callable[[Float, FloatLike], Float]
_FloatTest = Callable[[Float, FloatLike], Bool]
