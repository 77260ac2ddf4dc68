"""The on-disk cache. It is disposable: an entry that is missing, damaged or unwritable only costs time."""

import hashlib
import os
import pickle
import threading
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


def read(key: str) -> Any | None:
    try:
        stored = (folder() / f"{key}.kernel").read_bytes()
    except OSError:
        return None
    checksum, payload = stored[:32], stored[32:]
    return pickle.loads(payload) if checksum == _checksum(key, payload) else None


def write(key: str, value: Any) -> None:
    """The entry appears whole or not at all, so renders can share the folder."""
    payload, home = pickle.dumps(value), folder()
    partial = home / f"{key}.{os.getpid()}.{threading.get_ident()}.kernel"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        _trim(home)
        partial.write_bytes(_checksum(key, payload) + payload)
        partial.replace(home / f"{key}.kernel")
    except OSError:
        with suppress(OSError):
            partial.unlink()


@cache
def _trim(home: Path) -> None:
    entries = [entry for entry in os.scandir(home) if entry.name.endswith(".kernel")]
    if len(entries) > MOST_ENTRIES:
        for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: -MOST_ENTRIES // 2]:
            os.unlink(entry)
