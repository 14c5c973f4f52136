"""A tiny cap3d dataset."""

import numpy as np

from cap3d_core.data.datasets.folder import DatasetWriter
from cap3d_core.geometry.box import Box
from cap3d_core.geometry.camera import Pinhole
from cap3d_core.geometry.pose import Pose
from cap3d_core.scene import CaptionedObject, Scene
from cap3d_core.sensors.frame import Frame, View

START_NS, STEP_NS = 1_700_000_000_000_000_001, 100_000_003


def make_frame(stamp_ns):
    random = np.random.default_rng(stamp_ns)
    lens = Pinhole(30.5, 31.5, 16, 12, 32, 24)
    red, blue = (np.full((24, 32, 3), colour, np.uint8) for colour in ((200, 30, 10), (10, 60, 220)))
    poses = [Pose.from_quaternion(random.normal(size=4), random.normal(size=3)) for _ in range(3)]
    views = (
        View("/front/image", stamp_ns, lens, poses[0], red.copy),
        View("/back/image", stamp_ns + 1000, lens, poses[1], blue.copy),
    )
    points, intensity = random.normal(size=(50, 3)).astype(np.float32), random.random(50, np.float32)
    colours = random.integers(0, 256, (50, 3), np.uint8)
    return Frame(stamp_ns, "base_link", points, views, np.array([1.0, 0, 1.8]), poses[2], intensity, colours)


def make_truth(stamp_ns):
    box = Box((8.0, 2.0, 0.75), (4.5, 1.9, 1.5), 0.25)
    car = CaptionedObject(3, "car", box, 1.0, (2.0, 0.0), "A red car.", ("A red car.", "A coupé."), ("red",), 12)
    return Scene(stamp_ns, "base_link", (car,))


def write_dataset(path, sequences, frames=3, labels="simulated", start_ns=START_NS):
    with DatasetWriter(path, labels) as writer:
        for sequence in sequences:
            for stamp_ns in range(start_ns, start_ns + frames * STEP_NS, STEP_NS):
                writer.write(sequence, make_frame(stamp_ns), make_truth(stamp_ns))
            writer.finish(sequence)
