"""Reads sensor_msgs/CameraInfo, and turns a distorted image into a pinhole one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.errors import InputError
from cap3d_core.geometry.camera import Pinhole

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt")
_RADIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "")


@dataclass(frozen=True)
class Calibration:
    #: A size of zero stands for that of the image, whatever it is.
    lens: Pinhole
    #: OpenCV's coefficients; empty if there is nothing to correct.
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    #: Added to a point in the optical frame. The second camera of a stereo pair keeps its baseline here.
    offset_m: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def for_size(self, width: int, height: int) -> Calibration:
        """For an image that was binned or resized after calibration."""
        if not self.lens.width * self.lens.height:
            return replace(self, lens=replace(self.lens, width=width, height=height))
        return replace(self, lens=self.lens.resized(width, height))

    def rectify(self, image: Array) -> Array:
        """The image as `lens` would have seen it."""
        if not self.distortion:
            return image
        whole, fraction = _rectification_maps(self)
        return cv2.remap(image, whole, fraction, cv2.INTER_LINEAR)


def read_calibration(info: Any, rectified: bool) -> Calibration:
    """P describes a rectified image, and K and D a raw one. Where only one of K and P is filled in, it serves."""
    k, p = np.column_stack([np.reshape(info.k, (3, 3)), np.zeros(3)]), np.reshape(info.p, (3, 4))
    usable = [each for each in ((p, k) if rectified else (k, p)) if _is_projection(each)]
    if not usable:
        raise InputError("its camera_info has no focal length: calibrate the camera")
    (fx, _, cx, _), (_, fy, cy, _) = usable[0][:2].tolist()
    roi = info.roi
    width, height = (roi.width, roi.height) if roi.width and roi.height else (info.width, info.height)
    lens = Pinhole(fx, fy, cx - roi.x_offset, cy - roi.y_offset, width, height)
    tx, ty, tz = usable[0][:, 3].tolist()
    offset_m = ((tx - cx * tz) / fx, (ty - cy * tz) / fy, tz)
    if rectified:
        return Calibration(lens, offset_m=offset_m)
    return Calibration(lens, *_distortion(info.distortion_model, tuple(map(float, info.d))), offset_m)


def _is_projection(matrix: Array) -> bool:
    return bool(np.isfinite(matrix).all() and matrix[0, 0] > 1 and matrix[1, 1] > 1)


def _distortion(model: str, coefficients: tuple[float, ...]) -> tuple[tuple[float, ...], bool]:
    """Padded to OpenCV's length, and whether they are a fisheye's, which distorts even when all are zero."""
    fisheye = model in _FISHEYE_MODELS
    if not coefficients or not (fisheye or any(coefficients)):
        return (), False
    if not (fisheye or model in _RADIAL_MODELS) or not np.isfinite(coefficients).all():
        raise InputError(f"its '{model}' distortion is not usable: give plumb_bob, rational_polynomial or equidistant")
    return (coefficients + (0.0,) * 14)[: 4 if fisheye else 14], fisheye


@lru_cache(maxsize=16)
def _rectification_maps(calibration: Calibration) -> tuple[Array, Array]:
    lens = calibration.lens
    make = cv2.fisheye.initUndistortRectifyMap if calibration.fisheye else cv2.initUndistortRectifyMap
    size = (lens.width, lens.height)
    return make(lens.matrix, np.array(calibration.distortion), np.eye(3), lens.matrix, size, cv2.CV_16SC2)
