"""The material libraries of OBJ files."""

import re
from typing import Any

import numpy as np

from pipeline.io.images.decoding import Decoding
from pipeline.io.images.primaries import XYZ, to_rec_709
from pipeline.io.images.reading import read_texels
from pipeline.io.meshes.asset import find_beside, read_text
from pipeline.io.reader_warnings import warn
from pipeline.util.limits import LARGEST_NUMBER
from pipeline.util.quoting import shown
from pipeline.util.text_arrays import trimmed
from vsl.diagnostics import Span, UserError, error

LARGEST_MTL = 64_000_000
# As a share of the image's width.
_BUMP_DEPTH = 0.002

_COLORS = {"kd": "color", "ke": "emission"}
_NUMBERS = {"d": "opacity", "pr": "roughness", "pm": "metallic"}
_MAPS = {"map_kd": "color_map", "map_ke": "emission_map", "norm": "normal_map", "map_kn": "normal_map"}
_MAPS |= {"map_d": "opacity_map", "bump": "bump_map", "map_bump": "bump_map"}
_MAP_OPTIONS = r"(?:-(?:imfchan|type|colorspace)\s+\S+\s+|-[a-z]+\s+(?:(?:[-+.\d][-+.\de]*|on|off)\s+){1,3})*"
# The map is multiplied by this colour, which some exporters leave black when there is a map.
_FACTORS = {"color_map": "color", "emission_map": "emission"}

Statements = dict[str, tuple[str, Span]]


class Library:
    """Only materials that are asked for are interpreted. The others may name textures that nobody has."""

    def __init__(self) -> None:
        self._statements: dict[str, Statements] = {}

    def read(self, path: str) -> None:
        source = read_text(path, LARGEST_MTL)
        statements: Statements = {}
        for line in re.finditer(r"(?m)^[^\S\n]*+(\w++)[ \t]*+(.*)", source.text):
            keyword, rest = line[1].lower(), trimmed(line[2])
            if keyword == "newmtl":
                statements = self._statements[rest] = {}
                self._statements.setdefault(uncommented(rest), statements)
            else:
                statements[keyword] = rest, source.span(*line.span(2))

    def material(self, name: str) -> dict[str, Any] | None:
        statements = self._statements.get(name, self._statements.get(uncommented(name)))
        return None if statements is None else _material(statements)


def uncommented(text: str) -> str:
    """A number sign before a digit is part of a name, as in 3ds Max's "Material #25"."""
    return re.sub(r"\s#(?!\d).*", "", text).rstrip()


def find_named(path: str, written: str) -> str | None:
    """The file that the rest of a line names, with or without quotes and a comment."""
    return find_beside(path, written.strip('"')) or find_beside(path, uncommented(written).strip('"'))


def _material(statements: Statements) -> dict[str, Any]:
    material: dict[str, Any] = {"use": "Imported"}
    lost = set()
    for keyword, (text, span) in statements.items():
        if keyword in _COLORS and text.startswith("spectral"):
            warn("a spectral colour is not read", span)
        elif keyword in _COLORS:
            color = (_numbers(text.removeprefix("xyz"), span, (1, 3)) * 3)[:3]
            is_xyz = text.startswith("xyz")
            material[_COLORS[keyword]] = to_rec_709(np.array(color), XYZ).tolist() if is_xyz else color
        elif keyword in _NUMBERS:
            material[_NUMBERS[keyword]] = _numbers(text.removeprefix("-halo"), span)[0]
        elif keyword == "tr":
            material.setdefault("opacity", 1 - _numbers(text, span)[0])
        elif keyword == "ns":
            # The roughness whose highlight is as wide as that of this Phong exponent.
            material.setdefault("roughness", (2 / (max(_numbers(text, span)[0], 0) + 2)) ** 0.25)
        elif keyword in _MAPS and text:
            if texture := _texture(text, span):
                material[_MAPS[keyword]] = texture
            else:
                lost.add(_MAPS[keyword])
    _settle_maps(material, statements)
    for name, factor in _FACTORS.items():
        is_black = not any(material.get(factor, ()))
        if name in material and is_black:
            material[factor] = [1.0, 1.0, 1.0]
        # Without its map, the surface would be black, or would glow all over.
        elif name in lost and (is_black or factor == "emission"):
            material.pop(factor, None)
    return material


def _settle_maps(material: dict[str, Any], statements: Statements) -> None:
    if "opacity_map" in material:
        material["alpha_map"] = material["opacity_map"]
        if material["opacity_map"] == material.get("color_map"):
            del material["opacity_map"]
    if "bump_map" in material:
        text, span = statements.get("map_bump") or statements["bump"]
        given = re.search(r"-bm\s+(\S+)", text)
        strength, image = _numbers(given[1], span)[0] if given else 1, material["bump_map"]
        # Blender and others write normal maps under this keyword too.
        if _is_normal_map(image["file"] if isinstance(image, dict) else image):
            material.setdefault("normal_map", material.pop("bump_map"))
            material["normal_scale"] = strength
        else:
            material["bump_depth"] = _BUMP_DEPTH * strength


def _is_normal_map(path: str) -> bool:
    """Its normals point outwards on the whole, so it is blue where a height map is grey."""
    try:
        texels = read_texels(path, Decoding(color=False))
    except UserError:
        # Loading it as a texture will say why.
        return False
    red, green, blue = texels[:: 1 + len(texels) // 64].mean(axis=(0, 1))[:3]
    return bool(blue > 1.25 * max(red, green))


def _texture(text: str, span: Span) -> str | dict[str, Any] | None:
    name = re.sub(f"^{_MAP_OPTIONS}", "", text)
    if not (file := find_named(span.source.path, name)):
        warn(f"cannot find the texture '{name}'", span)
        return None
    options = text.removesuffix(name).lower()
    table: dict[str, Any] = {}
    if re.search(r"-clamp\s+on", options):
        table["wrap"] = "clamp"
    if re.search(r"-colorspace\s+linear", options):
        table["srgb"] = False
    return {"file": file, **table} if table else file


def _numbers(text: str, span: Span, counts: tuple[int, ...] = (1,)) -> list[float]:
    try:
        numbers = [float(word) for word in text.partition("#")[0].split()]
    except ValueError:
        numbers = []
    if len(numbers) not in counts or not all(abs(number) <= LARGEST_NUMBER for number in numbers):
        raise error(f"expected {'1 or 3 numbers' if 3 in counts else 'a number'}, not {shown(text)}", span)
    return numbers
