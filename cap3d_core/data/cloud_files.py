"""Single point clouds: PCD, PLY, and the bare float tables of KITTI and nuScenes."""

import codecs
import re
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.errors import InputError
from cap3d_core.sensors.base_frame import OPTICAL_T_UPRIGHT, UPRIGHT_SUFFIX, is_optical
from cap3d_core.sensors.clouds import check_point_count, make_cloud
from cap3d_core.sensors.frame import Frame

SUFFIXES = (".pcd", ".ply", ".bin")
_MAX_HEADER_BYTES = 65_536
_MAX_POINT_BYTES = 4096
_CUT_SHORT = "it holds less data than its header says"


def read_cloud_file(path: Path | str) -> Frame:
    """In the file's own axes, unless they are a depth camera's, which are turned upright. The stamp is zero."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file: check the path")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a point cloud file: give one that ends in {', '.join(SUFFIXES)}")
    try:
        table = {".pcd": _read_pcd, ".ply": _read_ply, ".bin": _read_bin}[path.suffix.lower()](path)
        cloud = make_cloud({name.lower(): table[name] for name in table.dtype.names or ()})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, KeyError, IndexError, TypeError, RuntimeError, OverflowError, struct.error) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is malformed ({cause}): export it again") from None
    frame_id, points = "lidar", cloud.points
    if is_optical(frame_id, points):
        frame_id, points = frame_id + UPRIGHT_SUFFIX, OPTICAL_T_UPRIGHT.pose.inverse().apply(points)
    return Frame(0, frame_id, points, intensity=cloud.intensity, colours=cloud.colours)


def _read_header(file: BinaryIO, last_line: bytes) -> tuple[str, int]:
    """The header's text and where it starts. The file is left just after it."""
    head = file.read(_MAX_HEADER_BYTES)
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    end = re.search(rb"^" + last_line + rb".*\n?", head, re.MULTILINE)
    if end is None:
        raise ValueError(f"its header has no {last_line.decode()} line")
    file.seek(end.end())
    return head[start : end.end()].decode("latin-1"), start


def _read_pcd(path: Path) -> Array:
    from pypcd4 import MetaData, PointCloud

    with path.open("rb") as file:
        header, start = _read_header(file, b"DATA")
        metadata = MetaData.parse_header(header.splitlines())
        check_point_count(metadata.points)
        if sum(size * count for size, count in zip(metadata.size, metadata.count, strict=True)) > _MAX_POINT_BYTES:
            raise ValueError(f"a point has more than {_MAX_POINT_BYTES} bytes")
        dtype, left = metadata.build_dtype(), path.stat().st_size - file.tell()
        size = metadata.points * dtype.itemsize
        if not metadata.points:
            return np.empty(0, dtype)
        if metadata.data.value == "ascii":  # pypcd4 accepts only single spaces between values.
            table = np.loadtxt(file, dtype, ndmin=1) if left else np.empty(0, dtype)
        elif metadata.data.value == "binary":
            table = np.fromfile(file, dtype, min(size, left) // dtype.itemsize)
        else:
            packed, unpacked = struct.unpack("<II", file.read(8))
            # LZF cannot shrink anything a hundredfold.
            if packed > left or unpacked != size or unpacked > 100 * packed:
                raise ValueError(_CUT_SHORT)
            file.seek(start)
            table = PointCloud.from_fileobj(file).pc_data
    if len(table) < metadata.points:
        raise ValueError(_CUT_SHORT)
    return table


def _read_ply(path: Path) -> Array:
    from plyfile import PlyData, PlyElementParseError, PlyParseError

    with path.open("rb") as file:
        header, start = _read_header(file, b"end_header")
    counts = {name: int(count) for name, count in re.findall(r"element\s+(\S+)\s+(\d+)", header)}
    check_point_count(counts.get("vertex", 0))
    if sum(counts.values()) > path.stat().st_size:
        raise ValueError(_CUT_SHORT)

    def read(face_lengths: dict[str, int]) -> Array:
        with path.open("rb") as file:
            file.seek(start)
            return PlyData.read(file, known_list_len={"face": face_lengths})["vertex"].data

    try:
        try:  # A mesh of triangles can be mapped into memory; any other has to be parsed face by face.
            return read({"vertex_indices": 3, "vertex_index": 3})
        except PlyElementParseError:
            return read({})
    except PlyParseError as error:
        raise ValueError(error) from None


def _read_bin(path: Path) -> Array:
    """KITTI's rows are x, y, z and intensity. nuScenes and Lyft add the beam's number, by which they are told apart."""
    size = path.stat().st_size
    start = np.fromfile(path, "<f4", min(size // 20, 1000) * 5)
    has_beam = size % 20 == 0 and (path.name.endswith(".pcd.bin") or np.isin(start[4::5], np.arange(256)).all())
    names = ("x", "y", "z", "intensity", "ring")[: 5 if has_beam else 4]
    if size % (4 * len(names)):
        raise ValueError(f"{size:,} bytes are not whole rows of 4 or 5 float32 values")
    check_point_count(size // (4 * len(names)))
    return np.fromfile(path, [(name, "<f4") for name in names])
