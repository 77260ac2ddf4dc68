"""The files that scenes and models name, even where nothing reads them, so that no output replaces one."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from pipeline.io.output import suffix_of
from vsl.diagnostics import UserError

_PLY_HEADER_BYTES = 1 << 20
# A name in an MTL file comes after any options, and may have spaces in it.
_MOST_WORDS = 32


def files_named_in(path: str) -> set[str]:
    """Those that exist. It errs towards too many, and leaves a file's faults for its reader to report."""
    if suffix_of(path) not in _NAMES or not os.path.isfile(path):
        return set()
    from pipeline.io.meshes.asset import find_beside

    found = set()
    with suppress(OSError, ValueError, UserError, struct.error, RecursionError):
        for name in set(_NAMES[suffix_of(path)](path)):
            with suppress(OSError, ValueError):
                found.add(find_beside(path, os.path.expanduser(name)))
    return set(filter(None, found))


def strings_in(value: Any) -> Iterator[str]:
    """Those that could be a file's name."""
    values = [value]
    for each in values:
        if isinstance(each, str):
            if "." in each and suffix_of(each)[1:2].isalpha():
                yield each
        elif isinstance(each, (dict, list)):
            values += each.values() if isinstance(each, dict) else each


def _toml(path: str) -> Iterator[str]:
    from pipeline.scene.toml import read

    return strings_in(read(path)[0])


def _mtl(path: str) -> Iterator[str]:
    text = os.fsdecode(Path(path).read_bytes())
    for line in re.findall(r"(?im)^[ \t]*+(?:map_\w+|bump|disp|decal|refl|norm)[ \t]++(.*)", text):
        for rest in {line.strip(), line.partition("#")[0].strip()}:
            for options in range(_MOST_WORDS):
                yield from (name.strip('"') for name in rest.split(None, options)[options:])


def _ply(path: str) -> list[str]:
    with open(path, "rb") as file:
        header = os.fsdecode(file.read(_PLY_HEADER_BYTES).partition(b"end_header")[0])
    return [name.strip() for name in re.findall(r"(?im)^comment[ \t]+TextureFile[ \t]+(.*)", header)]


class _Resource(msgspec.Struct):
    uri: str = "data:"


class _Resources(msgspec.Struct):
    images: list[_Resource] = []
    buffers: list[_Resource] = []


def _gltf(path: str) -> list[str]:
    with open(path, "rb") as file:
        start = file.read(20)
        is_binary = start.startswith(b"glTF")
        text = file.read(struct.unpack_from("<I", start, 12)[0]) if is_binary else start + file.read()
    listed = msgspec.json.decode(text.decode("utf-8-sig").rstrip("\0"), type=_Resources)
    uris = [each.uri for each in listed.images + listed.buffers if not each.uri.startswith("data:")]
    return [*uris, *map(unquote, uris)]


_NAMES: dict[str, Any] = {".toml": _toml, ".mtl": _mtl, ".ply": _ply, ".gltf": _gltf, ".glb": _gltf}
