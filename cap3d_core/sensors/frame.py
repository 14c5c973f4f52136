"""What every engine takes in: one point cloud, and the images that go with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.geometry.box import Box
from cap3d_core.geometry.camera import Pinhole
from cap3d_core.geometry.pose import Pose


@dataclass(frozen=True, eq=False)
class View:
    """One camera's rectified image. It is decoded on first use, since most frames need only some of theirs."""

    name: str
    stamp_ns: int
    lens: Pinhole
    #: From the base frame at the cloud's stamp to the optical frame at the image's, so ego motion is corrected.
    camera_T_base: Pose
    decode: Callable[[], Array | None] = field(repr=False)

    @cached_property
    def image(self) -> Array | None:
        """(height, width, 3) RGB bytes, or None if the data is corrupt. A mono image has three equal channels."""
        return self.decode()

    def project(self, points: Array) -> tuple[Array, Array]:
        """(N, 2) pixels of (N, 3) points in the base frame, and (N,) whether each is in the image."""
        return self.lens.project(self.camera_T_base.apply(points))

    def bounds(self, box: Box) -> Array | None:
        """(left, top, right, bottom) of a box in the base frame, or None if it is out of view."""
        return self.lens.bounds(self.camera_T_base.apply(box.corners()))


@dataclass(frozen=True, eq=False)
class Frame:
    """Everything is in `frame_id` at `stamp_ns`, with x forward and z up."""

    stamp_ns: int
    frame_id: str
    #: (N, 3) float32, all finite.
    points: Array
    views: tuple[View, ...] = ()
    #: (3,) where the leading range sensor is.
    origin: Array = field(default_factory=lambda: np.zeros(3))
    #: The vehicle's pose in a frame fixed to the ground, or None without odometry.
    odom_T_base: Pose | None = None
    #: (N,) float32 from 0 to 1, where the sensor gives it.
    intensity: Array | None = None
    #: (N, 3) RGB bytes, where the sensor gives them.
    colours: Array | None = None
