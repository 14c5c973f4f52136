"""What the video and the report share: a file that takes an earlier one's place only once it is whole."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from cap3d_core.errors import InputError
from cap3d_core.files import replacing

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
        self._replacing = ExitStack()
        with self._writing():
            self._part = self._replacing.enter_context(replacing(path))
            # Find out now, and not after an hour's work, whether the file can be written.
            self._part.touch()
            self._part.unlink()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        keep = kind is None or issubclass(kind, KeyboardInterrupt)
        with self._writing(), self._replacing:
            try:
                if keep and not self._finish():
                    log.warning("%s was not written, since there was no frame", self._path)
            finally:
                self._release()
            if not keep:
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
