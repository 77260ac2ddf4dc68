"""Opens a scene file of any kind."""

import os
from collections.abc import Iterable
from importlib import import_module

from pipeline.scene.schema import Scene
from vsl.diagnostics import error

# Each module has `read(path)`, which gives what a TOML file would hold, and its origin.
READERS = {
    ".toml": "pipeline.scene.toml",
    ".nff": "pipeline.scene.nff",
}


def load(path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Scene:
    """The scene in a file, changed by `overrides` such as "render.depth=3"."""
    path = os.fspath(path)
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in READERS:
        raise error(f"a scene file's name must end in one of {', '.join(READERS)}", path)
    data, origin = import_module(READERS[suffix]).read(path)
    for setting in overrides:
        from pipeline.scene.overrides import apply

        apply(setting, data, origin)
    return Scene.from_dict(data, origin)
