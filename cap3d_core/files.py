"""Writing files without losing others."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cap3d_core.errors import InputError

log = logging.getLogger(__name__)


def write_whole(path: Path, text: str) -> None:
    """If the write fails, an earlier file is left as it was."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.part")
    try:
        part.write_text(text, encoding="utf-8")
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


@contextmanager
def keeping_earlier(path: Path) -> Iterator[None]:
    """For a file that is written as the work goes. If the work stops short, the file that it replaced is kept too."""
    kept = path.with_name(f"{path.name}.earlier")
    if path.is_file() and not kept.exists():  # One that is there already is from before an unfinished run.
        path.resolve().replace(kept)
    try:
        yield
    except BaseException:
        if kept.is_file():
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
