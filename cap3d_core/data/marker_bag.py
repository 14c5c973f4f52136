"""Bags of results, on the node's own topics: written for RViz and Foxglove, and read back for evaluation."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore

from cap3d_core.data.bag import Bag
from cap3d_core.data.bag_messages import Messages, message_factory
from cap3d_core.data.bag_writer import BagWriter
from cap3d_core.errors import InputError
from cap3d_core.geometry.pose import Pose
from cap3d_core.render.markers import MarkerPainter
from cap3d_core.render.messages import OBJECTS_TYPE, objects_message, scene_of
from cap3d_core.render.painting import paint_points
from cap3d_core.scene import Scene
from cap3d_core.sensors.frame import Frame
from cap3d_core.sensors.topics import of_type

#: The fields of the files in msg/, which a pip install does not have. A test holds the two together.
DEFINITIONS = {
    "cap3d/msg/CaptionedObject": """
        int32 id
        string label
        float64 score
        geometry_msgs/Pose pose
        geometry_msgs/Vector3 size
        geometry_msgs/Vector3 velocity
        bool has_velocity
        string caption
    """,
    OBJECTS_TYPE: """
        std_msgs/Header header
        CaptionedObject[] objects
    """,
}


def _learn_our_types(store: Typestore) -> None:
    for name, definition in DEFINITIONS.items():
        store.register(get_types_from_msg(definition, name))


class MarkerBagWriter:
    """A context manager. The bag is made with the first frame, so a run that fails before it leaves nothing."""

    def __init__(self, path: Path) -> None:
        self._bag = BagWriter(path)
        _learn_our_types(self._bag.types)
        self._make, self._sensors = message_factory(self._bag.types), Messages(self._bag.types)
        self._painter = MarkerPainter(self._make)
        self._open = ExitStack()
        self._frame_id: str | None = None

    def __enter__(self) -> MarkerBagWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def write(self, frame: Frame, scene: Scene) -> None:
        bag, stamp_ns, base = self._bag, frame.stamp_ns, frame.frame_id
        if self._frame_id is None:
            self._open.enter_context(bag)
        if base != self._frame_id:
            # Viewers offer only the frames that some transform names.
            mount = {"cap3d_sensor": Pose(translation=np.asarray(frame.origin, float))}
            bag.write("/tf_static", stamp_ns, self._sensors.transforms(stamp_ns, base, mount))
            self._frame_id = base
        if frame.odom_T_base is not None and base != "odom":
            bag.write("/tf", stamp_ns, self._sensors.transforms(stamp_ns, "odom", {base: frame.odom_T_base}))
        cloud = self._sensors.cloud(stamp_ns, base, frame.points, colours=paint_points(frame))
        bag.write("/cap3d/points", stamp_ns, cloud)
        bag.write("/cap3d/objects", stamp_ns, objects_message(self._make, scene))
        bag.write("/cap3d/markers", stamp_ns, self._painter.draw(scene, frame.points))


def read_recorded_scenes(path: Path) -> Iterator[Scene]:
    """The scenes in a recording of the node's `~/objects`, under any name."""
    with Bag(path) as bag:
        topics = [topic for topic in of_type(bag.topics, OBJECTS_TYPE) if bag.counts[topic]]
        if len(topics) != 1:
            found = f"several topics of objects, {' and '.join(topics)}" if topics else f"no {OBJECTS_TYPE} message"
            raise InputError(f"{path} has {found}: record one node's /cap3d/objects, or give a results file")
        _learn_our_types(bag.types)  # Humble records no definitions.
        yield from (scene_of(message) for _, _, message in bag.messages(topics))
