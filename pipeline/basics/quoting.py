"""Users' values in messages."""

import reprlib


def shown(value: object) -> str:
    """A value as a message quotes it: short, and spelt as in TOML."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return "a table"
    return reprlib.repr(list(value) if isinstance(value, tuple) else value)
