"""The users' files that this process has read or tried to read, and the state in which it found them.

It lets a command refuse to write over a file that only a model or a shader names, and tells what to watch.
"""

import os
from typing import NamedTuple


class Stamp(NamedTuple):
    """Differs after any edit, even one that renames another file into place or restores the date."""

    size: int
    inode: int
    modified: int
    status_changed: int


files_read: dict[str, Stamp | None] = {}


def stamp_of(path: str) -> Stamp | None:
    """None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return Stamp(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def note_read(path: str | os.PathLike[str]) -> None:
    """Call it before reading, so that an edit made during the reading counts as a change."""
    path = os.path.abspath(path)
    files_read.setdefault(path, stamp_of(path))
