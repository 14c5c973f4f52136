"""Delimited text, as a program wrote it or as a spreadsheet saved it again."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

from cap3d_core.data.datasets.files import R, parse, reading
from cap3d_core.errors import InputError

_MAX_HEADER_LINE = 20


def _find_header(file: TextIO, columns: Sequence[str], path: Path) -> tuple[int, str, list[str]]:
    """Its line number, delimiter and names. Titles may come before it."""
    for number, line in enumerate(islice(file, _MAX_HEADER_LINE), 1):
        for delimiter in ",;\t":
            names = [name.strip().strip('"').strip().lower().replace(" ", "_") for name in line.split(delimiter)]
            if all(names.count(column) == 1 for column in columns):
                return number, delimiter, names
    raise InputError(
        f"{path} has no header with one each of {', '.join(columns)}: check that it is the right file, "
        "and save it as CSV in UTF-8"
    )


def read_table(kind: type[R], path: Path) -> Iterator[tuple[str, R]]:
    """Each row that is not empty, after the words that name it in errors. The fields of `kind` are the columns."""
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        header_line, delimiter, names = _find_header(file, list(kind.model_fields), path)
        rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        where = f"{path}, line {header_line + 1}"
        try:
            for row in rows:
                if any(cells := [cell.strip() for cell in row]):
                    if any(cells[len(names) :]):
                        raise InputError(f"{where} has more cells than the header: quote text that has a {delimiter!r}")
                    yield where, parse(kind, dict(zip(names, cells, strict=False)), where)
                where = f"{path}, line {header_line + rows.line_num + 1}"
        except csv.Error as error:
            raise InputError(f"{where} is not valid CSV ({error}): check its quotation marks") from None
