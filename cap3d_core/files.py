"""Writing files without losing others."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from cap3d_core.errors import InputError

log = logging.getLogger(__name__)


def sync(path: Path) -> None:
    """Wait until a file is on the disk. A vehicle's power may be cut at any time."""
    with path.open("ab") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the place of `path`. After an error, or with no draft, `path` stays."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.unlink(missing_ok=True)  # A killed run leaves one.
    try:
        yield draft
        if draft.exists():
            sync(draft)
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def keeping_earlier(path: Path) -> Iterator[None]:
    """For a file that is written as the work goes. If the work stops short, the file that it replaced is kept too."""
    if not path.is_file():
        yield
        return
    path = path.resolve()
    names = (f"{path.name}.earlier" + (f".{number}" if number > 1 else "") for number in count(1))
    kept = next(each for each in map(path.with_name, names) if not each.exists())
    path.rename(kept)
    try:
        yield
    except BaseException:
        log.warning("%s is unfinished; the file that it replaced is now %s", path, kept)
        raise
    kept.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse output files that would replace an input, a recording, labels or each other."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file to write")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a device or a pipe: name a file to write")
        precious = path.exists() and path.name.endswith((".mcap", ".db3", ".bag", "metadata.yaml", "truth.jsonl"))
        if path.resolve() in taken or precious:
            raise InputError(f"writing {path} could replace an input, results or labels: choose another name")
        taken.add(path.resolve())
