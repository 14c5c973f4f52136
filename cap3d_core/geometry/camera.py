"""The pinhole model. Images are rectified as they are decoded, so nothing downstream knows of distortion."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.geometry.box import EDGES

NEAR_M = 0.1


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
        ends = corners[np.array(EDGES)]
        ends = ends[(ends[:, :, 2] > NEAR_M).any(axis=1)]
        behind = ends[:, :, 2] < NEAR_M
        start, step = ends[behind], ends[:, ::-1][behind] - ends[behind]
        ends[behind] = start + step * (NEAR_M - start[:, 2:]) / step[:, 2:]
        return self.project(ends.reshape(-1, 3))[0].reshape(-1, 2, 2)

    def bounds(self, corners: Array) -> Array | None:
        """(left, top, right, bottom) of a box's (8, 3) corners within the image, or None if it is out of view."""
        pixels = self.project_edges(corners).reshape(-1, 2)
        if not len(pixels):
            return None
        low, high = np.maximum(pixels.min(axis=0), 0), np.minimum(pixels.max(axis=0), (self.width, self.height))
        return np.concatenate([low, high]) if (high > low).all() else None
