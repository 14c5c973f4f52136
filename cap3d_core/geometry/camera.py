"""The pinhole model. Images are rectified as they are decoded, so nothing downstream knows of distortion."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from cap3d_core.arrays import Array
from cap3d_core.geometry.box import EDGES

NEAR_M = 0.1


@njit(cache=True)
def _project_edges(corners: Array, fx: float, fy: float, cx: float, cy: float) -> Array:
    segments, count = np.empty((len(EDGES), 2, 2)), 0
    for edge in EDGES:
        if max(corners[edge[0], 2], corners[edge[1], 2]) > NEAR_M:
            for end in range(2):
                (x, y, z), (other_x, other_y, other_z) = corners[edge[end]], corners[edge[1 - end]]
                cut = (NEAR_M - z) / (other_z - z) if z < NEAR_M else 0.0
                segments[count, end, 0] = (x + cut * (other_x - x)) / max(z, NEAR_M) * fx + cx
                segments[count, end, 1] = (y + cut * (other_y - y)) / max(z, NEAR_M) * fy + cy
            count += 1
    return segments[:count]


@njit(cache=True)
def span_of(segments: Array) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of (E, 2, 2) segments."""
    if not len(segments):
        return 0.0, 0.0, 0.0, 0.0
    u, v = segments[:, :, 0], segments[:, :, 1]
    return u.min(), v.min(), u.max(), v.max()


@njit(cache=True, nogil=True)
def _spans(corners: Array, fx: float, fy: float, cx: float, cy: float) -> Array:
    spans = np.empty((len(corners), 4))
    for n in range(len(corners)):
        spans[n] = span_of(_project_edges(corners[n], fx, fy, cx, cy))
    return spans


@dataclass(frozen=True)
class Pinhole:
    """Intrinsics in pixels, for an optical frame: z forward, x right, y down."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resized(self, width: int, height: int) -> Pinhole:
        sx, sy = width / self.width, height / self.height
        return Pinhole(self.fx * sx, self.fy * sy, self.cx * sx, self.cy * sy, width, height)

    def project(self, points: Array) -> tuple[Array, Array]:
        """(N, 2) pixels of (N, 3) points, and (N,) whether each is in the image."""
        depth = np.maximum(points[:, 2], NEAR_M / 2)
        u, v = points[:, 0] / depth * self.fx + self.cx, points[:, 1] / depth * self.fy + self.cy
        return np.column_stack([u, v]), (depth >= NEAR_M) & (u >= 0) & (u < self.width) & (v >= 0) & (v < self.height)

    def project_edges(self, corners: Array) -> Array:
        """(E, 2, 2) pixel segments of a box's (8, 3) corners, cut off where they pass behind the camera."""
        return _project_edges(corners, float(self.fx), float(self.fy), float(self.cx), float(self.cy))

    def spans(self, corners: Array) -> Array:
        """(N, 4) left, top, right and bottom of boxes' (N, 8, 3) corners, in or out of the image; 0 if behind it."""
        return _spans(corners, float(self.fx), float(self.fy), float(self.cx), float(self.cy))

    def bounds(self, corners: Array) -> Array | None:
        """(left, top, right, bottom) of a box's (8, 3) corners within the image, or None if it is out of view."""
        left, top, right, bottom = span_of(self.project_edges(corners))
        left, top, right, bottom = max(left, 0.0), max(top, 0.0), min(right, self.width), min(bottom, self.height)
        return np.array([left, top, right, bottom]) if right > left and bottom > top else None
