"""`KEY=VALUE` settings, applied to a scene's data before it is checked."""

import re
from typing import Any

import tomli

from pipeline.scene.origin import Origin
from pipeline.scene.schema import KEYS
from pipeline.scene.settings import Render
from pipeline.scene.values import KeyPath, names_in_key
from vsl.diagnostics import Source, Span, error, suggestion

# Stands where a file's name would in a message.
SOURCE_NAME = "--set"


class Shorthand(str):
    """A setting that was written in another way, such as `--view aces`. Its faults are shown there."""

    written: Source


def apply(setting: str, data: dict[str, Any], origin: Origin) -> None:
    """KEY is a dotted path, with a list's entries by number or `name`. VALUE is TOML, or a bare word."""
    written = setting.written if isinstance(setting, Shorthand) else Source(SOURCE_NAME, setting)
    where = written.span(0, len(written.text))
    names, value = _parsed(setting, where)
    names = [*_table_left_out(names[0], data), *names]
    # The names of a model's materials often hold dots, as Blender's "Material.001" does.
    if names[0] == "objects" and "materials" in names[2:-1]:
        start = names.index("materials", 2) + 1
        names[start:] = [".".join(names[start:])]
    container: Any = data
    path: KeyPath = ()
    for position, name in enumerate(names):
        key = _key_in(container, name, path, where)
        path = (*path, key)
        if position == len(names) - 1:
            container[key] = value
            origin.overridden[path] = where
        else:
            if isinstance(container, dict) and key not in container:
                container[key] = {}
                origin.overridden[path] = where
            container = container[key]


def _table_left_out(first: str, data: dict[str, Any]) -> list[str]:
    """`depth` is short for `render.depth`, and `blue.tint` for `materials.blue.tint`."""
    if first in KEYS:
        return []
    if isinstance(materials := data.get("materials"), dict) and first in materials:
        return ["materials"]
    return ["render"] if first in Render.__struct_fields__ else []


def _parsed(setting: str, where: Span) -> tuple[list[str], Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    malformed = error("expected KEY=VALUE, such as render.depth=3 or materials.blue.tint=[1,0,0]", where)
    if not equals or not text:
        raise malformed
    if not (names := names_in_key(re.sub(r"\[([0-9]+)\](?=\.|$)", r".\1", key))):
        raise malformed
    try:
        return names, tomli.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        # The shell has usually eaten the quotes around a string.
        if text[0] in "[{\"'":
            raise error(f"the value of '{key}' is not valid TOML", where) from None
        return names, text


def _key_in(container: Any, name: str, path: KeyPath, where: Span) -> str | int:
    if isinstance(container, dict):
        return name
    owner = ".".join(map(str, path))
    if not isinstance(container, list):
        raise error(f"'{owner}' is not a table, so it has no '{name}'", where)
    if re.fullmatch("[0-9]{1,18}", name):
        if int(name) >= len(container):
            raise error(f"'{owner}' has no entry {name}: it has {len(container)}, counted from 0", where)
        return int(name)
    names = [str(entry.get("name", "")) if isinstance(entry, dict) else "" for entry in container]
    if name not in names:
        raise error(f"'{owner}' has no entry named '{name}'{suggestion(name, names)}", where)
    return names.index(name)
