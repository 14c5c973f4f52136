from dataclasses import replace

import numpy as np
import pytest
from bag_builder import (
    LIDAR,
    MAKE,
    MOUNTS,
    MS,
    PERIOD_NS,
    SECOND,
    START_NS,
    TYPES,
    Entry,
    assert_right,
    live_rig,
    offline_frames,
    only,
    play,
    points_of,
    recording,
    rewrite,
    seen_from,
    stamp_of,
    table_cloud,
    to_table,
    with_mounts,
    world,
)

from cap3d_core.errors import InputError
from cap3d_core.geometry.pose import Pose
from cap3d_core.sensors.clouds import MAX_POINTS, make_cloud, point_fields
from cap3d_core.sensors.lidar_feed import decode_cloud

XYZ = [("x", "<f4"), ("y", "<f4"), ("z", "<f4")]
HEADER = MAKE.header(START_NS, "lidar")
LAYOUTS = {
    "reordered": [("ring", "u2"), ("z", "f4"), ("x", "f4"), ("flag", "u1"), ("y", "f4")],
    "double": [("x", "f8"), ("y", "f8"), ("z", "f8")],
    "big-endian": [("x", ">f4"), ("y", ">f8"), ("z", ">f4")],
    "padded": {"names": ["x", "y", "z"], "formats": ["f4"] * 3, "offsets": [4, 8, 20], "itemsize": 48},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(read, layout):
    frames = read(rewrite(recording(), LIDAR, lambda m: table_cloud(m.header, to_table(points_of(m), LAYOUTS[layout]))))
    assert_right(frames)
    assert frames[0].intensity is None


@pytest.mark.parametrize(("padding", "row_step"), [(0, 0), (0, 12), (0, 999_999), (8, None)])
def test_organised_cloud_with_holes_and_any_row_step(read, padding, row_step):
    holes = np.array([[np.nan, 1, 1], [1, np.inf, 1], [0, 0, 0], [1, 1, -np.inf], [3e38, 3e38, 0]] * 2, np.float32)

    def organise(message):
        table = to_table(np.insert(points_of(message), 7, holes, axis=0), XYZ).reshape(10, -1)
        cloud = table_cloud(message.header, table, padding)
        return cloud if row_step is None else replace(cloud, row_step=row_step)

    assert_right(read(rewrite(recording(), LIDAR, organise)))


@pytest.mark.parametrize("mount", [MOUNTS["front_optical"], Pose.from_quaternion((0.8, 0.1, -0.3, 0.5), (0, 1, 2))])
def test_optical_or_rotated_frame(read, mount):
    entries = rewrite(recording(), LIDAR, lambda m: MAKE.cloud(stamp_of(m), "lidar", seen_from(mount, stamp_of(m))))
    frames = read(with_mounts(entries, lidar=mount))
    assert_right(frames)
    np.testing.assert_allclose(frames[0].origin, mount.translation)


@pytest.mark.parametrize(("name", "kind"), [("rgb", "<f4"), ("rgba", "<u4"), ("rgb", ">f4")])
def test_packed_colours(read, name, kind):
    # With this alpha and red, the float is a NaN.
    packed = np.full(len(world()), 0xFFC86432, kind[0] + "u4").view(kind)
    layout = [(field, kind[0] + "f4") for field in "xyz"] + [(name, kind)]
    entries = rewrite(
        recording(), LIDAR, lambda m: table_cloud(m.header, to_table(points_of(m), layout, **{name: packed}))
    )
    frames = read(entries)
    assert_right(frames)
    assert (frames[0].colours == (200, 100, 50)).all()


@pytest.mark.parametrize(("kind", "peak"), [("f4", 1), ("f4", 255), ("u1", 255), ("u2", 4000)])
def test_intensity_is_from_zero_to_one(kind, peak):
    ramp = np.linspace(0, 1, len(world()))
    cloud = decode_cloud(table_cloud(HEADER, to_table(world(), [*XYZ, ("intensity", kind)], intensity=ramp * peak)))
    np.testing.assert_allclose(cloud.intensity, ramp, atol=0.02)


def test_empty_cloud_gives_an_empty_frame(read):
    def empty_second(message):
        if stamp_of(message) != START_NS + PERIOD_NS:
            return message
        return replace(message, header=MAKE.header(stamp_of(message), ""), width=0, fields=[], data=message.data[:0])

    frames = read(rewrite(recording(), LIDAR, empty_second))
    assert (frames[1].points.shape, frames[1].frame_id, len(frames[1].views)) == ((0, 3), "base_link", 2)
    assert_right(frames[2:], count=2, first=2)


@pytest.mark.parametrize(
    ("name", "kind", "first_s", "encode"),
    [
        ("time", "f4", -0.09, lambda s, _: s),  # Velodyne
        ("t", "u4", 0, lambda s, _: s * 1e9),  # Ouster
        ("timestamp", "f8", 0, lambda s, stamp_ns: s + stamp_ns / 1e9),  # Hesai
        ("timestamp", "f8", 0, lambda s, stamp_ns: s * 1e9 + stamp_ns),  # Livox
        ("timestamp", "f8", 0, lambda s, _: s + 5000),  # The sensor's own clock
    ],
)
def test_deskew(read, name, kind, first_s, encode):
    slices = np.arange(len(world())) % 10

    def skew(message):
        sweeps = [seen_from(MOUNTS["lidar"], stamp_of(message) + round(first_s * 1e9) + i * 10 * MS) for i in range(10)]
        points = np.stack(sweeps)[slices, np.arange(len(slices))]
        assert np.abs(points - points_of(message)).max() > 0.5
        times = encode(first_s + slices / 100, stamp_of(message))
        return table_cloud(message.header, to_table(points, [*XYZ, (name, kind)], **{name: times}))

    assert_right(read(rewrite(recording(), LIDAR, skew)), metres=0.03)


def second_lidar(entries):
    mount = Pose.from_yaw(1, (-1, 0.5, 0.5))
    stamps = [stamp_of(entry.message) - 30 * MS for entry in only(entries, LIDAR)]
    clouds = [MAKE.cloud(stamp, "rear", seen_from(mount, stamp), np.full(len(world()), 0.5)) for stamp in stamps]
    extra = [Entry("/lidar_rear/points", stamp_of(cloud) + 20 * MS, cloud) for cloud in clouds]
    return with_mounts(entries, rear=mount) + extra


def test_several_lidars_are_merged_at_the_leader_s_stamp(read):
    frames = read(second_lidar(recording()))
    assert [frame.stamp_ns for frame in frames] == [START_NS + i * PERIOD_NS for i in range(4)]
    for frame in frames:
        np.testing.assert_allclose(frame.points, np.tile(seen_from(Pose(), frame.stamp_ns), (2, 1)), atol=2e-3)
        np.testing.assert_array_equal(frame.intensity, np.repeat([0, 0.5], len(world())))


def test_another_lidar_stands_in_while_the_leader_is_silent(read):
    outage = range(START_NS + 2 * PERIOD_NS, START_NS + 15 * PERIOD_NS)
    entries = [each for each in second_lidar(recording(18)) if each.topic != LIDAR or each.received_ns not in outage]
    stamps = [frame.stamp_ns for frame in read(entries)]
    assert 0 < np.diff(stamps).min() <= np.diff(stamps).max() < 0.7 * SECOND
    assert stamps[-3:] == [START_NS + i * PERIOD_NS for i in (15, 16, 17)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"width": MAX_POINTS + 1}, "limit"), ({"height": 50}, "do not fit"), ({"point_step": 8}, "needs x, y and z")],
)
def test_impossible_clouds_are_refused(tmp_path, change, cause):
    entries = rewrite(recording(), LIDAR, lambda message: replace(message, **change))
    with pytest.raises(InputError, match=cause):
        offline_frames(entries, tmp_path)
    rig = live_rig(entries)
    assert not list(play(rig, entries))
    health = rig.health(entries[-1].received_ns)[0]
    assert health.dropped == 4
    assert cause in health.problem


def test_random_messages_are_decoded_or_refused():
    rng, decoded = np.random.default_rng(0), 0
    for _ in range(600):
        names = ["x", "y", "z", *rng.choice(["rgb", "intensity", "t", "r", "g", "b"], 4)]
        fields = [
            TYPES["sensor_msgs/msg/PointField"](name, *map(int, rng.integers((0, 1), (14, 10))), 1) for name in names
        ]
        height, width, point_step, row_step = map(int, rng.integers((0, 0, 10, 0), (4, 9, 30, 200)))
        data = rng.integers(256, size=rng.integers(600), dtype=np.uint8)
        make = TYPES["sensor_msgs/msg/PointCloud2"]
        try:
            cloud = make_cloud(
                point_fields(make(HEADER, height, width, fields, False, point_step, row_step, data, True))
            )
        except InputError:
            continue
        decoded += len(cloud.points) > 0
        assert np.isfinite(cloud.points).all()
        assert cloud.intensity is None or 0 <= cloud.intensity.min() <= cloud.intensity.max() <= 1
    assert decoded > 50
