"""Colour a cloud from the cameras."""

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.sensors.frame import Frame

_UNSEEN = 128


def paint_points(frame: Frame) -> Array:
    """(N, 3) RGB bytes. A point that no camera sees keeps the sensor's own colour, or else is grey.

    Where cameras overlap, the one that looks most directly at the point wins. There is no test for occlusion:
    cameras sit near the range sensor, so they see nearly all that it sees.
    """
    colours = np.full((len(frame.points), 3), _UNSEEN, np.uint8) if frame.colours is None else frame.colours.copy()
    off_axis = np.full(len(frame.points), np.inf, np.float32)
    for view in frame.views:
        if view.image is None:
            continue
        pixels, in_view = view.project(frame.points)
        seen, lens = np.flatnonzero(in_view), view.lens
        u, v = pixels[seen].T
        tangent = np.hypot((u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy)
        better = tangent < off_axis[seen]
        off_axis[seen[better]] = tangent[better]
        colours[seen[better]] = view.image[v[better].astype(np.intp), u[better].astype(np.intp)]
    return colours
