"""Parameter packing: from a scene file's values to the 32-bit words that kernels read."""

import math
import re
import struct
from contextlib import suppress
from typing import Any

import numpy as np

from pipeline.graph.library import Declarations, ParameterInfo
from pipeline.graph.wires import port_in
from pipeline.scene.values import BadValue, to_color
from vsl.channels import Channel, as_written, seen_by_users, widens_to
from vsl.diagnostics import suggestion
from vsl.limits import LARGEST_FLOAT
from vsl.types import Kind, Type

_WANTED = {
    Type.BOOL: "true or false",
    Type.INT: "a whole number",
    Type.UINT: "a whole number from 0",
    Type.FLOAT: "a number",
    Type.VEC2: "one number or two",
    Type.VEC3: 'one number, three, or "#rrggbb"',
}
_NUMBERS = (float, int, np.floating, np.integer)
_RANGES = {Type.INT: range(-(2**31), 2**31), Type.UINT: range(2**32)}


def is_wire(parameter: ParameterInfo, value: object) -> bool:
    """To a channel, or to another entry's output."""
    return (
        parameter.type is not Type.TEXTURE and isinstance(value, str) and bool(":" in value or port_in(value))
    )


def spelling(name: str) -> str:
    """Letter case and spare spaces do not matter, and a node's output needs no sample."""
    plain = re.sub(r" ?: ?", ":", " ".join(name.lower().split()))
    return f"surface:{plain}" if ":" not in plain and port_in(plain) else plain


def find_channel(name: str, channels: dict[str, Channel]) -> Channel:
    """Raises ValueError."""
    if port_in(name) and (channel := channels.get(name) or channels.get(f"Surface:{name}")):
        return channel
    if channel := seen_by_users(channels.values()).get(as_written(spelling(name))):
        return channel
    likely = name if ":" in name else f"Surface:{name}"
    raise ValueError(f"there is no channel '{name}'{suggestion(likely, map(as_written, channels))}")


def wired_channel(parameter: ParameterInfo, name: str, declarations: Declarations) -> str:
    channel = find_channel(name, declarations.channels)
    if not widens_to(channel.type, parameter.type, parameter.is_color):
        found = f"{as_written(channel.name)} is {channel.type.value}"
        raise ValueError(f"expected a {parameter.type.value} channel, but {found}")
    return channel.name


def _is_number(value: object) -> bool:
    if not isinstance(value, _NUMBERS) or isinstance(value, bool):
        return False
    return bool(-LARGEST_FLOAT <= value <= LARGEST_FLOAT) or value in (math.inf, -math.inf)


def pack(type: Type, value: Any) -> bytes:
    """A value of any type but texture. Raises ValueError."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if type is Type.FLOAT and _is_number(value):
        return _word(type, value)
    is_list = isinstance(value, list | tuple)
    if type.items:
        return _pack_array(type.items, value)
    if type.kind is Kind.ARRAY and is_list and len(value) == type.length:
        return b"".join(pack(type.element, item) for item in value)
    if type is Type.BOOL and isinstance(value, bool):
        return _word(type, value)
    if type in _RANGES and _is_number(value) and value % 1 == 0 and int(value) in _RANGES[type]:
        return _word(type, int(value))
    if type is Type.VEC3 and isinstance(value, str):
        with suppress(BadValue):
            return struct.pack("3f", *to_color(value))
    if type.kind is Kind.VECTOR or (
        type.kind is Kind.MATRIX and is_list and all(isinstance(each, list | tuple) for each in value)
    ):
        parts = value if is_list else [value] * type.length
        with suppress(ValueError):
            if len(parts) == type.length:
                return b"".join(pack(type.element, part) for part in parts)
    raise ValueError(f"expected {_wanted(type)}, not {value!r:.60}")


def _pack_array(array: Type, value: Any) -> bytes:
    """The last element fills the rest, so an index past those that were given finds it."""
    if not isinstance(value, list | tuple) or not 1 <= len(value) <= array.length:
        found = f"{len(value)}" if isinstance(value, list | tuple) else f"{value!r:.60}"
        raise ValueError(f"expected a list of 1 to {array.length} values, not {found}")
    items = [pack(array.element, item) for item in value]
    return b"".join(items) + items[-1] * (array.length - len(items)) + _word(Type.INT, len(items))


def _wanted(type: Type) -> str:
    if type.kind is Kind.ARRAY:
        return f"a list of {type.length} values"
    if type.scalar not in _WANTED:
        return f"a {type.value}, which a scene cannot give"
    if type.kind is Kind.MATRIX:
        return f"{type.length} columns, each a list of {type.length} numbers"
    return _WANTED.get(type) or f"{_WANTED[type.scalar]}, or a list of {type.length}"


def _word(type: Type, number: Any) -> bytes:
    if type is Type.FLOAT:
        return struct.pack("f", number)
    return struct.pack("I", (-number if type is Type.BOOL else number) % 2**32)


def check_choice(parameter: ParameterInfo, value: Any) -> None:
    """Raises ValueError."""
    if parameter.choices and value not in parameter.choices:
        raise ValueError(f"expected one of {', '.join(map(str, sorted(parameter.choices)))}, not {value}")


def pack_default(parameter: ParameterInfo) -> bytes:
    """A default may be any constant, even one that a scene could not give."""
    type = parameter.type
    return b"".join(map(_word, type.words, [parameter.default or 0] if type.is_single else parameter.default))
