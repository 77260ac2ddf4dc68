"""Low-discrepancy random numbers that depend only on the pixel, the sample and the path.

Each two numbers along a path are a two-dimensional Sobol point over the pixel's samples, shuffled and
Owen-scrambled by hashing (Burley, "Practical Hash-based Owen Scrambling").
"""

from pipeline.scheduler.state import Frame, Thread
from vsl.lanes import Float, Float16, Int, Int16, Vec, routine, select

DIMENSIONS_PER_RAY = 2


def mix(value: Int) -> Int:
    value = (value ^ value.unsigned_shift(16)) * 0x7FEB352D
    value = (value ^ value.unsigned_shift(15)) * 0x846CA68B
    return value ^ value.unsigned_shift(16)


def _scramble(bits: Int, seed: Int) -> Int:
    """Flips each bit by a hash of the bits below it."""
    bits = (bits ^ (bits * 0x3D20ADEA)) + seed
    bits *= seed.unsigned_shift(16) | 1
    bits ^= bits * 0x05526C56
    return bits ^ (bits * 0x53A22864)


def _second_dimension(index: Int) -> Int:
    """Pascal's triangle modulo 2 as the generator matrix, with the result's bits reversed."""
    for shift, pattern in ((1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F), (8, 0x00FF00FF), (16, 0xFFFF)):
        index ^= index.unsigned_shift(shift) & pattern
    return index


@routine
def sobol(sample: Int16, path_seed: Int16, dimension: Int16) -> Float16:
    """In [0, 1)."""
    pair_seed = mix(path_seed + (dimension >> 1) * 0x9E3779B9)
    index = _scramble(sample.reverse_bits(), pair_seed).reverse_bits()
    reversed_point = select(dimension & 1 == 0, index, _second_dimension(index))
    point = _scramble(reversed_point, mix(pair_seed + dimension + 1)).reverse_bits()
    return point.unsigned_shift(8).to_float() * 2.0**-24


def random(thread: Thread, frame: Frame) -> Float:
    dimension = frame.dimension
    frame.dimension = dimension + 1
    return sobol(thread.sample, frame.seed, dimension)


def random_pair(thread: Thread, frame: Frame) -> Vec:
    frame.dimension = (frame.dimension + 1) & -2
    return Vec(random(thread, frame), random(thread, frame))


def branch_seed(frame: Frame, advance: bool) -> Int:
    """A seed for the next ray that this frame casts."""
    dimension = frame.dimension
    if advance:
        frame.dimension = dimension + DIMENSIONS_PER_RAY
    return mix(frame.seed ^ (dimension * 0x2545F491 + 0x68E31DA4))
