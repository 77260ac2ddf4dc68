"""Exponential and trigonometric functions as vector polynomials, good to a few units in the last place.

Special values follow C, except that an exponential too small for a normal float is 0.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from vsl.builtins.shared import shared
from vsl.lanes import (
    INFINITY,
    Float,
    FloatLike,
    Variable,
    active,
    clamp,
    copysign,
    floor,
    maximum,
    round_even,
    select,
    signed_fraction,
    sqrt,
    when,
)

_LN2 = math.log(2)
_SMALLEST_NORMAL = 2.0**-126
# Adding this to a small whole number leaves that number in the low bits.
_INTO_LOW_BITS = 1.5 * 2**23
_LONGEST_PRODUCT = 8
# How far past 1 rounding may carry the dot product of two unit vectors.
_UNIT_SLACK = 1e-5
# The first 196 bits of 1 / 2 pi, for the largest angles.
_TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E4107, 196


def _fitted(function: Callable[[Any], Any], low: float, high: float, degree: int, x: Float) -> Float:
    """Chebyshev interpolation of `function`, which is close to the minimax polynomial."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, [low, high])
    last, *others = reversed(series.convert(kind=np.polynomial.Polynomial).coef.tolist())
    return reduce(lambda total, coefficient: total * x + coefficient, others, Float(last))


def _power_of_two(whole: Float, fraction: Float) -> Float:
    """`whole` runs from -127, which gives 0, to 128, which gives infinity."""
    scale = ((whole + (_INTO_LOW_BITS + 127)).as_int() << 23).as_float()
    return (_fitted(lambda f: np.expm1(f * _LN2) / f, 0, 1, 5, fraction) * fraction + 1) * scale


def _exp2_of_number(x: Float) -> Float:
    x = clamp(x, -127.0, 128.0)
    whole = floor(x)
    return _power_of_two(whole, x - whole)


@shared(np.exp2, is_short=True)
def exp2(x: Float) -> Float:
    return select(x == x, _exp2_of_number(x), x)


@shared(np.exp, is_short=True)
def exp(x: Float) -> Float:
    inside = clamp(x, -88.0, 89.0)
    whole = floor(inside * (1 / _LN2))
    # ln 2 comes in two parts, and the product with the first is exact.
    coarse = 355 / 512
    rest = inside - whole * coarse - whole * (_LN2 - coarse)
    return select(x == x, _power_of_two(whole, rest * (1 / _LN2)), x)


def _log_of_normal(x: Float, base: float) -> Float:
    # The mantissa is taken from around 1, so that a logarithm near 0 keeps its precision.
    low = math.sqrt(0.5)
    bits = x.as_int() - Float(low).as_int()
    excess = ((bits & 0x7FFFFF) + Float(low).as_int()).as_float() - 1
    slope = _fitted(lambda f: np.log1p(f) / f / math.log(base), low - 1, 2 * low - 1, 8, excess)
    return (bits >> 23).to_float() * math.log(2, base) + slope * excess


def _logarithm(x: Float, base: float) -> Float:
    is_tiny = x < _SMALLEST_NORMAL
    result = _log_of_normal(select(is_tiny, x * 2.0**24, x), base)
    result -= select(is_tiny, 24 * math.log(2, base), 0.0)
    special = select(x == 0, -INFINITY, select(x < 0, math.nan, x))
    return select((x > 0) & (x < INFINITY), result, special)


@shared(np.log, is_short=True)
def log(x: Float) -> Float:
    return _logarithm(x, math.e)


@shared(np.log2, is_short=True)
def log2(x: Float) -> Float:
    return _logarithm(x, 2)


def pow(base: FloatLike, exponent: FloatLike) -> Float:
    """The error grows with the result's binary exponent, by about one unit in the last place for each."""
    base, exponent = Float.of(base).rounded(), Float.of(exponent)
    known = exponent.constant
    if base.constant is not None or known not in range(-_LONGEST_PRODUCT, _LONGEST_PRODUCT + 1):
        # An idle lane's base may be negative, which would send the whole packet the slow way.
        is_masked = base.constant is None and not base.is_uniform and active(base.width).width == base.width
        return _power(select(active(base.width), base, 1.0) if is_masked else base, exponent)
    if known == 0:
        return Float(1, base.width)
    product = base
    for digit in f"{abs(int(known)):b}"[1:]:
        product = product * product * base if digit == "1" else product * product
    return product.rounded() if known > 0 else 1 / product


@shared(np.power)
def _power(x: Float, y: Float) -> Float:
    is_zero = (x.as_int() == 0) & (y > 0)
    result = Variable(select(is_zero, 0.0, _exp2_of_number(y * _log_of_normal(x, 2))))
    is_ordinary = (x >= _SMALLEST_NORMAL) & (x < INFINITY) & (abs(y) < INFINITY)
    with when(~(is_ordinary | is_zero)):
        exponent = y * _logarithm(abs(x), 2)
        size = select(exponent == exponent, _exp2_of_number(exponent), exponent)
        size = select((y == 0) | (x == 1) | ((x == -1) & (y == y)), 1.0, size)
        is_whole = floor(y) == y
        is_odd = is_whole & (floor(y * 0.5) != y * 0.5)
        is_complex = (x < 0) & (x > -INFINITY) & ~is_whole
        result.value = select(is_complex, math.nan, select(is_odd, copysign(size, x), size))
    return result.value


def _sine_after(x: Float, quarter_turns: int) -> Float:
    # The usual case comes first, so that a sine and a cosine that are inlined share its terms.
    result = Variable(_sine_of_small(x, quarter_turns))
    with when(abs(x) > 8192):
        result.value = _sine_of_large(x, quarter_turns)
    return result.value


@shared(is_cold=True)
def _sine_of_large(x: Float, quarter_turns: Float) -> Float:
    return _sine_of_small((signed_fraction(x, *_TURNS_PER_RADIAN) * math.tau).rounded(), quarter_turns)


def _sine_of_small(x: Float, quarter_turns: FloatLike) -> Float:
    quarters = round_even(x * (2 / math.pi))
    # Cody-Waite range reduction: pi / 2 comes in parts short enough for their products to be exact.
    left = math.pi / 2
    for bits in (10, 21, 32, 60):
        part = round(left * 2**bits) / 2**bits
        x, left = x - quarters * part, left - part
    square, widest = (x * x).rounded(), (math.pi / 4) ** 2
    sine = x + x * square * _fitted(lambda s: (np.sin(s**0.5) / s**0.5 - 1) / s, 0, widest, 2, square)
    cosine = 1 + square * _fitted(lambda s: (np.cos(s**0.5) - 1) / s, 0, widest, 3, square)
    quadrant = (quarters + (_INTO_LOW_BITS + quarter_turns)).as_int()
    size = select((quadrant & 1) == 0, sine, cosine)
    return (size.as_int() ^ ((quadrant & 2) << 30)).as_float()


@shared(np.sin, is_short=True)
def sin(x: Float) -> Float:
    return _sine_after(x, 0)


@shared(np.cos, is_short=True)
def cos(x: Float) -> Float:
    return _sine_after(x, 1)


def tan(x: Float) -> Float:
    return sin(x) / cos(x)


@shared(np.arctan2, is_short=True)
def atan2(y: Float, x: Float) -> Float:
    is_steep = abs(y) > abs(x)
    rise, run = abs(select(is_steep, x, y)), abs(select(is_steep, y, x))
    slope = select(rise == run, select(run == 0, 0.0, 1.0), rise / run)
    square = slope * slope
    angle = slope + slope * square * _fitted(lambda s: (np.arctan(s**0.5) / s**0.5 - 1) / s, 0, 1, 8, square)
    angle = select(is_steep, math.pi / 2 - angle, angle)
    return copysign(select(x.as_int() < 0, math.pi - angle, angle), y)


def atan(y: Float, x: FloatLike = 1.0) -> Float:
    return atan2(y, x)


def _other_leg(x: Float) -> Float:
    square = (1 - x) * (1 + x)
    return sqrt(select(abs(x) <= 1 + _UNIT_SLACK, maximum(square, 0.0), square))


def asin(x: Float) -> Float:
    return atan2(x, _other_leg(x))


def acos(x: Float) -> Float:
    return atan2(_other_leg(x), x)


def _half_exp(x: Float) -> Float:
    """Finite for as long as the result is."""
    root = exp(x * 0.5)
    return root * 0.5 * root


@shared(np.sinh)
def sinh(x: Float) -> Float:
    square, half = x * x, _half_exp(abs(x))
    small = x + x * square * _fitted(lambda s: (np.sinh(s**0.5) / s**0.5 - 1) / s, 0, 1, 3, square)
    return select(abs(x) < 1, small, copysign(half - 0.25 / half, x))


@shared(np.cosh)
def cosh(x: Float) -> Float:
    half = _half_exp(abs(x))
    return half + 0.25 / half


@shared(np.tanh)
def tanh(x: Float) -> Float:
    rise = sinh(x)
    return select(abs(x) > 10, copysign(1, x), rise / sqrt(1 + rise * rise))


def _log_of_one_plus(x: Float) -> Float:
    x = x.rounded()
    total = 1 + x
    lost = x - (total - 1)
    return log(total) + select((total > 0) & (total < INFINITY), lost / total, 0.0)


@shared(np.arcsinh)
def asinh(x: Float) -> Float:
    size = abs(x)
    is_huge = size > 1e9
    excess = select(is_huge, size, size + x * x / (1 + sqrt(1 + x * x)))
    return copysign(_log_of_one_plus(excess) + select(is_huge, _LN2, 0.0), x)


@shared(np.arccosh)
def acosh(x: Float) -> Float:
    is_huge = x > 1e9
    excess = select(is_huge, x, x - 1 + sqrt(x - 1) * sqrt(x + 1))
    return _log_of_one_plus(excess) + select(is_huge, _LN2, 0.0)


@shared(np.arctanh)
def atanh(x: Float) -> Float:
    return copysign(0.5 * _log_of_one_plus(2 * abs(x) / (1 - abs(x))), x)
