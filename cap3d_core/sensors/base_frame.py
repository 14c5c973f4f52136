"""Chooses the frames of REP 105 from whatever a rig's transforms call them."""

from collections.abc import Sequence

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.sensors.transforms import Sample, TransformBuffer

BASE_NAMES = ("base_link", "base_footprint")
ODOM_NAMES = ("odom", "odom_combined")
MAP_NAMES = ("map", "world")
#: From x forward and z up to z forward and y down.
OPTICAL_T_UPRIGHT = Sample((0.5, -0.5, 0.5, 0.5), (0.0, 0.0, 0.0))
UPRIGHT_SUFFIX = "_upright"


def find_frame(transforms: TransformBuffer, start: str, names: Sequence[str]) -> str | None:
    """The first of `names`, bare or after a robot's prefix, that is linked to `start`. Its ancestors come first."""
    frames = transforms.lineage(start) + transforms.linked(start)
    return next((frame for name in names for frame in frames if f"/{frame}".endswith((f"/{name}", f"_{name}"))), None)


def find_mount(transforms: TransformBuffer, sensor: str) -> str:
    """For want of a base frame: the outermost body frame that the sensor is bolted to, or else its own."""
    mounts = [
        frame
        for frame in transforms.lineage(sensor)
        if transforms.is_static(frame, sensor) and "optical" not in frame and frame not in ODOM_NAMES + MAP_NAMES
    ]
    return mounts[-1] if mounts else sensor


def is_optical(frame: str, points: Array) -> bool:
    """By its name, or by its (N, 3) points: a depth camera sees only along z, and a LiDAR never only upwards."""
    if "optical" in frame:
        return True
    sample = points[:: len(points) // 500 + 1]
    if not len(sample) or sample[:, 2].min() <= 0:
        return False
    x, y, z = np.median(np.abs(sample), axis=0)
    return bool(z > max(x, y))
