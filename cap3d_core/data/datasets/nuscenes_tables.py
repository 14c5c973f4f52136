"""nuScenes' JSON tables, 2.5 GB in the full release, as an SQLite index of the key frames. Names are nuScenes' own."""

import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import AfterValidator, Field

from cap3d_core.arrays import Array
from cap3d_core.data.datasets.files import RESTORE, Record, parse, reading
from cap3d_core.data.datasets.index import Index, cached_index
from cap3d_core.data.datasets.json_stream import stream_records
from cap3d_core.errors import InputError

_INDEX_VERSION = 1


def _pack(numbers: Any) -> bytes:
    return np.array(numbers, "<f8").tobytes()


def unpack(column: bytes) -> Array:
    """The numbers in a vector or matrix column, flat."""
    return np.frombuffer(column, "<f8")


def _xyzw(wxyz: tuple[float, ...]) -> tuple[float, ...]:
    if not any(wxyz):
        raise ValueError("a quaternion cannot be zero")
    return (*wxyz[1:], wxyz[0])


_Packed = AfterValidator(_pack)
_Vector: TypeAlias = tuple[float, float, float]
_Length: TypeAlias = Annotated[float, Field(ge=0)]
_Count: TypeAlias = Annotated[int, Field(ge=0, lt=2**53)]


class _Row(Record):
    token: str


class _Named(_Row):
    name: str


class _Placed(_Row):
    translation: Annotated[_Vector, _Packed]
    rotation: Annotated[tuple[float, float, float, float], AfterValidator(_xyzw), _Packed]


class _Sensor(_Row):
    channel: str
    modality: str


class _Calibration(_Placed):
    sensor_token: str
    camera_intrinsic: Annotated[tuple[_Vector, _Vector, _Vector] | tuple[()], _Packed]


class _Instance(_Row):
    category_token: str


class _Sample(_Row):
    scene_token: str
    timestamp: _Count


class _SampleData(_Row):
    sample_token: str
    ego_pose_token: str
    calibrated_sensor_token: str
    timestamp: _Count
    filename: str
    width: _Count
    height: _Count


class _Annotation(_Placed):
    sample_token: str
    instance_token: str
    attribute_token: Annotated[list[str], Field(alias="attribute_tokens", max_length=1), AfterValidator("".join)]
    size: Annotated[tuple[_Length, _Length, _Length], _Packed]
    prev: str
    next: str
    num_lidar_pts: _Count
    num_radar_pts: _Count


_TABLES: dict[str, type[_Row]] = {
    "category": _Named,
    "attribute": _Named,
    "scene": _Named,
    "sensor": _Sensor,
    "calibrated_sensor": _Calibration,
    "ego_pose": _Placed,
    "instance": _Instance,
    "sample": _Sample,
    "sample_data": _SampleData,
    "sample_annotation": _Annotation,
}
_MAY_BE_EMPTY = ("attribute_token", "prev", "next")

_VIEWS = """
CREATE VIEW capture AS
SELECT data.sample_token, data.timestamp * 1000 AS stamp_ns, filename, width, height, channel, modality,
       mount.token AS mount_token, mount.rotation AS mount_rotation, mount.translation AS mount_translation,
       camera_intrinsic, ego.rotation AS ego_rotation, ego.translation AS ego_translation
FROM sample_data data
JOIN ego_pose ego ON ego.token = data.ego_pose_token
JOIN calibrated_sensor mount ON mount.token = data.calibrated_sensor_token
JOIN sensor ON sensor.token = mount.sensor_token;

CREATE TABLE key_frame AS
SELECT sample.token, scene.name AS scene, lidar.stamp_ns, lidar.filename
FROM sample
JOIN scene ON scene.token = sample.scene_token
LEFT JOIN (SELECT * FROM capture WHERE channel = 'LIDAR_TOP') lidar ON lidar.sample_token = sample.token
ORDER BY scene.name, sample.timestamp;

-- `first` and `last` are the neighbours in the track, or the annotation itself at an end.
CREATE VIEW annotation AS
SELECT it.*, it.rowid AS number, instance.rowid AS track, category.name AS category, attribute.name AS attribute,
       first.translation AS first_translation, last.translation AS last_translation,
       (last_sample.timestamp - first_sample.timestamp) / 1e6 AS elapsed_s
FROM sample_annotation it
JOIN instance ON instance.token = it.instance_token
JOIN category ON category.token = instance.category_token
JOIN sample_annotation first ON first.token = coalesce(nullif(it.prev, ''), it.token)
JOIN sample_annotation last ON last.token = coalesce(nullif(it.next, ''), it.token)
JOIN sample first_sample ON first_sample.token = first.sample_token
JOIN sample last_sample ON last_sample.token = last.sample_token
LEFT JOIN attribute ON attribute.token = it.attribute_token;
"""


def _rows(path: Path, kind: type[_Row], wanted: Callable[[dict[str, Any]], bool]) -> Iterator[tuple[Any, ...]]:
    for number, record in stream_records(path, "[]"):
        if not isinstance(record, dict) or wanted(record):
            yield tuple(vars(parse(kind, record, f"{path}, record {number}")).values())


def _load(folder: Path, database: sqlite3.Connection, table: str, wanted: Callable[[dict[str, Any]], bool]) -> None:
    path, kind = folder / f"{table}.json", _TABLES[table]
    columns = kind.model_fields
    database.execute(f"CREATE TABLE {table} ({','.join(columns)})")
    with reading(path):
        database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})", _rows(path, kind, wanted))
    try:
        database.execute(f"CREATE UNIQUE INDEX {table}_token ON {table} (token)")
    except sqlite3.IntegrityError:
        (token,) = database.execute(f"SELECT token FROM {table} GROUP BY token HAVING count(*) > 1").fetchone()
        raise InputError(f"{path} has two records {token!r}: remove one, or {RESTORE}") from None
    if "sample_token" in columns:
        database.execute(f"CREATE INDEX {table}_sample ON {table} (sample_token)")


def _check_links(folder: Path, database: sqlite3.Connection, table: str) -> None:
    """A join would silently lose a record that points nowhere."""
    for column in _TABLES[table].model_fields:
        target = table if column in ("prev", "next") else column.removesuffix("_token")
        if target not in _TABLES:
            continue
        given = f"{column} != '' AND" if column in _MAY_BE_EMPTY else ""
        sql = f"SELECT token, {column} FROM {table} WHERE {given} {column} NOT IN (SELECT token FROM {target})"
        if fault := database.execute(sql).fetchone():
            where = f"{folder / table}.json, record {fault[0]!r}"
            raise InputError(f"{where}: {column} {fault[1]!r} is not in {target}.json: correct it, or {RESTORE}")


def _fill(folder: Path, database: sqlite3.Connection) -> None:
    # Nine in ten records of the two largest tables belong to the unlabelled sweeps between key frames.
    _load(folder, database, "sample_data", lambda record: bool(record.get("is_key_frame", True)))
    poses = {token for (token,) in database.execute("SELECT ego_pose_token FROM sample_data")}
    _load(folder, database, "ego_pose", lambda record: str(record.get("token")) in poses)
    for table in _TABLES:
        if table not in ("sample_data", "ego_pose"):
            _load(folder, database, table, lambda record: True)
    for table in _TABLES:
        _check_links(folder, database, table)
    database.executescript(_VIEWS)
    if fault := database.execute("SELECT token FROM key_frame WHERE stamp_ns IS NULL").fetchone():
        raise InputError(f"{folder / 'sample_data.json'} has no LIDAR_TOP key frame for sample {fault[0]!r}: {RESTORE}")


def open_tables(folder: Path) -> Index:
    """Query `key_frame`, and `capture` and `annotation` by sample_token. Rotations are stored as x, y, z, w."""
    sources = [folder / f"{table}.json" for table in _TABLES]
    return cached_index("nuscenes", _INDEX_VERSION, sources, partial(_fill, folder))
