"""A sweep as one camera sees it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from cap3d_core.arrays import Array
from cap3d_core.engines.interface import TrackState
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.geometry.box import Box
from cap3d_core.geometry.camera import span_of
from cap3d_core.sensors.frame import View

#: A larger view of an object tells no more.
_ENOUGH_PIXELS = 200.0
#: Points nearer than this to a box may be its own.
_CLEAR_M = 0.3
#: About half the angle between two beams.
_BEAM_GAP = 0.008


class Overlay:
    """The raised points that fall in a view, sorted from left to right."""

    def __init__(self, sweep: Sweep, view: View) -> None:
        self.sweep, self.view = sweep, view
        raised = np.flatnonzero(sweep.raised)
        in_camera = view.camera_T_base.apply(sweep.points.take(raised, axis=0))
        pixels, seen = view.lens.project(in_camera)
        order = np.flatnonzero(seen)[np.argsort(pixels[seen, 0])]
        #: (N,) into the sweep's points, (N, 2) pixels, and (N,) depths along the optical axis.
        self.indices, self.pixels, self.depths = raised[order], pixels[order], in_camera[order, 2]
        self._columns = np.ascontiguousarray(self.pixels[:, 0])

    def within(self, rect: Array) -> Array:
        """Positions, in this overlay's arrays, of the points in a rectangle."""
        start, stop = self._columns.searchsorted(rect[::2].astype(np.float32))
        rows = self.pixels[start:stop, 1]
        return start + np.flatnonzero((rows >= rect[1]) & (rows <= rect[3]))

    def visibility(self, box: Box, rect: Array) -> float:
        """The share of a box, seen as `rect`, that is neither behind something nor outside the rectangle."""
        corners = self.view.camera_T_base.apply(box.corners())
        left, top, right, bottom = span_of(self.view.lens.project_edges(corners))
        shown = (rect[2] - rect[0]) * (rect[3] - rect[1]) / max((right - left) * (bottom - top), 1.0)
        inside = self.within(rect)
        in_front = np.count_nonzero(self.depths[inside] < corners[:, 2].min() - _CLEAR_M)
        return float(min(shown, 1) * (1 - in_front / max(len(inside), 1)))

    def hides(self, box: Box, rect: Array, pixels: Array) -> Array:
        """(N,) whether something in front of a box is at each of its pixels. LiDAR sees over what a camera cannot."""
        inside, nearest_m = self.within(rect), self.view.camera_T_base.apply(box.corners())[:, 2].min()
        in_front = self.pixels[inside[self.depths[inside] < nearest_m - _CLEAR_M]]
        return KDTree(in_front).query(pixels)[0] < _BEAM_GAP * self.view.lens.fx


@dataclass(frozen=True, eq=False)
class Glimpse:
    track: TrackState
    overlay: Overlay
    rect: Array
    #: Its size in pixels, less for what is hidden.
    quality: float


def best_glimpse(track: TrackState, overlays: Sequence[Overlay]) -> Glimpse | None:
    glimpses = []
    corners = track.box.corners()
    for overlay in overlays:
        if (rect := overlay.view.lens.bounds(overlay.view.camera_T_base.apply(corners))) is not None:
            size = math.sqrt((rect[2] - rect[0]) * (rect[3] - rect[1]))
            glimpses.append(
                Glimpse(track, overlay, rect, min(size, _ENOUGH_PIXELS) * overlay.visibility(track.box, rect) ** 1.5)
            )
    return max(glimpses, key=lambda each: each.quality, default=None)


def with_images(glimpses: Sequence[Glimpse]) -> list[tuple[Glimpse, Array]]:
    """Each with its whole image, less those whose image is corrupt."""
    return [(each, image) for each in glimpses if (image := each.overlay.view.image) is not None]
