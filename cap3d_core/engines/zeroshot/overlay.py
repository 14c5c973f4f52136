"""A sweep as one camera sees it."""

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.geometry.box import Box
from cap3d_core.sensors.frame import View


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
        start, stop = self._columns.searchsorted(np.float32(rect[[0, 2]]))
        rows = self.pixels[start:stop, 1]
        return start + np.flatnonzero((rows >= rect[1]) & (rows <= rect[3]))

    def visibility(self, box: Box, rect: Array) -> float:
        """The share of a box, seen as `rect`, that is neither behind something nor outside the rectangle."""
        corners = self.view.camera_T_base.apply(box.corners())
        pixels = self.view.lens.project(corners)[0]
        shown = np.prod(rect[2:] - rect[:2]) / max(np.prod(pixels.max(axis=0) - pixels.min(axis=0)), 1.0)
        depths = self.depths[self.within(rect)]
        in_front = np.count_nonzero(depths < corners[:, 2].min() - 0.3)
        return float(np.clip(shown, 0, 1) * (1 - in_front / max(len(depths), 1)))
