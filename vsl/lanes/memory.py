"""Pointers, arrays and records, with varying fields as a structure of arrays that NumPy can fill and read.

A type is written as an annotation: `Float` is uniform and `VaryingFloat` has the target's width. A Record or
`Array[T]` is a pointer to one, unless it is marked `Inline`. A varying store reaches only the running lanes.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, get_args, get_origin

import numpy as np

from vsl.lanes import allocations, ir
from vsl.lanes.flow import active
from vsl.lanes.functions import select
from vsl.lanes.target import UNIFORM, WIDTH
from vsl.lanes.values import Bool, Float, Int, IntLike, Scalar
from vsl.lanes.vec import Vec

T = TypeVar("T")


class Wide(NamedTuple):
    """The width of a type: UNIFORM, WIDTH, or that of a short vector. `parts` is the length of a Vec."""

    width: int
    parts: int = 3


class Slice(NamedTuple):
    """Some neighbouring lanes, or by default one lane whose values are read as uniform."""

    first: Int
    width: int = UNIFORM


class Inline(NamedTuple):
    """The record, or this many elements of the array, lie in place."""

    length: int = 1


Float4 = Annotated[Float, Wide(4)]
Int4 = Annotated[Int, Wide(4)]
Vec4 = Annotated[Vec, Wide(4)]
VaryingFloat = Annotated[Float, Wide(WIDTH)]
VaryingInt = Annotated[Int, Wide(WIDTH)]
VaryingBool = Annotated[Bool, Wide(WIDTH)]
VaryingVec = Annotated[Vec, Wide(WIDTH)]
Pair = Annotated[Vec, Wide(UNIFORM, 2)]
VaryingPair = Annotated[Vec, Wide(WIDTH, 2)]


class Pointer(Scalar):
    """A bare address. It is varying after a varying offset; then loads gather."""

    __slots__ = ()
    element = "ptr"
    _normalize = staticmethod(int)

    def _literal(self) -> str:
        if self.constant:
            raise ValueError("cached code cannot hold an address")
        return "null"

    def offset(self, index: IntLike, stride: int = 1) -> Pointer:
        """`index * stride` bytes on, worked out in 64 bits."""
        index = Int.of(index)
        if index.constant == 0:
            return self
        step = f"getelementptr [{stride} x i8], {self.typed}, {index.typed}"
        return Pointer.emit(step, max(self.width, index.width))

    def ahead(self, size: Int) -> Pointer:
        """A uniform number of bytes on, which is not negative. Loading one then needs no sign extension."""
        wide = ir.emit(f"zext {size.typed} to i64")
        return Pointer.emit(f"getelementptr i8, {self.typed}, i64 {wide}", UNIFORM)

    def equals(self, other: Pointer) -> Bool:
        return Bool.emit(f"icmp eq {self.typed}, {other.ref}", UNIFORM)

    def is_null(self) -> Bool:
        return self.equals(Pointer(0))

    def load(self, annotation: Any, lanes: Slice | None = None) -> Any:
        return Layout.of(annotation).load(self, lanes)

    def store(self, annotation: Any, value: Any, lanes: Slice | None = None) -> None:
        Layout.of(annotation).store(self, value, lanes)

    def load_byte(self) -> Int:
        """0 to 255."""
        return Int.emit(f"zext i8 {ir.emit(f'load i8, {self.typed}')} to i32", UNIFORM)

    def load_shorts(self, count: int) -> Int:
        """A lane for each unsigned 16-bit number."""
        shorts = ir.emit(f"load <{count} x i16>, {self.typed}, align 2")
        return Int.emit(f"zext <{count} x i16> {shorts} to <{count} x i32>", count)

    def prefetch(self) -> None:
        """Starts to bring its cache line in. Any address will do."""
        ir.do(f"call void @llvm.prefetch({self.typed}, i32 0, i32 3, i32 1)")

    def load_shared(self) -> Int:
        """An Int that another thread may change."""
        return Int.emit(f"load atomic i32, {self.typed} monotonic, align 4", UNIFORM)

    def fetch_add(self, amount: IntLike) -> Int:
        """Adds atomically, and gives the Int that was there."""
        return Int.emit(f"atomicrmw add {self.typed}, {Int.of(amount).typed} acq_rel", UNIFORM)


class Layout:
    """What an annotation means in memory."""

    _known: ClassVar[dict[Any, Layout]] = {}

    @classmethod
    def of(cls, annotation: Any) -> Layout:
        if annotation not in cls._known:
            cls._known[annotation] = Layout(annotation)
        return cls._known[annotation]

    def __init__(self, annotation: Any) -> None:
        base, mark = (
            get_args(annotation) if get_origin(annotation) is Annotated else (annotation, Wide(UNIFORM))
        )
        self.inline = isinstance(mark, Inline)
        self.width = UNIFORM if self.inline else mark.width
        self.parts = mark.parts if base is Vec else 1
        self.element = get_args(base)[0] if get_origin(base) is Array else None
        self.cls: Any = get_origin(base) or base
        self.scalar: Any = Float if base is Vec else base if issubclass(self.cls, Scalar) else Pointer
        self.dtype: np.dtype[Any]
        if self.inline and self.element is None:
            self.dtype, self.alignment = self.cls.dtype, self.cls.alignment
        elif self.inline:
            item = Layout.in_array(self.element)
            self.dtype = np.dtype((item.dtype.base, (mark.length, *item.dtype.shape)))
            self.alignment = item.alignment
        else:
            code = np.dtype({Float: "f4", Pointer: "u8"}.get(self.scalar, "i4"))
            parts = (self.parts,) if self.parts > 1 else ()
            self.dtype = np.dtype((code, parts if self.width == UNIFORM else (*parts, self.width)))
            self.alignment = self.dtype.itemsize // self.parts
        self.size = self.dtype.itemsize

    @classmethod
    def in_array(cls, element: Any) -> Layout:
        is_record = isinstance(element, type) and issubclass(element, Record)
        return cls.of(Annotated[element, Inline()] if is_record else element)

    def join(self, parts: list[Any]) -> Any:
        """The value that some scalars make up."""
        if self.cls is Vec:
            return Vec(*parts)
        if self.element is not None:
            return Array(self.element, parts[0])
        return parts[0] if self.cls is self.scalar else self.cls(parts[0])

    def split(self, value: Any, width: int) -> list[Any]:
        value = value.pointer if isinstance(value, Record | Array) else value
        parts = value if isinstance(value, Vec) else [value] * self.parts
        return [self.scalar.of(part).widen(width) for part in parts]

    def _places(self, pointer: Pointer, lanes: Slice | None) -> tuple[list[Pointer], int]:
        width = self.width
        if lanes is not None and width != UNIFORM:
            pointer, width = pointer.offset(lanes.first, 4), lanes.width
        return [pointer.offset(part, self.size // self.parts) for part in range(self.parts)], width

    def load(self, pointer: Pointer, lanes: Slice | None = None) -> Any:
        if self.inline:
            return self.cls(pointer, lanes) if self.element is None else Array(self.element, pointer, lanes)
        places, width = self._places(pointer, lanes)
        return self.join([self._load(place, width) for place in places])

    def _load(self, place: Pointer, width: int) -> Any:
        stored = Int if self.scalar is Bool else self.scalar
        if not place.is_uniform:
            if width != UNIFORM:
                raise TypeError("a varying field cannot be gathered: pick a lane")
            wide = stored.type_at(place.width)
            places = f"{place.type} align 4 {place.ref}"
            operands = [places, f"<{place.width} x i1> splat (i1 true)", f"{wide} poison"]
            value = stored.named(ir.intrinsic("masked.gather", wide, operands), place.width)
        else:
            value = stored.emit(f"load {stored.type_at(width)}, {place.typed}, align 4", width)
        if self.scalar is not Bool:
            return value
        return Bool.named(value.ref, width) if self.width != UNIFORM and width != UNIFORM else value != 0

    def store(self, pointer: Pointer, value: Any, lanes: Slice | None = None) -> None:
        if self.inline or not pointer.is_uniform:
            raise TypeError("store field by field, and lane by lane")
        places, width = self._places(pointer, lanes)
        mask = ir.function().mask
        for place, part in zip(places, self.split(value, width), strict=True):
            if mask is not None and mask.width == width:
                part = _fenced(select(mask, part, self._load(place, width)))
            ir.do(f"store {(part.as_int() if self.scalar is Bool else part).typed}, {place.typed}, align 4")


def _fenced(blend: Any) -> Any:
    """LLVM would join a blend and its store into AVX's masked store, which AMD processors microcode."""
    if not ir.capabilities().has_masked_store or blend.constant is not None:
        return blend
    floats = blend.as_int().as_float()
    fenced = Float.named(ir.intrinsic("arithmetic.fence", floats.type, [floats.typed]), blend.width)
    return fenced if isinstance(blend, Float) else fenced.as_int()


def _lane_of(lanes: Slice | None, lane: IntLike) -> Slice:
    return Slice(Int.of(lane) if lanes is None or lanes.width == UNIFORM else lanes.first + lane)


def _zero_in_idle_lanes(index: Int) -> Int:
    is_masked = not index.is_uniform and active(index.width).width == index.width
    return index & active(index.width).as_int() if is_masked else index


class Array(Generic[T]):
    """Elements in a row. With a varying index it gathers, and idle lanes read element 0."""

    def __init__(self, element: Any, pointer: Pointer, lanes: Slice | None = None) -> None:
        self.element, self.pointer, self._lanes = element, pointer, lanes
        self._layout = Layout.in_array(element)

    @classmethod
    def on_stack(cls, element: Any, length: int) -> Array[Any]:
        layout = Layout.in_array(element)
        room = ir.reserve(layout.size * length, min(16, layout.alignment))
        return cls(element, Pointer.named(room, UNIFORM))

    @classmethod
    def of_constants(cls, numbers: Sequence[int]) -> Array[Int]:
        """A read-only table, which a module holds once."""
        module, key = ir.function().module, ("table", *numbers)
        if key not in module.memo:
            name = module.memo[key] = f"@table.{len(module.memo)}"
            items = ", ".join(f"i32 {number}" for number in numbers)
            module.declarations[name] = f"{name} = private constant [{len(numbers)} x i32] [{items}], align 4"
        return Array(Int, Pointer.named(module.memo[key], UNIFORM))

    def address(self, index: IntLike) -> Pointer:
        return self.pointer.offset(_zero_in_idle_lanes(Int.of(index)), self._layout.size)

    def starting_at(self, index: IntLike) -> Array[T]:
        return Array(self.element, self.address(index), self._lanes)

    def lane(self, lane: IntLike) -> Array[T]:
        """The array as one lane sees it."""
        return Array(self.element, self.pointer, _lane_of(self._lanes, lane))

    def __getitem__(self, index: IntLike) -> T:
        index = Int.of(index)
        if self.element in (Int, Float) and not index.is_uniform and not ir.capabilities().has_gather:
            # LLVM's own expansion works out the addresses in vector registers, which is slower.
            index = _zero_in_idle_lanes(index)
            return self.element.from_lanes([self[index.lane(lane)] for lane in range(index.width)])
        return self._layout.load(self.address(index), self._lanes)

    def __setitem__(self, index: IntLike, value: T | float) -> None:
        self._layout.store(self.address(index), value, self._lanes)


def _field(layout: Layout, offset: int) -> property:
    return property(
        lambda self: layout.load(self.pointer.offset(offset), self._lanes),
        lambda self, value: layout.store(self.pointer.offset(offset), value, self._lanes),
    )


class Record:
    """A pointer to the fields that a subclass annotates. Reading one loads, and assigning stores."""

    dtype: ClassVar[np.dtype[Any]]
    alignment: ClassVar[int]
    offsets: ClassVar[dict[str, int]]

    def __init_subclass__(cls) -> None:
        layouts = {
            name: Layout.of(note) for name, note in inspect.get_annotations(cls, eval_str=True).items()
        }
        if not layouts:
            return
        cls.offsets, size = {}, 0
        for name, layout in layouts.items():
            size += -size % layout.alignment
            cls.offsets[name] = size
            setattr(cls, name, _field(layout, size))
            size += layout.size
        cls.alignment = max(layout.alignment for layout in layouts.values())
        cls.dtype = np.dtype(
            {
                "names": list(layouts),
                "formats": [layout.dtype for layout in layouts.values()],
                "offsets": list(cls.offsets.values()),
                "itemsize": size + -size % cls.alignment,
            }
        )

    def __init__(self, pointer: Pointer, lanes: Slice | None = None) -> None:
        self.pointer, self._lanes = pointer, lanes

    @classmethod
    def on_stack(cls) -> Self:
        return Array.on_stack(cls, 1)[0]

    @classmethod
    def allocate(cls, length: int = 1) -> np.ndarray:
        """Zeroed records for Python to fill. Pages that are never touched take no memory."""
        return aligned_zeros(length, cls.dtype)

    def lane(self, lane: IntLike) -> Self:
        """The record as one lane sees it: varying fields are uniform."""
        return type(self)(self.pointer, _lane_of(self._lanes, lane))

    def slice(self, lanes: Slice) -> Self:
        """The record with its varying fields cut down to these lanes."""
        return type(self)(self.pointer, lanes)

    def address_of(self, field: str) -> Pointer:
        return self.pointer.offset(self.offsets[field])


def aligned_zeros(length: int, dtype: Any) -> np.ndarray:
    """An array that starts on a cache line."""
    size = length * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return np.ndarray(length, dtype, room.data, -address(room) % 64)


def address(array: np.ndarray) -> int:
    """For a pointer field. The caller keeps the array alive."""
    if WIDTH == 1:
        allocations.note(array)
    # The array interface would describe every field of a record first.
    return array.ctypes.data
