"""Telling a room from a street, and its walls from its furniture."""

import math

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.engines.zeroshot.things import heading_of
from cap3d_core.sensors.frame import Frame
from cap3d_core.settings import Settings

#: A cloud that reaches less far than the first is of a room, and one that passes the second is not.
_ROOM_M, _STREET_M = 12.0, 20.0
_SAMPLE = 4000


def sweep_of(frame: Frame, settings: Settings, was_indoors: bool = False) -> Sweep:
    indoors = _is_indoors(frame, was_indoors) if settings.scene == "auto" else settings.scene == "room"
    return Sweep(frame, settings.max_range_m, indoors)


def _is_indoors(frame: Frame, was: bool) -> bool:
    """Between the two limits, or without points, the answer stays as it `was`."""
    sample = frame.points[:: len(frame.points) // _SAMPLE + 1]
    if not len(sample):
        return was
    reach_m = np.quantile(np.linalg.norm(sample[:, :2] - np.median(sample[:, :2], axis=0), axis=1), 0.98)
    return bool(reach_m < (_STREET_M if was else _ROOM_M))


def furniture_points(sweep: Sweep) -> Array:
    """(N,) whether each point is neither floor nor wall. A wall is a wide, tall plane with little behind it."""
    free = sweep.raised & (sweep.heights < 2.3)
    sample = np.flatnonzero(free)
    sample = sample[:: len(sample) // _SAMPLE + 1]
    if len(sample) < 100:
        return free
    yaw = heading_of(sweep.points[sample, :2])
    for angle in yaw + np.arange(4) * math.pi / 2:
        normal = np.array([math.cos(angle), math.sin(angle)], np.float32)
        along = (sweep.points[:, :2] - sweep.origin[:2].astype(np.float32)) @ normal
        far_m = float(np.quantile(along[sample], 0.97))
        thickness_m = 0.05 + 0.02 * abs(far_m)  # Depth noise grows with distance.
        wall = sample[np.abs(along[sample] - far_m) < thickness_m]
        wide = np.ptp(sweep.points[wall, :2] @ (-normal[1], normal[0])) > 1.0 if len(wall) else False
        if wide and len(wall) > 0.045 * len(sample) and np.ptp(sweep.heights[wall]) > 0.6:
            free &= along < np.median(along[wall]) - thickness_m
    return free
