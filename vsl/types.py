"""VSL's types, and the shaders that a material may define.

Types are interned, so `is` compares them. Any value is a flat row of 32-bit words: a matrix column by column,
an array element by element and a struct field by field.
"""

from __future__ import annotations

from enum import Enum
from functools import cache, cached_property
from typing import Any, ClassVar


class Kind(Enum):
    SCALAR = "scalar"
    VECTOR = "vector"
    MATRIX = "matrix"
    ARRAY = "array"
    STRUCT = "struct"
    OPAQUE = "opaque"


Fields = tuple[tuple[str, "Type"], ...]


class Type:
    """`value` is its name. A vector, a matrix and an array are `length` times their `element`.

    `size` counts words, and `scalar` is the type of each, unless this is an array or a struct.
    An array parameter's type is a struct of its `items` and their `count`: see `counted`.
    """

    BOOL: ClassVar[Type]
    INT: ClassVar[Type]
    UINT: ClassVar[Type]
    FLOAT: ClassVar[Type]
    VEC2: ClassVar[Type]
    VEC3: ClassVar[Type]
    VEC4: ClassVar[Type]
    TEXTURE: ClassVar[Type]
    VOID: ClassVar[Type]

    def __init__(self, value: str, kind: Kind, element: Type | None, length: int, fields: Fields) -> None:
        self._recipe = value, kind, element, length, fields
        self.value, self.kind, self.length, self.fields = value, kind, length, fields
        self.element: Type = element or self
        members = [element] if element else [type for _, type in fields]
        self.size: int = length * (sum(member.size for member in members) or 1)
        self.scalar: Type = self.element.scalar if kind in (Kind.VECTOR, Kind.MATRIX) else self
        self.has_floats: bool = value == "float" or any(member.has_floats for member in members)
        self.has_array: bool = kind is Kind.ARRAY or any(member.has_array for member in members)
        self.depth: int = max((member.depth + 1 for member in members), default=0)
        # Whether a value is one number, and not a row of words.
        self.is_single = not members

    @cached_property
    def words(self) -> tuple[Type, ...]:
        """The scalar type of each word."""
        if self.fields:
            return tuple(word for _, type in self.fields for word in type.words)
        return ((self,) if self.is_single else self.element.words) * self.length

    @property
    def items(self) -> Type | None:
        """The array, if this is the type of an array parameter."""
        return self.fields[0][1] if self.fields and self.value.endswith("]") else None

    def __reduce__(self) -> tuple[Any, ...]:
        return _interned, self._recipe

    def __repr__(self) -> str:
        return f"<{self.value}>"


@cache
def _interned(value: str, kind: Kind, element: Type | None, length: int, fields: Fields) -> Type:
    return Type(value, kind, element, length, fields)


@cache
def vector_of(scalar: Type, length: int) -> Type:
    """For a length of 1, the scalar itself."""
    prefix = "" if scalar is Type.FLOAT else scalar.value[0]
    return scalar if length == 1 else _interned(f"{prefix}vec{length}", Kind.VECTOR, scalar, length, ())


def matrix_of(length: int) -> Type:
    return _interned(f"mat{length}", Kind.MATRIX, vector_of(Type.FLOAT, length), length, ())


def array_of(element: Type, length: int) -> Type:
    base, bracket, inner = element.value.partition("[")
    return _interned(f"{base}[{length}]{bracket}{inner}", Kind.ARRAY, element, length, ())


def struct_of(name: str, fields: Fields) -> Type:
    return _interned(name, Kind.STRUCT, None, 1, fields)


def counted(array: Type) -> Type:
    """An array, followed by how many of its elements were given. The last of those fills the rest."""
    return struct_of(array.value, (("items", array), ("count", Type.INT)))


SCALARS = tuple(_interned(name, Kind.SCALAR, None, 1, ()) for name in ("bool", "int", "uint", "float"))
Type.BOOL, Type.INT, Type.UINT, Type.FLOAT = SCALARS
Type.VEC2, Type.VEC3, Type.VEC4 = (vector_of(Type.FLOAT, length) for length in (2, 3, 4))
Type.TEXTURE = _interned("texture", Kind.OPAQUE, None, 1, ())
Type.VOID = _interned("void", Kind.OPAQUE, None, 0, ())

# The types that a channel may have.
CHANNEL_TYPES = (Type.BOOL, Type.INT, Type.FLOAT, Type.VEC2, Type.VEC3)
TYPES = {
    type.value: type
    for type in (
        *(vector_of(scalar, length) for scalar in SCALARS for length in (1, 2, 3, 4)),
        *map(matrix_of, (2, 3, 4)),
        Type.TEXTURE,
        Type.VOID,
    )
} | {"color": Type.VEC3, "data_texture": Type.TEXTURE}


class Stage(Enum):
    """In the order in which one ray meets them."""

    CAMERA = "camera"
    BACKGROUND = "background"
    SURFACE_GEOMETRY = "surface geometry"
    SURFACE_PROPERTIES = "surface properties"
    LIGHT_PROPERTIES = "light properties"
    SURFACE_FILTERING = "surface filtering"
    SURFACE_ILLUMINATION = "surface illumination"
    SURFACE_SCATTERING = "surface scattering"
    SCATTER_SAMPLING = "scatter sampling"
    RAY_SETUP = "ray setup"
    SECONDARY_RAY = "secondary ray"
    RAY_TERMINATION = "ray termination"
    SURFACE_FINISHING = "surface finishing"
    VOLUME = "volume"
    IMAGE_PROCESSING = "image processing"

    # Enum's own is Python code, and stages key the compiler's busiest tables.
    __hash__ = object.__hash__


STAGES = {stage.value: stage for stage in Stage}
# Written like a shader, but run before any ray.
INITIALIZATION = "material initialization"
