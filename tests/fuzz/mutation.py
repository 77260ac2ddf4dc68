"""Damage for text, bytes and nested data."""

import copy
import math
import re

EXTREMES = [0, -1, 1, 2, 0.5, -0.0, 1e-45, 1e-38, 1e-15, 1e-7, 1e7, 1e15, -1e15, 1e30, -1e30, 1e38, 1e308]
EXTREMES += [255, 256, 65_536, 2**31 - 1, 2**31, -(2**31), 2**63, math.inf, -math.inf, math.nan]
ODD_VALUES = [
    *(True, "", "#ff8000", "é \0\n", "..", "missing.png", "Surface:Normal", "Ray:Depth", "Glass", "Emitter"),
    *([], [[]], [0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 2], [1, 2, 3, 4], ["Glass", "Matte"], {}, {"use": 1}),
]
_PIECES = [
    *"(){}[];,.:=?\"'\\/-+\n\r\t \0é#\ufeff",
    "/*",
    "*/",
    "else",
    "for",
    "return",
    "import",
    "9" * 5000,
]


def damaged_text(text, draw):
    """Half of the changes swap a number for an extreme one, which gets past a parser."""
    pieces = re.findall(r"\d+\.?\d*|\w+|\s+|.", text)
    numbers = [at for at, piece in enumerate(pieces) if piece[0].isdigit()]
    for _ in range(draw.choice([1, 1, 2, 4])):
        at = draw.randrange(len(pieces))
        if numbers and draw.random() < 0.5:
            pieces[draw.choice(numbers)] = str(draw.choice(EXTREMES))
        else:
            copied = "".join(pieces[at : at + 9]) * 2
            pieces[at] = draw.choice(["", draw.choice(pieces), pieces[at] + draw.choice(_PIECES), copied])
    return "".join(pieces[: draw.randrange(len(pieces))] if draw.random() < 0.05 else pieces)


def damaged_bytes(data, draw):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 8])):
        at = draw.randrange(len(data))
        piece = draw.choice(
            [draw.randbytes(1), b"\xff" * 4, b"\0" * 4, b"\0\0\x80\x7f", b"\xff\xff\x7f\x7f", b"9"]
        )
        data[at : at + draw.choice([len(piece)] * 4 + [0, 7])] = piece
    return bytes(data[: draw.randrange(len(data))] if draw.random() < 0.1 else data)


def damaged_data(data, draw):
    """Tables and arrays with a few values changed, removed or borrowed from elsewhere."""
    data = copy.deepcopy(data)
    for _ in range(draw.choice([1, 1, 2, 3])):
        places = list(_places(data))
        holder, key = draw.choice(places)
        value, (other, other_key), chance = holder[key], draw.choice(places), draw.random()
        if chance < 0.05 and len(places) > 9:
            del holder[key]
        elif chance < 0.15:
            holder[key] = copy.deepcopy(draw.choice([other[other_key], *ODD_VALUES]))
        elif isinstance(value, bool):
            holder[key] = not value
        elif isinstance(value, int | float):
            holder[key] = draw.choice(EXTREMES)
        elif isinstance(value, list) and value and isinstance(value[0], int | float):
            factor = draw.choice(EXTREMES)
            holder[key] = [part * factor if isinstance(part, int | float) else part for part in value]
        elif isinstance(value, list) and value:
            value.append(copy.deepcopy(draw.choice(value)))
    return data


def _places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from _places(value)
