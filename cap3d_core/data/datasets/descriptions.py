"""What people wrote about ScanNet's objects: ScanRefer's JSON or Nr3D's CSV."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import NonNegativeInt, StringConstraints

from cap3d_core.data.datasets.csv_table import read_table
from cap3d_core.data.datasets.files import Record, parse
from cap3d_core.data.datasets.json_stream import stream_records
from cap3d_core.errors import SettingsError

_SCANREFER = ("ScanRefer_filtered.json", "ScanRefer_filtered_train.json", "ScanRefer_filtered_val.json")
_NR3D = "nr3d.csv"

_ScanName: TypeAlias = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^scene\d{4}_\d{2}$")]


class _ScanRefer(Record):
    scene_id: _ScanName
    object_id: NonNegativeInt
    description: str


class _Nr3d(Record):
    scan_id: _ScanName
    target_id: NonNegativeInt
    utterance: str


@dataclass(frozen=True)
class Description:
    object_id: int
    text: str
    #: The file and record.
    where: str


def find_descriptions(folder: Path) -> Path | None:
    """The ScanRefer or Nr3D file that lies in `folder` under its published name."""
    found = [folder / name for name in _SCANREFER if (folder / name).is_file()][:1]
    found += [folder / _NR3D] if (folder / _NR3D).is_file() else []
    if len(found) > 1:
        raise SettingsError(f"{folder} has both ScanRefer and Nr3D: add --captions {found[0]} or --captions {found[1]}")
    return found[0] if found else None


def _records(path: Path) -> Iterator[tuple[str, int, str, str]]:
    """(scan, object, text, where)."""
    if path.suffix.lower() != ".json":
        yield from ((row.scan_id, row.target_id, row.utterance, where) for where, row in read_table(_Nr3d, path))
        return
    # ScanRefer comes in two halves with no scan in common. Either stands for both, so that any split has its captions.
    halves = {path.with_name(re.sub(r"_(train|val)\.json$", f"_{half}.json", path.name)) for half in ("train", "val")}
    for file in [path, *filter(Path.is_file, halves - {path})]:
        for number, value in stream_records(file, "[]"):
            record = parse(_ScanRefer, value, where := f"{file}, record {number}")
            yield record.scene_id, record.object_id, record.description, where


def read_descriptions(path: Path) -> dict[str, list[Description]]:
    """By scan. The text stays as it was written but for its spacing: splitting it into tokens is the scorer's job."""
    by_scan: dict[str, list[Description]] = {}
    for scan, object_id, text, where in _records(path):
        if words := text.split():
            by_scan.setdefault(scan, []).append(Description(object_id, " ".join(words), where))
    return by_scan
