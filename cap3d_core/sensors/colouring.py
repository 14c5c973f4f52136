"""The cameras' colour at points in space."""

from collections.abc import Sequence

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.sensors.frame import View

#: The grey of a point whose colour nothing saw.
UNSEEN = 128


def colours_at(points: Array, views: Sequence[View]) -> tuple[Array, Array]:
    """(N, 3) RGB bytes of (N, 3) points, and (N,) whether any camera has each in view. Occlusion is not tested.

    Where cameras overlap, the one that looks most directly at the point wins.
    """
    colours, off_axis = np.full((len(points), 3), UNSEEN, np.uint8), np.full(len(points), np.inf)
    for view in views:
        pixels, in_view = view.project(points)
        if not in_view.any() or view.image is None:
            continue
        seen, lens = np.flatnonzero(in_view), view.lens
        u, v = pixels[seen].T
        tangent = np.hypot((u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy)
        better = tangent < off_axis[seen]
        off_axis[seen[better]] = tangent[better]
        colours[seen[better]] = view.image[v[better].astype(np.intp), u[better].astype(np.intp)]
    return colours, np.isfinite(off_axis)
