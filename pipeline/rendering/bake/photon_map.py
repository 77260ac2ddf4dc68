"""The caustic photon map, and its density estimation.

Each photon spreads its power over a disc of its own, so no light is gained or lost. Photons lie in a BVH with
a child or a photon in each lane, so a whole node or leaf is tested at a time. Points that lie together share
one search. Each adds up its photons in the tree's order, so its light does not depend on the other lanes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from vsl.lanes import (
    Array,
    Bool,
    Float,
    Int,
    Record,
    Variable,
    VaryingBool,
    VaryingInt,
    VaryingVec,
    Vec,
    Wide,
    clamp,
    count,
    dot,
    each_lane,
    each_slice,
    highest,
    is_finite,
    lane_numbers,
    length_squared,
    loop,
    lowest,
    masked,
    maximum,
    minimum,
    region,
    routine,
    select,
    sqrt,
    total,
    unmasked,
    when,
)

# The photons in a leaf and the children of a node, which are tested at once whatever the packet's width.
FANOUT = 16
_Floats = Annotated[Float, Wide(FANOUT)]
_Vecs = Annotated[Vec, Wide(FANOUT)]
# Eight levels hold more photons than can be counted.
_STACK = 8 * FANOUT
_MOST_TRIES, _CLOSE_ENOUGH = 16, 0.15
# One try shrinks a radius to no less than this share, so a count that asks for more need not be finished.
_MOST_SHRINKING = 0.1
_LEAVES_BETWEEN_TOTALS = 64
# A point is off a disc's surface once it is this share of the radius above or below it.
_THICKNESS = 0.5
# The same holds if their normals agree less than this.
_LEAST_COSINE = 0.3
# Rounding must not cull a photon that lights a point.
_ROUNDING = 1.001
_MOST_FOUND = 240
# Points count as flat if their normals differ by less.
_FLAT = 0.05
# A photon is faint if it gives less than this much of the usual share of the light at its centre.
FAINT = 0.15
# The biweight kernel's value at the centre of a disc, against its mean.
PEAK = 3


class Splat(Record):
    """A photon's disc. `scale` is 1 over its radius squared. `power` and `direction` are its centre's.

    An offset's part along `squeeze` counts again, times that vector's length. That makes an ellipse.
    """

    position: Vec
    scale: Float
    squeeze: Vec
    normal: Vec
    power: Vec
    direction: Vec


class PhotonLeaf(Record):
    """An ellipse's `radius` is `stretch` times its shorter one. The last two are for fitting the radius."""

    position: _Vecs
    squeeze: _Vecs
    radius: _Floats
    stretch: _Floats
    normal: _Vecs
    strength: _Floats


class _Receivers(Record):
    position: VaryingVec
    normal: VaryingVec
    power: VaryingVec
    flow: VaryingVec


class PhotonNode(Record):
    low: _Vecs
    high: _Vecs
    first_child: Int
    child_count: Int
    holds_leaves: Bool


class PhotonMap(Record):
    """The root is the last node. A light that makes no caustic has none.

    Points share a search if they are within `together` of the first of them.
    """

    nodes: Array[PhotonNode]
    leaves: Array[PhotonLeaf]
    splats: Array[Splat]
    node_count: Int
    together: Float


@contextmanager
def _leaves_near(photons: PhotonMap, point: Vec, reach: Float) -> Iterator[Int]:
    stack, size = Array.on_stack(Int, _STACK), Variable(minimum(photons.node_count, 1))
    stack[0] = photons.node_count - 1
    with loop() as search:
        search.leave(size.value == 0)
        size.value -= 1
        node = photons.nodes[stack[size.value]]
        outside = maximum(*maximum(node.low - point, point - node.high))
        for lane in each_lane((outside <= reach) & (lane_numbers(FANOUT) < node.child_count)):
            with when(node.holds_leaves):
                yield node.first_child + lane
            with when(~node.holds_leaves):
                stack[size.value] = node.first_child + lane
                size.value += 1


def _squared_distance(offset: Vec, squeeze: Vec) -> Float:
    return length_squared(offset) + dot(offset, squeeze) ** 2


def _biweight(squared: Float, scale: Float) -> Float:
    return maximum(1 - squared * scale, 0.0) ** 2


def _is_same_surface(offset: Vec, scale: Float, normal: Vec, other_normal: Vec) -> Bool:
    return (dot(offset, normal) ** 2 * scale < _THICKNESS**2) & (dot(normal, other_normal) > _LEAST_COSINE)


@routine
def _add_splats(
    splats: Array[Splat],
    found: Array[Int],
    length: Int,
    mask: VaryingBool,
    receivers: _Receivers,
    *,
    is_flat: bool,
) -> None:
    with masked(mask):
        for lanes in each_slice():
            some = receivers.slice(lanes)
            position, normal, power, flow = (
                some.position,
                some.normal,
                Variable(some.power),
                Variable(some.flow),
            )
            with unmasked():
                for index in count(0, length):
                    splat = splats[found[index]]
                    offset = splat.position - position
                    weight = _biweight(_squared_distance(offset, splat.squeeze), splat.scale)
                    if not is_flat:
                        weight = select(
                            _is_same_surface(offset, splat.scale, normal, splat.normal), weight, 0.0
                        )
                    power.value += splat.power * weight
                    flow.value += splat.direction * weight
            some.power, some.flow = power.value, flow.value


def _add_photons(photons: PhotonMap, receivers: _Receivers, group: Bool, points: Vec, normals: Vec) -> None:
    """On a flat surface, as most are, the points and photons are seen to share it all at once."""
    center, normal = (points.map(lowest) + points.map(highest)) * 0.5, normals.lane(0)
    reach = sqrt(highest(length_squared(points - center))) * _ROUNDING
    bulge = highest(abs(dot(points - center, normal)))
    is_flat = Variable(highest(length_squared(normals - normal)) < _FLAT**2)
    found, length = Array.on_stack(Int, _MOST_FOUND + FANOUT), Variable(Int(0))

    def add_found() -> None:
        for flat, applies in ((True, is_flat.value), (False, ~is_flat.value)):
            with when(applies):
                _add_splats(photons.splats, found, length.value, group, receivers, is_flat=flat)
        length.value = Int(0)

    with _leaves_near(photons, center, reach) as number:
        leaf = photons.leaves[number]
        offset, farthest = leaf.position - center, (leaf.radius + reach * leaf.stretch) * _ROUNDING
        may_cover = _squared_distance(offset, leaf.squeeze) < farthest**2
        with when(may_cover.any()):
            is_level = abs(dot(offset, normal)) + bulge < (_THICKNESS - 2 * _FLAT) * leaf.radius
            is_on = is_level & (dot(leaf.normal, normal) > _LEAST_COSINE + 2 * _FLAT)
            is_flat.value &= ~(may_cover & ~is_on).any()
            for lane in each_lane(may_cover):
                found[length.value] = number * FANOUT + lane
                length.value += 1
            with when(length.value > _MOST_FOUND):
                add_found()
    with when(length.value > 0):
        add_found()


@routine
def gather_photons(
    maps: Array[PhotonMap], picked: VaryingInt, mask: VaryingBool, position: VaryingVec, normal: VaryingVec
) -> tuple[VaryingVec, VaryingVec]:
    """The irradiance, and the mean direction in which the photons were going, at any length."""
    left, receivers = Variable(mask & is_finite(position)), _Receivers.on_stack()
    receivers.position, receivers.normal = position, normal
    receivers.power = receivers.flow = Vec.filled(0)
    with loop() as groups:
        groups.leave(~left.value.any())
        first = left.value.first()
        photons, is_same_map = maps[picked.lane(first)], picked == picked.lane(first)
        is_near = length_squared(position - position.lane(first)) <= photons.together**2
        group = left.value & is_same_map & is_near
        points, normals = (select(group, each, each.lane(first)) for each in (position, normal))
        left.value &= ~group
        _add_photons(photons, receivers, group, points, normals)
    return receivers.power, receivers.flow


def _covered(photons: PhotonMap, photon: PhotonLeaf, radius: Float, enough: Float) -> Vec:
    """The number of photons under a disc, and their strength."""
    number, strength = Variable(Float(0), FANOUT), Variable(Float(0), FANOUT)
    point, normal, leaves = photon.position, photon.normal, Variable(Int(0))

    def so_far() -> Vec:
        return Vec(total(number.value), total(strength.value)) * PEAK

    with region(1) as counting, _leaves_near(photons, point, radius) as index:
        leaf = photons.leaves[index]
        offset, scale = leaf.position - point, 1 / (radius * radius)
        is_on = _is_same_surface(offset, scale, normal, leaf.normal)
        weights = select(is_on, _biweight(length_squared(offset), scale), 0.0)
        number.value += weights
        strength.value += weights * leaf.strength
        leaves.value += 1
        # Photons that all land on one spot would otherwise take quadratic time.
        with when(leaves.value % _LEAVES_BETWEEN_TOTALS == 0):
            counting.leave(_neighbor_count(photon, so_far()) > enough)
    return so_far()


def _neighbor_count(photon: PhotonLeaf, covered: Vec) -> Float:
    """Fainter photons count for less, or a bright one would show as a dot."""
    return minimum(covered.x, covered.y / photon.strength)


@routine
def fit_discs(
    photons: PhotonMap, widest: Array[Float], shares: Array[Float], first: Int, end: Int, neighbors: Float
) -> None:
    """Each search starts from the answer for the photon before, which lies close by.

    A faint photon takes that answer as it is. `shares` gets each one's strength against the mean around it.
    """
    radius, covered = Variable(widest[first] * 0.01), Variable(Vec.filled(0, 2))
    place, normal = Variable(Vec.filled(0)), Variable(Vec.filled(0))
    for index in count(first, end):
        photon = photons.leaves[index >> 4].lane(index & 15)
        low, high, tries = Variable(Float(0)), Variable(widest[index]), Variable(Int(0))
        is_beside = length_squared(photon.position - place.value) < radius.value**2
        is_faint = photon.strength * neighbors < FAINT * covered.value.y
        with when(~(is_beside & is_faint & (dot(photon.normal, normal.value) > 0.9))), loop() as search:
            narrowest = widest[index] * 1e-6
            tried = clamp(radius.value, narrowest, widest[index])
            covered.value = _covered(photons, photon, tried, neighbors / _MOST_SHRINKING**2)
            place.value, normal.value = photon.position, photon.normal
            shortfall = neighbors / _neighbor_count(photon, covered.value)
            low.value = select(shortfall > 1, tried, low.value)
            high.value = select(shortfall > 1, high.value, tried)
            guess = minimum(tried * clamp(sqrt(shortfall), _MOST_SHRINKING, 2.0), widest[index])
            is_between = (guess >= low.value) & (guess <= high.value)
            radius.value = select(is_between, guess, sqrt(low.value * high.value))
            tries.value += 1
            search.leave(
                (abs(shortfall - 1) < _CLOSE_ENOUGH)
                | (low.value == high.value)
                | (high.value == narrowest)
                | (tries.value == _MOST_TRIES)
            )
        photon.radius, shares[index] = radius.value, neighbors * photon.strength / covered.value.y
