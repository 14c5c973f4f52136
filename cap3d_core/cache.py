"""Where cap3d keeps what it can make again."""

import gc
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path


def cache_dir() -> Path:
    """$CAP3D_CACHE, or `cap3d` in the user's cache folder."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cap3d"
    return Path(os.environ.get("CAP3D_CACHE") or default)


def cached_folder(kind: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The folder for `key`, which `fill` makes if need be. It appears whole or not at all."""
    folder = cache_dir() / kind / hashlib.sha256(key.encode()).hexdigest()[:24]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            new = Path(scratch) / "new"
            new.mkdir()
            fill(new)
            gc.collect()  # Models hold themselves in cycles, and the next one needs the room.
            for file in new.iterdir():  # A vehicle's power may be cut at any time.
                with file.open("ab") as opened:
                    os.fsync(opened.fileno())
            if not folder.exists():  # Another process may have finished first.
                new.rename(folder)
    return folder


def fingerprint(name: str | Path) -> str:
    """A model's name for a cache key. For a file or folder, it changes when the contents do."""
    path = Path(name)
    files = sorted(path.iterdir()) if path.is_dir() else [path] if path.is_file() else []
    return " ".join([str(name), *(f"{file.stat().st_size}@{file.stat().st_mtime_ns}" for file in files)])
