"""We decode clouds and compose poses without ROS, and must agree with ROS's own packages where they are installed."""

import numpy as np
import pytest

from cap3d_core.geometry.pose import Pose
from cap3d_core.sensors.clouds import point_fields
from cap3d_core.sensors.lidar_feed import decode_cloud
from cap3d_core.sensors.timeline import Moment
from cap3d_core.sensors.transforms import Sample, TransformBuffer


@pytest.fixture
def point_cloud2():
    return pytest.importorskip("sensor_msgs_py.point_cloud2", reason="sensor_msgs_py comes only with a ROS install")


@pytest.fixture
def tf():
    return pytest.importorskip("tf_transformations", reason="tf_transformations comes only with a ROS install")


def random_cloud(point_cloud2, rng):
    """A real message, made by sensor_msgs_py, with fields of every type in any order, and gaps between them."""
    from sensor_msgs.msg import PointField
    from std_msgs.msg import Header

    kinds = {axis: int(rng.choice([7, 8])) for axis in "xyz"} | {f"extra{kind}": kind for kind in range(1, 9)}
    fields = [
        PointField(name=str(name), offset=10 * place + int(rng.integers(3)), datatype=kinds[name], count=1)
        for place, name in enumerate(rng.permutation(list(kinds)))
    ]
    table = np.zeros(60, point_cloud2.dtype_from_fields(fields))
    for name in kinds:
        table[name] = rng.uniform(1, 100, len(table))
    table["y"][rng.random(len(table)) < 0.2] = np.nan
    return point_cloud2.create_cloud(Header(frame_id="lidar"), fields, table)


@pytest.mark.parametrize("seed", range(10))
def test_fields_agree_with_read_points(point_cloud2, seed):
    cloud = random_cloud(point_cloud2, np.random.default_rng(seed))
    cloud.height, cloud.width, cloud.row_step = 4, 15, 15 * cloud.point_step
    cloud.is_bigendian = bool(seed % 2)
    ours = {name: values.flatten() for name, values in point_fields(cloud).items()}
    theirs = point_cloud2.read_points(cloud)
    assert ours.keys() == set(theirs.dtype.names)
    for name, values in ours.items():
        np.testing.assert_array_equal(values, theirs[name])


@pytest.mark.parametrize("seed", range(5))
def test_points_agree_with_skip_nans(point_cloud2, seed):
    cloud = random_cloud(point_cloud2, np.random.default_rng(seed))
    cloud.is_dense = False
    theirs = point_cloud2.read_points(cloud, ["x", "y", "z"], skip_nans=True)
    assert 0 < len(theirs) < 60
    np.testing.assert_array_equal(decode_cloud(cloud).points, np.float32([theirs[axis] for axis in "xyz"]).T)


def random_poses(tf, seed):
    """Two poses, each as ours, and as their matrix and quaternion."""
    rng = np.random.default_rng(seed)
    for _ in range(2):
        xyzw, xyz = tf.quaternion_from_euler(*rng.uniform(-np.pi, np.pi, 3)), rng.normal(0, 20, 3)
        yield Pose.from_quaternion(xyzw, xyz), tf.translation_matrix(xyz) @ tf.quaternion_matrix(xyzw), xyzw


@pytest.mark.parametrize("seed", range(10))
def test_pose_algebra_agrees(tf, seed):
    (a, a_matrix, _), (b, b_matrix, _) = random_poses(tf, seed)
    np.testing.assert_allclose(a.matrix, a_matrix, atol=1e-12)
    np.testing.assert_allclose(a.inverse().matrix, tf.inverse_matrix(a_matrix), atol=1e-12)
    np.testing.assert_allclose((a @ b).matrix, tf.concatenate_matrices(a_matrix, b_matrix), atol=1e-12)
    np.testing.assert_allclose(a.apply(b.translation), tf.translation_from_matrix(a_matrix @ b_matrix), atol=1e-12)
    np.testing.assert_allclose(Pose.from_yaw(b.yaw).matrix, tf.euler_matrix(0, 0, b.yaw), atol=1e-12)
    assert a.yaw == pytest.approx(tf.euler_from_matrix(a_matrix)[2])
    assert abs(Pose.from_matrix(a_matrix).quaternion @ tf.quaternion_from_matrix(a_matrix)) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(10))
def test_interpolation_agrees_with_slerp(tf, seed):
    (a, _, a_xyzw), (b, _, b_xyzw) = random_poses(tf, seed)
    buffer = TransformBuffer()
    buffer.add("odom", "base", Sample.from_pose(a), Moment(0, 0))
    buffer.add("odom", "base", Sample.from_pose(b), Moment(100, 100))
    expected = tf.quaternion_matrix(tf.quaternion_slerp(a_xyzw, b_xyzw, 0.3))
    expected[:3, 3] = 0.7 * a.translation + 0.3 * b.translation
    np.testing.assert_allclose(a.interpolate(b, 0.3).matrix, expected, atol=1e-9)
    np.testing.assert_allclose(buffer.lookup("odom", "base", Moment(30, 30)).matrix, expected, atol=1e-9)
