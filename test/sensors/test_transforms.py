import math

import numpy as np
import pytest
from bag_builder import MS, START_NS

from cap3d_core.geometry.pose import Pose
from cap3d_core.sensors.timeline import Moment, Timeline
from cap3d_core.sensors.transforms import Sample, TransformBuffer


def at(ms):
    return Moment(START_NS + ms * MS, START_NS + ms * MS)


def driving(times_ms):
    """10 m/s and 1 rad/s."""
    buffer = TransformBuffer()
    for ms in times_ms:
        buffer.add("odom", "base", Sample.from_pose(Pose.from_yaw(ms / 1000, (ms / 100, 0, 0))), at(ms))
    return buffer


@pytest.mark.parametrize(("ms", "as_at_ms"), [(0, 0), (130, 130), (260, 260), (-50, -50), (900, 200), (-900, 0)])
def test_interpolates_extrapolates_a_little_then_holds(ms, as_at_ms):
    pose = driving([0, 200, 100]).lookup("odom", "base", at(ms))
    assert (pose.yaw, pose.translation[0]) == pytest.approx((as_at_ms / 1000, as_at_ms / 100))


def test_extrapolation_does_not_magnify_noise():
    buffer = driving(range(200))
    buffer.add("odom", "base", Sample.from_pose(Pose.from_yaw(0.2, (2.01, 0, 0))), at(200))
    assert buffer.lookup("odom", "base", at(300)).translation[0] == pytest.approx(3, abs=0.03)


def test_lookup_between_any_two_frames_of_a_random_tree():
    rng, buffer, root_T = np.random.default_rng(0), TransformBuffer(), [Pose()]
    for child in range(1, 12):
        parent, pose = rng.integers(child), Pose.from_quaternion(rng.normal(size=4), rng.normal(size=3))
        buffer.add(str(parent), str(child), Sample.from_pose(pose))
        root_T.append(root_T[parent] @ pose)
    for a, b in rng.integers(12, size=(50, 2)):
        expected = root_T[a].inverse() @ root_T[b]
        np.testing.assert_allclose(buffer.lookup(str(a), str(b), at(0)).matrix, expected.matrix, atol=1e-9)


def test_loops_and_invalid_transforms_link_nothing():
    buffer, still = TransformBuffer(), Sample.from_pose(Pose())
    buffer.add("a", "b", still)
    buffer.add("b", "a", still)
    buffer.add("a", "zero", Sample((0, 0, 0, 0), (0, 0, 0)))
    buffer.add("a", "nan", Sample((0, 0, 0, 1), (math.nan, 0, 0)))
    assert [buffer.lookup("a", frame, at(0)) for frame in ("zero", "nan", "other")] == [None] * 3


def test_timeline_is_bounded_in_time_and_length_and_resets():
    slow, fast = Timeline(100), Timeline(100)
    for step in range(1000):
        slow.add(at(100 * step), step)
        fast.add(at(step), step)
    assert (slow.items, fast.items) == (list(range(969, 1000)), list(range(900, 1000)))
    slow.add(at(0), "looped")
    assert slow.items == ["looped"]


def test_frames_that_come_and_go_do_not_pile_up():
    buffer, sample = driving([0]), Sample.from_pose(Pose())
    buffer.add("base", "spare camera", sample)
    buffer.lookup("odom", "base", at(0))
    for number in range(2000):
        buffer.add("odom", f"tag_{number}", sample, at(number))
    frames = buffer.linked("odom")
    assert len(frames) < 600 and {"base", "spare camera", "tag_1999"} <= set(frames)
