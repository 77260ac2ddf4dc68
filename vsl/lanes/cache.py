"""The on-disk cache. It is disposable: an entry that is missing, damaged or unwritable only costs time.

Entries are unpickled and run, so only those that no other user could have written are read.
"""

import hashlib
import os
import pickle
import stat
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

MOST_ENTRIES = 8000


def folder() -> Path:
    if chosen := os.environ.get("CHANNELRAY_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("channelray")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:40]


@cache
def fingerprint(package: Path) -> str:
    """Changes with any source file in a folder."""
    total = hashlib.sha256()
    for parent, folders, names in os.walk(package):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        for name in sorted(names):
            if name.endswith((".py", ".lark")):
                with open(os.path.join(parent, name), "rb", buffering=0) as file:
                    total.update(file.read())
    return total.hexdigest()


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def _is_private(status: os.stat_result) -> bool:
    # Windows has access lists in place of these, and keeps others out of a user's own folders.
    return sys.platform == "win32" or (
        status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    )


def _private_folder() -> Path:
    """Where others can write, each user has a folder inside. Raises OSError if there can be none."""
    home = folder()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_private(home.stat()):
        home /= f"user-{os.geteuid()}"
        home.mkdir(mode=0o700, exist_ok=True)
        if not _is_private(home.lstat()):
            raise PermissionError(home)
    return home


def _open_entry(path: str, flags: int) -> int:
    """Follows no link, and waits for no pipe."""
    return os.open(path, flags if sys.platform == "win32" else flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)


def read(key: str) -> Any | None:
    try:
        with open(_private_folder() / f"{key}.kernel", "rb", opener=_open_entry) as file:
            # Of the open file, so that no other can be put in its place.
            status = os.fstat(file.fileno())
            stored = file.read() if _is_private(status) and stat.S_ISREG(status.st_mode) else b""
    except OSError:
        return None
    checksum, payload = stored[:32], stored[32:]
    return pickle.loads(payload) if checksum == _checksum(key, payload) else None


def write(key: str, value: Any) -> None:
    """The entry appears whole or not at all, so renders can share the folder."""
    payload = pickle.dumps(value)
    with suppress(OSError):
        home = _private_folder()
        _trim(home)
        partial = home / f"{key}.{os.urandom(6).hex()}.kernel"
        try:
            with open(partial, "xb", opener=_open_entry) as file:
                file.write(_checksum(key, payload) + payload)
            partial.replace(home / f"{key}.kernel")
        finally:
            partial.unlink(missing_ok=True)


@cache
def _trim(home: Path) -> None:
    entries = [entry for entry in os.scandir(home) if entry.name.endswith(".kernel")]
    if len(entries) > MOST_ENTRIES:
        for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: -MOST_ENTRIES // 2]:
            os.unlink(entry)
