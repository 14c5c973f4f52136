"""Where cap3d keeps what it can make again."""

import gc
import hashlib
import logging
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from cap3d_core.files import sync, write_whole

log = logging.getLogger(__name__)

#: It is written last, so it also marks its folder as finished.
_CHECKSUMS = "checksums.txt"


def cache_dir() -> Path:
    """$CAP3D_CACHE, or `cap3d` in the user's cache folder."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cap3d"
    return Path(os.environ.get("CAP3D_CACHE") or default)


def _checksums(folder: Path) -> bytes:
    lines = []
    for path in sorted(set(folder.iterdir()) - {folder / _CHECKSUMS}):
        checksum = 0
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
        lines.append(f"{checksum:08x} {path.name}\n")
    return "".join(lines).encode()


def _is_whole(folder: Path) -> bool:
    """Damaged weights may still load, and then give wrong results without a word."""
    return (folder / _CHECKSUMS).is_file() and (folder / _CHECKSUMS).read_bytes() == _checksums(folder)


def cached_folder(kind: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The folder for `key`. `fill` makes it on first use, and again if it is unfinished or has been damaged."""
    folder = cache_dir() / kind / hashlib.sha256(key.encode()).hexdigest()[:24]
    if _is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not _is_whole(folder):  # Another process may have made it meanwhile.
            if (folder / _CHECKSUMS).exists():
                log.warning("%s is damaged, so it is made again", folder)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            fill(folder)
            gc.collect()  # Models hold themselves in cycles, and the next one needs the room.
            for file in folder.iterdir():
                sync(file)
            write_whole(folder / _CHECKSUMS, _checksums(folder))
    return folder


def fingerprint(name: str | Path) -> str:
    """A model's name for a cache key. For a file or folder, it changes when the contents do."""
    path = Path(name)
    files = sorted(path.iterdir()) if path.is_dir() else [path] if path.is_file() else []
    return " ".join([str(name), *(f"{file.stat().st_size}@{file.stat().st_mtime_ns}" for file in files)])
