"""Which part of the ground a top view shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.render.marks import Mark

_SAMPLE = 4000
_MARGIN = 1.12
_MIN_SPAN_M = 3.0
#: A view is fitted again once it has been this much too large or too small for this many frames in a row.
_TOLERANCE, _PATIENCE = 1.7, 15
#: It then glides to the new fit over this many frames.
_GLIDE = 10


@dataclass(frozen=True)
class Extent:
    """Forward (x) is up and left (y) is left."""

    middle: tuple[float, float]
    px_per_m: float
    size: tuple[int, int]

    @classmethod
    def around(cls, low: Array, high: Array, size: tuple[int, int]) -> Extent:
        """The closest view that holds the (2,) corners `low` and `high`."""
        span_m = np.maximum(high - low, _MIN_SPAN_M) * _MARGIN
        return cls(tuple((low + high) / 2), float(min(size[1] / span_m[0], size[0] / span_m[1])), size)

    def pixels(self, points: Array) -> Array:
        """(..., 2) pixels of (..., 2 or 3) points."""
        u = self.size[0] / 2 - (points[..., 1] - self.middle[1]) * self.px_per_m
        v = self.size[1] / 2 - (points[..., 0] - self.middle[0]) * self.px_per_m
        return np.stack([u, v], axis=-1)

    def towards(self, other: Extent, fraction: float) -> Extent:
        middle = np.add(self.middle, fraction * np.subtract(other.middle, self.middle))
        return Extent(tuple(middle), self.px_per_m * (other.px_per_m / self.px_per_m) ** fraction, self.size)


def fit_extent(points: Array, marks: Sequence[Mark], size: tuple[int, int]) -> Extent:
    """Hold the bulk of the cloud and the nearer objects, which come first. The rest would make them too small."""
    held = [mark.corners[:, :2] for mark in marks[: max(10, len(marks) // 2)]]
    if len(points):
        held.append(np.percentile(points[:: len(points) // _SAMPLE + 1, :2], (8, 92), axis=0))
    corners = np.concatenate(held or [np.zeros((1, 2))])
    low, high = corners.min(axis=0), corners.max(axis=0)
    # The ego is in view too, unless the cloud is far from its frame's origin, as a map is.
    if np.maximum(low, -high).max() < 2 * (high - low).max():
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    # Along an axis on which the sensor sees both ways, the ego is in the middle.
    reach = np.maximum(-low, high)
    both_ways = np.minimum(-low, high) > reach / 5
    return Extent.around(np.where(both_ways, -reach, low), np.where(both_ways, reach, high), size)


class SteadyExtent:
    """Keeps its first fit while that will do, and glides to another when the scene has changed for good."""

    def __init__(self) -> None:
        self._extent: Extent | None = None
        self._misfits = 0

    def follow(self, fit: Extent) -> Extent:
        extent = self._extent or fit
        zoom = max(fit.px_per_m / extent.px_per_m, extent.px_per_m / fit.px_per_m)
        off_centre = np.abs(extent.pixels(np.array(fit.middle)) / extent.size - 0.5).max()
        unfit = zoom > _TOLERANCE or off_centre > 0.3
        self._misfits = self._misfits + 1 if unfit or self._misfits >= _PATIENCE else 0
        if self._misfits > _PATIENCE:
            extent = extent.towards(fit, 1 / (_PATIENCE + _GLIDE + 1 - self._misfits))
            self._misfits %= _PATIENCE + _GLIDE
        self._extent = extent
        return extent
