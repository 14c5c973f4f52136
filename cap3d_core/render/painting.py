"""Colour a cloud from the cameras."""

from cap3d_core.arrays import Array
from cap3d_core.sensors.colouring import colours_at
from cap3d_core.sensors.frame import Frame


def paint_points(frame: Frame) -> Array:
    """(N, 3) RGB bytes. A point that no camera sees keeps the sensor's own colour, or else is grey.

    There is no test for occlusion: cameras sit near the range sensor, so they see nearly all that it sees.
    """
    painted, seen = colours_at(frame.points, frame.views)
    if frame.colours is not None:
        painted[~seen] = frame.colours[~seen]
    return painted
