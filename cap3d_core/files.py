"""Writing files without losing others."""

from collections.abc import Iterable
from pathlib import Path

from cap3d_core.errors import InputError


def write_whole(path: Path, text: str) -> None:
    """If the write fails, an earlier file is left as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.part")
    try:
        part.write_text(text, encoding="utf-8")
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse output files that would replace an input, a recording, labels or each other."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file to write")
        precious = path.exists() and path.name.endswith((".mcap", ".db3", ".bag", "metadata.yaml", "truth.jsonl"))
        if path.resolve() in taken or precious:
            raise InputError(f"writing {path} could replace an input, results or labels: choose another name")
        taken.add(path.resolve())
