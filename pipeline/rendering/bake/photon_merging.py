"""Mixture reduction for the photon map: like splats become one with their power, centre and covariance.

A lookup's cost goes by the number of splats over its point. Merging by moments blurs nothing, and leaves
an error of the third order.
"""

from typing import NamedTuple

from vsl.lanes import (
    Array,
    Float,
    Int,
    Record,
    Variable,
    Vec,
    count,
    cross,
    dot,
    length_squared,
    maximum,
    minimum,
    routine,
    sqrt,
    when,
)

# The peaks of a splat's parts add up to no more than this many times its own.
_MOST_SPREAD = 1.06
# A splat is tried against so many of those before it.
_CANDIDATES = 8
# Splats are on one surface if their normals agree so well, and one is this share of a radius off the other.
_LEAST_COSINE, _LEVEL = 0.9, 0.2
# A biweight disc's squared radius, against its variance along an axis.
_VARIANCES = 8


class Ellipse(Record):
    """The squares of its two radii are that of `radius`, times 1 plus and minus the length of `skew`.

    That is a complex number, whose argument is twice the angle from the `tangent` to the long axis. So
    covariances can be averaged. `spread` is the sum of its parts' peaks over its own peak.
    """

    position: Vec
    normal: Vec
    tangent: Vec
    radius: Float
    skew: Vec
    spread: Float
    strength: Float
    power: Vec
    direction: Vec


class _Union(NamedTuple):
    position: Vec
    radius: Float
    skew: Vec
    spread: Float


def _area(size: Float, skew: Vec) -> Float:
    return size * sqrt(1 - length_squared(skew))


def _union(old: Ellipse, new: Ellipse) -> _Union:
    """Lengths are measured in the old one's radius, so that their squares stay in range."""
    share, step = new.strength / (old.strength + new.strength), new.position - old.position
    x, y = (dot(step, axis) / old.radius for axis in (old.tangent, cross(old.normal, old.tangent)))
    apart, new_size = _VARIANCES / 2 * share * (1 - share), (new.radius / old.radius) ** 2
    size = (1 - share) + share * new_size + apart * (x * x + y * y)
    skew = old.skew * (1 - share) + new.skew * (share * new_size) + Vec(x * x - y * y, 2 * x * y, 0) * apart
    skew *= 1 / size
    peaks = (1 - share) * old.spread / _area(Float(1), old.skew) + share / _area(new_size, new.skew)
    return _Union(old.position + step * share, old.radius * sqrt(size), skew, peaks * _area(size, skew))


@routine
def merge_ellipses(ellipses: Array[Ellipse], first: Int, end: Int) -> None:
    """Each joins the one shortly before it that it spreads least, and is then left with no strength."""
    recent, kept = Array.on_stack(Int, _CANDIDATES), Variable(Int(0))
    for index in count(first, end):
        new, best, least = ellipses[index], Variable(Int(-1)), Variable(Float(_MOST_SPREAD))
        for turn in count(maximum(kept.value - _CANDIDATES, 0), kept.value):
            other = recent[turn % _CANDIDATES]
            old = ellipses[other]
            step = (new.position - old.position) * (1 / old.radius)
            with when((length_squared(step) < 1) & (abs(dot(step, old.normal)) < _LEVEL)):
                agreement = minimum(dot(old.normal, new.normal), dot(old.tangent, new.tangent))
                spread = _union(old, new).spread
                with when((agreement > _LEAST_COSINE) & (spread < least.value)):
                    best.value, least.value = other, spread
        with when(best.value < 0):
            recent[kept.value % _CANDIDATES] = index
            kept.value += 1
        with when(best.value >= 0):
            old = ellipses[best.value]
            old.position, old.radius, old.skew, old.spread = _union(old, new)
            old.power, old.direction = old.power + new.power, old.direction + new.direction
            old.strength, new.strength = old.strength + new.strength, Float(0)
