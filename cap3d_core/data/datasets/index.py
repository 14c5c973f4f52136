"""SQLite indexes of files that are too large to parse on every run. They are kept in the user's cache folder."""

import logging
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from cap3d_core.cache import cache_dir, fingerprint
from cap3d_core.data.datasets.dataset import digest
from cap3d_core.errors import InputError
from cap3d_core.files import replacing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Index:
    path: Path

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Each query has its own connection, because one cannot be shared with a data loader's forked workers."""
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1&mode=ro", uri=True)) as database:
                database.row_factory = sqlite3.Row
                return database.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise InputError(f"the index {self.path} cannot be read ({error}): delete it, and run again") from None


def cached_index(kind: str, version: int, sources: Sequence[Path], fill: Callable[[sqlite3.Connection], None]) -> Index:
    """The index of `sources`. `fill` makes it on first use, and again when they or `version` have changed."""
    folder = cache_dir().resolve() / "indexes"
    files = [source.resolve() for source in sources]
    stem = f"{kind}-{digest(str(files))}"
    path = folder / f"{stem}-{digest(str([version, *map(fingerprint, files)]))}.sqlite"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{stem}.lock"):  # Of a training run's processes, one builds and the others wait.
            if not path.exists():
                log.info("indexing %s, once, into %s", os.path.commonpath(sources), path)
                for outdated in folder.glob(f"*{stem}-*"):
                    outdated.unlink()
                _build(path, fill)
    return Index(path)


def _build(path: Path, fill: Callable[[sqlite3.Connection], None]) -> None:
    try:
        with replacing(path) as draft, closing(sqlite3.connect(draft)) as database:
            database.execute("PRAGMA journal_mode = OFF")  # The draft's renaming is the transaction.
            fill(database)
            database.commit()
    except sqlite3.OperationalError as error:
        raise InputError(f"{path} cannot be written ({error}): free some space, or set CAP3D_CACHE") from None
