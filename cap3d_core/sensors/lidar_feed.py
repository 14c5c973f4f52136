"""One range sensor: its sweeps, brought into the base frame at one instant."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.errors import InputError
from cap3d_core.sensors.clouds import Cloud, describe_fields, make_cloud, point_fields
from cap3d_core.sensors.ego import Ego
from cap3d_core.sensors.feed import Feed
from cap3d_core.sensors.timeline import SECOND, Moment, stamp_of
from cap3d_core.sensors.transforms import frame_name


class LidarFeed(Feed[Any]):
    #: Sweeps sent since the last one of a LiDAR that ranks before this one.
    sweeps_alone = 0
    #: The size and fields of the latest sweep, in words.
    summary = "not used"

    def accept(self, message: Any, moment: Moment) -> bool:
        """Whether the message is sound. It is decoded only when a frame needs it."""
        self.pulse.beat(moment.received_ns)
        try:
            fields = point_fields(message)
        except InputError as error:
            self.refuse(moment.received_ns, str(error))
            return False
        self.summary = describe_fields(fields)
        # Some drivers leave the header of an empty cloud blank.
        self.frame = frame_name(message.header.frame_id) or self.frame or "lidar"
        return True

    def enqueue(self, message: Any, moment: Moment) -> None:
        self._queue.add(moment, message)

    def contribution(self, cloud: Moment, ego: Ego) -> Cloud | None:
        """The sweep that goes with the leading LiDAR's, in the base frame at that one's stamp."""
        match = self.take(cloud)
        return None if match is None else self.to_base(decode_cloud(match[1]), match[0], cloud, ego)

    def to_base(self, sweep: Cloud, stamped: Moment, cloud: Moment, ego: Ego) -> Cloud | None:
        """Move each point from where the sensor was when it measured it to the base frame at `cloud`."""
        times_s, frame = sweep.times_s, self.frame or ""
        start_s, end_s = (0.0, 0.0) if times_s is None else (float(times_s.min()), float(times_s.max()))
        start = ego.sensor_pose(frame, stamped.later(round(start_s * SECOND)), cloud)
        if start is None:
            self.report("transform", ego.describe_missing_link(frame))
            return None
        self.problem = ""
        points = start.apply(sweep.points)
        if times_s is not None and end_s > start_s:
            end = ego.sensor_pose(frame, stamped.later(round(end_s * SECOND)), cloud) or start
            # The chord stands for the arc: at 30 degrees a second and 10 Hz, it is 2 cm off at 50 m.
            points += (end.apply(sweep.points) - points) * ((times_s - start_s) / (end_s - start_s))[:, None]
        return replace(sweep, points=points, times_s=None)


def decode_cloud(message: Any) -> Cloud:
    return make_cloud(point_fields(message), stamp_of(message.header))


def merge_clouds(clouds: Sequence[Cloud]) -> Cloud:
    """A missing intensity counts as zero. Colours are kept only if all have them, since black would be a guess."""
    filled = [cloud for cloud in clouds if len(cloud.points)]
    if len(filled) < 2:
        return (filled or clouds)[0]
    intensity: Array | None = None
    if any(cloud.intensity is not None for cloud in filled):
        parts = [
            np.zeros(len(each.points), np.float32) if each.intensity is None else each.intensity for each in filled
        ]
        intensity = np.concatenate(parts)
    colours = [cloud.colours for cloud in filled if cloud.colours is not None]
    points = np.concatenate([cloud.points for cloud in filled])
    return Cloud(points, intensity, np.concatenate(colours) if len(colours) == len(filled) else None)
