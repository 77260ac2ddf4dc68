"""Memoisation of the last geometry that `render` built, for programs that render in a loop.

Objects are compared by content, arrays and all, so nothing has to be marked as changed.
"""

import hashlib
import os
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from pipeline.geometry import Geometry, flatten
from pipeline.scene.schema import Scene
from pipeline.scene.snapshots import snapshot_of
from vsl.diagnostics import UserError
from vsl.inputs import Stamp, note_read, noting, stamp_of

# Comparing with a copy is quickest. An array of more bytes than this is hashed, to save the memory.
_MOST_COPIED = 32 << 20
# A file that is newer could change again and keep its stamp, since clocks of file systems are coarse.
_SETTLED_NANOSECONDS = 2 * 10**9


class _Entry(NamedTuple):
    contents: list[bytearray]
    stamps: dict[str, Stamp | None]
    # The scene's time, if a model may have animations of its own.
    moment: float | None
    geometry: Geometry

    def holds(self, scene: Scene, contents: list[bytes | memoryview]) -> bool:
        is_same = self.contents == contents and self.moment in (None, scene.time)
        return is_same and all(stamp_of(path) == old for path, old in self.stamps.items())


# A render takes the entry out while it works, so no two threads share a geometry.
_kept: dict[None, _Entry] = {}
# Only one thread at a time can tell which files it reads.
_reading = threading.Lock()


def _contents_of(scene: Scene) -> list[bytes | memoryview]:
    """Empty if the objects hold something that cannot be compared."""
    buffers: list[pickle.PickleBuffer] = []
    if (snapshot := snapshot_of(scene.objects)) is None:
        return []
    try:
        # Files may be named from the current folder.
        plain = pickle.dumps((os.getcwd(), snapshot.grids), 5, buffer_callback=buffers.append)
    except (pickle.PicklingError, TypeError, AttributeError, OSError):
        return []
    parts = [memoryview(snapshot.values), memoryview(plain), *(buffer.raw() for buffer in buffers)]
    return [part if len(part) <= _MOST_COPIED else hashlib.sha256(part).digest() for part in parts]


def _built(scene: Scene, contents: list[bytes | memoryview], threads: int) -> _Entry:
    stamps: dict[str, Stamp | None] = {}
    copies, settled = list(map(bytearray, contents)), time.time_ns() - _SETTLED_NANOSECONDS
    with _reading, noting(stamps), scene.locating_meshes():
        flat = flatten(scene.objects)
    is_settled = all(stamp is None or stamp.modified < settled for stamp in stamps.values())
    return _Entry(
        copies if is_settled else [], stamps, scene.time if scene.may_play else None, Geometry(flat, threads)
    )


@contextmanager
def kept_geometry(scene: Scene, threads: int) -> Iterator[Geometry | None]:
    """None if the objects have a fault, which compiling reports together with any others."""
    entry, contents = _kept.pop(None, None), _contents_of(scene)
    if not (entry and entry.holds(scene, contents)):
        # Frees the old geometry before the new one is built.
        entry = None
        with suppress(UserError):
            entry = _built(scene, contents, threads)
    for path in entry.stamps if entry else ():
        note_read(path)
    yield entry.geometry if entry else None
    if entry and entry.contents:
        _kept[None] = entry
