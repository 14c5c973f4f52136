"""One frame of a cap3d dataset: STEM.npz is the cloud, STEM.json the calibration and poses, STEM_K.jpg the images."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from cap3d_core.data.datasets.files import Record, read_image, read_record, reading
from cap3d_core.geometry.camera import Pinhole
from cap3d_core.geometry.pose import Pose
from cap3d_core.sensors.frame import Frame, View
from cap3d_core.sensors.images import encode_image

_Row: TypeAlias = tuple[float, float, float, float]
_Matrix: TypeAlias = tuple[_Row, _Row, _Row, _Row]


class _View(Record):
    name: str
    stamp_ns: int
    lens: Pinhole
    camera_T_base: _Matrix


class _Frame(Record):
    stamp_ns: int
    frame_id: str
    origin: tuple[float, float, float]
    odom_T_base: _Matrix | None
    views: list[_View]


def _image_path(stem: Path, number: int) -> Path:
    return stem.with_name(f"{stem.name}_{number}.jpg")


def save_frame(stem: Path, frame: Frame) -> None:
    """A view whose image is corrupt is left out. The cloud is not compressed: floats shrink little, and load slowly."""
    arrays: dict[str, Any] = {"points": frame.points, "intensity": frame.intensity, "colours": frame.colours}
    np.savez(stem.with_suffix(".npz"), **{name: array for name, array in arrays.items() if array is not None})
    views: list[dict[str, Any]] = []
    for view in frame.views:
        if view.image is not None:
            _image_path(stem, len(views)).write_bytes(encode_image(view.image))
            pose = view.camera_T_base.matrix
            views.append(
                {"name": view.name, "stamp_ns": view.stamp_ns, "lens": asdict(view.lens), "camera_T_base": pose}
            )
    record = {
        "stamp_ns": frame.stamp_ns,
        "frame_id": frame.frame_id,
        "origin": frame.origin,
        "odom_T_base": frame.odom_T_base.matrix if frame.odom_T_base else None,
        "views": views,
    }
    stem.with_suffix(".json").write_text(json.dumps(record, default=lambda array: array.tolist()), encoding="utf-8")


def load_frame(stem: Path) -> Frame:
    record, cloud_path = read_record(_Frame, stem.with_suffix(".json")), stem.with_suffix(".npz")
    with reading(cloud_path), cloud_path.open("rb") as file, np.load(file, allow_pickle=False) as cloud:
        points, intensity, colours = cloud["points"], cloud.get("intensity"), cloud.get("colours")
        if points.shape[1:] != (3,) or not np.isfinite(points := points.astype(np.float32, copy=False)).all():
            raise ValueError("its points are not rows of three finite numbers")
    views = []
    for number, view in enumerate(record.views):
        decode = partial(read_image, _image_path(stem, number), view.lens)
        views.append(View(view.name, view.stamp_ns, view.lens, Pose.from_matrix(view.camera_T_base), decode))
    odom_T_base = Pose.from_matrix(record.odom_T_base) if record.odom_T_base else None
    origin = np.array(record.origin)
    return Frame(record.stamp_ns, record.frame_id, points, tuple(views), origin, odom_T_base, intensity, colours)
