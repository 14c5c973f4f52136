"""Reading a dataset's files, with errors that name the file and the record."""

import json
import logging
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from cap3d_core.arrays import Array
from cap3d_core.errors import InputError
from cap3d_core.geometry.camera import Pinhole

log = logging.getLogger(__name__)

RESTORE = "restore it from the dataset's source"


class Record(BaseModel):
    """The keys that are used; a file may have more."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


R = TypeVar("R", bound=Record)


def parse(kind: type[R], value: Any, where: str) -> R:
    """Validate one record; `where` names it in errors."""
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"])) or "the record"
        cause = "is missing" if fault["type"] == "missing" else f"cannot be {fault['input']!r:.60} ({fault['msg']})"
        raise InputError(f"{where}: {key} {cause}: correct it, or {RESTORE}") from None


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn what the libraries raise for a missing or damaged file into one line that names it."""
    faults += (ValueError, KeyError, EOFError, RecursionError, zipfile.BadZipFile, zlib.error)
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} is missing: check the path, or {RESTORE}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again with the encoding UTF-8") from None
    except faults as error:
        raise InputError(f"{path} is damaged ({' '.join(str(error).split()):.120}): {RESTORE}") from None


def read_record(kind: type[R], path: Path) -> R:
    """A JSON file that holds one record."""
    with reading(path):
        return parse(kind, json.loads(path.read_bytes()), str(path))


def read_rows(path: Path, columns: int) -> Array:
    """(N, `columns` or more) finite numbers from a .npy file, or from the first array in a .npz file."""
    with reading(path), path.open("rb") as file:
        rows = np.load(file, allow_pickle=False)
        if not isinstance(rows, np.ndarray):
            rows = next(iter(rows.values()), np.empty(()))
    if rows.shape == (0,):
        return np.empty((0, columns))
    if rows.ndim != 2 or rows.shape[1] < columns or rows.dtype.kind not in "fiu":
        raise InputError(f"{path} holds {rows.dtype} of shape {rows.shape}, not rows of {columns} numbers: {RESTORE}")
    if not (finite := np.isfinite(rows[:, :columns])).all():
        raise InputError(f"{path}, row {finite.all(axis=1).argmin() + 1} is not finite: correct it, or {RESTORE}")
    return rows


def read_image(path: Path, lens: Pinhole) -> Array | None:
    """(height, width, 3) RGB bytes, or None if the file is corrupt."""
    with reading(path):
        data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION) if data.size else None
    if image is None:
        log.warning("%s is not a readable image, so it is left out", path)
        return None
    if image.shape[:2] != (lens.height, lens.width):
        sizes = f"{image.shape[1]} x {image.shape[0]} pixels, and its calibration is for {lens.width} x {lens.height}"
        raise InputError(f"{path} has {sizes}: correct that, or {RESTORE}")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
