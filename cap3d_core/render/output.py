"""What the video and the report share: a file that takes an earlier one's place only once it is whole."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import TypeVar

from cap3d_core.errors import InputError

log = logging.getLogger(__name__)

#: How long a frame that is unrelated to its neighbours stays up, so that its captions can be read.
HOLD_MS = 2000

_Self = TypeVar("_Self", bound="Output")


class Output(ABC):
    """A context manager. Ctrl-C keeps what has been written so far; any other failure changes nothing on disk."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file to write")
        self._part = path.with_name(f".{path.name}.part")
        # Find out now, and not after an hour's work, whether the file can be written.
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._part.touch()
            self._part.unlink()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, _: object, __: TracebackType | None) -> None:
        try:
            if kind is None or issubclass(kind, KeyboardInterrupt):
                with self._writing():
                    if self._finish():
                        self._part.replace(self._path)
                    else:
                        log.warning("%s was not written, since there was no frame", self._path)
        finally:
            self._release()
            self._part.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write {self._path}: {error.strerror}; choose another place") from None

    @abstractmethod
    def _finish(self) -> bool:
        """Complete `self._part`; False if there is nothing to put in it."""

    def _release(self) -> None:  # noqa: B027
        """Close whatever is still open, whether or not the file was finished."""
