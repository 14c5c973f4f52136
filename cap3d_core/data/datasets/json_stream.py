"""The records of a JSON file of any size, in bounded memory.

The standard decoder parses each record. Unlike ijson it takes NaN, which Python writes for an unknown speed.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TextIO

from cap3d_core.data.datasets.files import RESTORE, reading
from cap3d_core.errors import InputError

#: Characters. Real records have a few thousand at most.
MAX_RECORD = 1 << 20

_MARK = re.compile(r"\s*(\S?)\s*")
_DECODER = json.JSONDecoder()


class _Window:
    """The text from `at` on. It always holds the whole of the next record, so a fault in it is a fault in the file."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._text, self._at, self._ended = file, "", 0, False
        self.lines_before = 0
        self._slide()

    def _slide(self) -> None:
        more = self._file.read(4 * MAX_RECORD)
        self.lines_before += self._text.count("\n", 0, self._at)
        self._text, self._at, self._ended = self._text[self._at :] + more, 0, not more

    def skip(self, mark: str) -> bool:
        """Pass `mark` if it comes next. The empty mark is the end of the file."""
        match = _MARK.match(self._text, self._at)
        if match and match[1] == mark:
            self._at = match.end()
            return True
        return False

    def expect(self, mark: str, wanted: str) -> None:
        if not self.skip(mark):
            raise json.JSONDecodeError(f"Expecting {wanted}", self._text, self._at)

    def value(self) -> Any:
        if len(self._text) - self._at < MAX_RECORD and not self._ended:
            self._slide()
        value, self._at = _DECODER.raw_decode(self._text, self._at)
        return value


def stream_records(path: Path, brackets: Literal["[]", "{}"]) -> Iterator[tuple[Any, Any]]:
    """(number from 1, record) for a file that is one list, or (key, record) for a file that is one object."""
    with reading(path), path.open(encoding="utf-8-sig") as file:
        window, number = _Window(file), 0
        if not window.skip(brackets[0]):
            raise InputError(f"{path} does not start with '{brackets[0]}': check that it is the right file, in UTF-8")
        try:
            while not window.skip(brackets[1]):
                if number:
                    window.expect(",", f"',' or '{brackets[1]}'")
                key = number = number + 1
                if brackets == "{}":
                    key = window.value()
                    window.expect(":", "':'")
                yield key, window.value()
            window.expect("", "the end of the file")
        except json.JSONDecodeError as error:
            where = f"{path}, line {window.lines_before + error.lineno}, near record {number}"
            cause = f"is not valid JSON ({error.msg}), or is longer than {MAX_RECORD:,} characters"
            raise InputError(f"{where} {cause}: correct it, or {RESTORE}") from None
