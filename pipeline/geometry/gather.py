"""SIMD gather by load and transpose: reading a different record in each lane."""

from vsl.lanes import Float, Float4, Int, Pointer


class Gathered:
    """Each lane's 32-bit fields, read four at a time and transposed, which is far quicker than one by one.

    It remembers what it has read, so it must not be used outside the block that first used it.
    """

    def __init__(self, start: Pointer, indices: list[Int], stride: int) -> None:
        self._start, self.indices, self._stride = start, indices, stride
        self._groups: dict[int, list[Float]] = {}

    @classmethod
    def at(cls, start: Pointer, index: Int, stride: int) -> "Gathered":
        """The fields are as wide as the index. A single record needs no transposing."""
        return cls(start, [index] if index.width <= 1 else [*map(index.lane, range(index.width))], stride)

    def uncached(self) -> "Gathered":
        """For use in a block of its own."""
        return Gathered(self._start, self.indices, self._stride)

    def __getitem__(self, field: int) -> Float:
        if len(self.indices) == 1:
            return self._start.offset(self.indices[0], self._stride).offset(field, 4).load(Float)
        group = field // 4
        if group not in self._groups:
            start = self._start.offset(group, 16)
            rows = [start.offset(index, self._stride).load(Float4) for index in self.indices]
            quarters = [_transposed(*rows[first : first + 4]) for first in range(0, len(rows), 4)]
            self._groups[group] = [_joined(*column) for column in zip(*quarters, strict=True)]
        return self._groups[group][field % 4]


def _transposed(a: Float, b: Float, c: Float, d: Float) -> list[Float]:
    zips = [0, 4, 1, 5], [2, 6, 3, 7]
    pairs = [(a.shuffle(lanes, c), b.shuffle(lanes, d)) for lanes in zips]
    return [even.shuffle(lanes, odd) for even, odd in pairs for lanes in zips]


def _joined(*parts: Float) -> Float:
    if len(parts) == 1:
        return parts[0]
    low, high = _joined(*parts[: len(parts) // 2]), _joined(*parts[len(parts) // 2 :])
    return low.shuffle(range(2 * low.width), high)
