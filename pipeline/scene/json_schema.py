"""The JSON Schema of scene files, made from the tables that check them.

It is draft 7, the latest that editors of TOML understand.
"""

from typing import Any

import msgspec

import materials
from pipeline.scene.schema import KEYS

_DESCRIPTIONS = {
    "include": "VSL files, relative to this one. Stock materials need no include.",
    "vsl": "VSL text, as if it were an included file.",
    "materials": "Materials with values for their parameters, by the names that objects use.",
    "post": "Image passes, in order.",
}


def json_schema() -> dict[str, Any]:
    kinds = KEYS | {"include": str | list[str]}
    schemas, tables = msgspec.json.schema_components(kinds.values(), ref_template="#/definitions/{name}")
    properties = dict(zip(kinds, schemas, strict=True))
    use = {"type": "string", "description": "A VSL material.", "examples": sorted(materials.stock_files())}
    properties["materials"]["additionalProperties"]["properties"] = {"use": use}
    properties["post"]["items"]["properties"] = {"use": use}
    for key, description in _DESCRIPTIONS.items():
        properties[key]["description"] = description
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "channelray scene",
        "type": "object",
        "properties": _for_toml(properties),
        "additionalProperties": False,
        "definitions": _for_toml(tables),
    }


def _for_toml(node: Any) -> Any:
    """TOML has no null, and draft 7 has no `prefixItems`. The items of a scene's tuples are all alike."""
    if isinstance(node, list | tuple):
        return [_for_toml(item) for item in node if item != {"type": "null"}]
    if not isinstance(node, dict):
        return node
    node = {
        key: _for_toml(value) for key, value in node.items() if value is not None and key != "discriminator"
    }
    if "prefixItems" in node:
        node["items"] = node.pop("prefixItems")[0]
    if len(node.get("anyOf", ())) == 1:
        node |= node.pop("anyOf")[0]
    return node
