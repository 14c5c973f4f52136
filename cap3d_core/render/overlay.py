"""The cloud drawn over each camera's image. With a good calibration, the colours change at the objects' edges."""

import cv2
import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.render.canvas import blank, resized, size_of
from cap3d_core.render.mosaic import Mosaic
from cap3d_core.render.palette import BACKGROUND, TEXT
from cap3d_core.render.text import chip
from cap3d_core.sensors.frame import Frame, View

#: More dots than one in this many pixels would hide the image.
_PIXELS_PER_DOT = 28


def draw_overlay(frame: Frame, room: tuple[int, int] = (2100, 1300)) -> Array | None:
    """(height, width, 3) RGB bytes, or None if the frame has no camera."""
    mosaic = Mosaic()
    mosaic.meet(frame)
    size = mosaic.size_within(room)
    if size is None:
        return None
    canvas, views = blank(size, BACKGROUND), {view.name: view for view in frame.views}
    for name, rect in mosaic.tiles(size).items():
        _draw_tile(rect.of(canvas), views[name], frame.points)
    return canvas


def _draw_tile(tile: Array, view: View, points: Array) -> None:
    if view.image is not None:
        grey = cv2.cvtColor(resized(view.image, size_of(tile)), cv2.COLOR_RGB2GRAY)
        tile[:] = cv2.createCLAHE(2.0).apply(grey)[..., None] * 0.8
    points = view.camera_T_base.apply(points)
    pixels, seen = view.lens.resized(*size_of(tile)).project(points)
    caption = "no point lands here"
    if seen.any():
        dots = np.random.default_rng(0).permutation(np.flatnonzero(seen))[: tile[..., 0].size // _PIXELS_PER_DOT]
        depth_m = points[dots, 2]
        near_m, far_m = np.percentile(depth_m, (2, 98))
        # By rank, so that the colours are spent where the points are, indoors or out.
        order = np.argsort(-depth_m)
        shades = np.linspace(25, 240, len(dots)).astype(np.uint8)
        colours = cv2.applyColorMap(shades[None], cv2.COLORMAP_TURBO)[0, :, ::-1]
        for (u, v), colour in zip(pixels[dots[order]].astype(int).tolist(), colours.tolist(), strict=True):
            tile[v : v + 2, u : u + 2] = colour
        caption = f"red {near_m:.1f} m, blue {far_m:.1f} m"
    chip(f"{view.name}: {caption}", 14, TEXT, BACKGROUND, 0.7).paste(tile, 6, 6)
