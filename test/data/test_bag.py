import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import mcap.writer
import numpy as np
import pytest
from bag_builder import LIDAR, STORE, assert_right, live_frames, recording, without, write_bag
from rosbags import rosbag1, rosbag2
from rosbags.typesys import get_types_from_msg

from cap3d_core.data.bag import Bag
from cap3d_core.data.bag_frames import BagFrames
from cap3d_core.data.bag_writer import BagWriter
from cap3d_core.data.results import read_scenes
from cap3d_core.errors import InputError, SettingsError
from cap3d_core.sensors.settings import SensorSettings

Compression = mcap.writer.CompressionType


def frames_in(path, **settings):
    return list(BagFrames(path, SensorSettings(**settings)))


def serialised(entries, ros1=False):
    for topic, received_ns, message in entries:
        data = STORE.serialize_cdr(message, message.__msgtype__)
        yield (
            topic,
            message.__msgtype__,
            received_ns,
            bytes(STORE.cdr_to_ros1(data, message.__msgtype__) if ros1 else data),
        )


def write_ros2(path, entries, storage="SQLITE3", compression="NONE"):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        kinds = {entry.topic: entry.message.__msgtype__ for entry in entries}
        connections = {topic: writer.add_connection(topic, kind, typestore=STORE) for topic, kind in kinds.items()}
        for topic, _, received_ns, data in serialised(entries):
            writer.write(connections[topic], received_ns, data)
    return path


def write_ros1(path, entries, compression=None):
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    writer.chunk_threshold = 100_000
    with writer:
        kinds = {entry.topic: entry.message.__msgtype__ for entry in entries}
        connections = {topic: writer.add_connection(topic, kind, typestore=STORE) for topic, kind in kinds.items()}
        for topic, _, received_ns, data in serialised(entries, ros1=True):
            writer.write(connections[topic], received_ns, data)
    return path


def write_mcap(path, entries, ros1=False, **options):
    """With no type definitions."""
    with path.open("wb") as file:
        writer, channels = mcap.writer.Writer(file, **options), {}
        writer.start("ros1" if ros1 else "ros2")
        for topic, kind, received_ns, data in serialised(entries, ros1):
            if topic not in channels:
                schema = writer.register_schema(kind.replace("/msg/", "/") if ros1 else kind, "", b"")
                channels[topic] = writer.register_channel(topic, "ros1" if ros1 else "cdr", schema)
            writer.add_message(channels[topic], received_ns, data, received_ns)
        writer.finish()
    return path


def write_humble(path, entries):
    """A bare SQLite file with no type definitions."""
    file = next(write_ros2(path, entries).glob("*.db3"))
    with closing(sqlite3.connect(file)) as database:
        database.execute("DROP TABLE message_definitions")
    return file


def write_split(path, entries):
    path.mkdir()
    size = len(entries) // 12 + 1
    for part, start in enumerate(range(0, len(entries), size)):
        write_mcap(path / f"drive_{part}.mcap", entries[start : start + size])
    assert part >= 10  # So that the order is not that of the names.
    (path / f"drive_{part + 1}.mcap").touch()
    return path


FORMATS = {
    "sqlite": write_ros2,
    "bare sqlite": write_humble,
    "compressed files": lambda path, entries: write_ros2(path, entries, "MCAP", "FILE"),
    "compressed messages": lambda path, entries: write_ros2(path, entries, "SQLITE3", "MESSAGE"),
    "bare mcap": write_mcap,
    "mcap without chunks": lambda path, entries: write_mcap(path, entries, use_chunking=False),
    "ros1 in mcap": lambda path, entries: write_mcap(path, entries, ros1=True, compression=Compression.LZ4),
    "split": write_split,
    "ros1": write_ros1,
    "ros1 bz2": lambda path, entries: write_ros1(path, entries, "BZ2"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same(tmp_path, caplog, name):
    path = FORMATS[name](tmp_path / "bag", recording()).rename(tmp_path / "my bag #1?")
    source = BagFrames(path, SensorSettings())
    assert_right(list(source))
    assert source.count == 4
    assert not caplog.messages
    with Bag(path) as bag:
        [(_, _, data)] = bag.raw_messages(["/tf_static"])
    assert data == bytes(STORE.serialize_cdr(recording()[0].message, "tf2_msgs/msg/TFMessage"))


KILLED = {
    "mcap zstd": write_mcap,
    "mcap lz4": lambda path, entries: write_mcap(path, entries, compression=Compression.LZ4),
    "mcap plain": lambda path, entries: write_mcap(path, entries, compression=Compression.NONE),
    "sqlite": write_humble,
    "ros1": write_ros1,
    "ros1 lz4": lambda path, entries: write_ros1(path, entries, "LZ4"),
}


@pytest.mark.parametrize("name", KILLED)
def test_a_file_cut_mid_chunk_gives_every_whole_frame(tmp_path, caplog, name):
    path = KILLED[name](tmp_path / "bag", recording(12))
    path.write_bytes(path.read_bytes()[: int(0.8 * path.stat().st_size)])
    frames = frames_in(path)
    assert 8 <= len(frames) <= 10
    assert_right(frames[:-1], count=len(frames) - 1)
    assert ["cut short" in message for message in caplog.messages] == [True]


def test_sqlite_whose_messages_are_still_in_its_log(tmp_path, caplog):
    file, killed = write_humble(tmp_path / "bag", recording()), tmp_path / "killed"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.execute("DELETE FROM messages")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(file.parent, killed)
    assert_right(frames_in(killed))
    assert "killed" in caplog.text


@pytest.mark.parametrize("name", KILLED)
def test_damage_anywhere_gives_frames_or_one_line(tmp_path, name):
    path, rng = KILLED[name](tmp_path / "bag", recording(1)), np.random.default_rng(0)
    whole = path.read_bytes()
    for start in [9, 20, 60, len(whole) - 30, len(whole) - 300, *rng.integers(len(whole), size=6)]:
        for damaged in (whole[:start], whole[:start] + rng.bytes(8) + whole[start + 8 :]):
            path.write_bytes(damaged)
            try:
                assert len(frames_in(path)) == 1
            except InputError as error:
                assert "\n" not in str(error)


def test_what_is_not_a_bag_is_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        Bag(tmp_path / "missing")
    with pytest.raises(InputError, match="holds no"):
        Bag(tmp_path)
    (tmp_path / "notes.mcap").write_text("hello")
    with pytest.raises(InputError, match="is not a bag"):
        Bag(tmp_path / "notes.mcap")
    (tmp_path / "other.bag").touch()
    with pytest.raises(InputError, match="several recordings"):
        Bag(tmp_path)


def test_bag_without_a_cloud_lists_its_topics(tmp_path):
    with pytest.raises(InputError, match=r"/front/image_raw .*PointCloud2"):
        BagFrames(write_bag(tmp_path / "bag", without(recording(), LIDAR)), SensorSettings())


def test_misspelt_topic_prints_the_option_to_paste(tmp_path):
    with pytest.raises(SettingsError, match="use --clouds /lidar/points"):
        frames_in(write_bag(tmp_path / "bag", recording()), clouds=["/lidar/pionts"])


def test_a_bag_s_own_types_are_read(tmp_path):
    with BagWriter(tmp_path / "bag") as writer:
        writer.types.register(get_types_from_msg("string text", "mine/msg/Note"))
        writer.write("/note", 5, writer.types.types["mine/msg/Note"]("hello"))
    with Bag(tmp_path / "bag") as bag:
        assert [(topic, received_ns, note.text) for topic, received_ns, note in bag.messages()] == [
            ("/note", 5, "hello")
        ]


def test_written_frames_read_back_even_after_a_failure(tmp_path):
    with pytest.raises(KeyboardInterrupt), BagWriter(tmp_path / "bag") as writer:
        for frame in live_frames(recording()):
            writer.write_frame(frame)
        raise KeyboardInterrupt
    with pytest.raises(InputError, match="never overwritten"):
        BagWriter(tmp_path / "bag")
    assert_right(frames_in(tmp_path / "bag"), levels=3)


def test_memory_does_not_grow_with_the_bag(tmp_path):
    peaks = []
    for count in (35, 350):
        source = BagFrames(write_bag(tmp_path / str(count), recording(count)), SensorSettings())
        tracemalloc.start()
        assert sum(1 for _ in source) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_one_frame_does_not_load_lidar_odometry(tmp_path):
    code = (
        "import sys; from cap3d_core.data.bag_frames import *; list(BagFrames(sys.argv[1], SensorSettings()));"
        "print([name for name in ('kiss_icp', 'torch', 'rclpy') if name in sys.modules])"
    )
    path = write_bag(tmp_path / "bag", without(recording(1), "/tf"))
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("name", "cameras"),
    [("lyft_drive", 6), ("nuscenes_a", 6), ("nuscenes_b", 6), ("kitti_frames", 1), ("sunrgbd_rooms", 1)],
)
def test_real_recordings(data, caplog, name, cameras):
    frames, truth = frames_in(data / name), list(read_scenes(data / f"{name}.truth.jsonl"))
    assert [frame.stamp_ns for frame in frames] == [scene.stamp_ns for scene in truth]
    assert {(frame.frame_id, len(frame.views)) for frame in frames} == {("base_link", cameras)}
    assert {frame.odom_T_base is not None for frame in frames} == {name == "lyft_drive"}
    assert all(view.project(frames[-1].points)[1].sum() > 1000 for view in frames[-1].views)
    assert all("'odometry' extra" in message for message in caplog.messages)


def test_ouster_driver(data):
    frames = frames_in(data / "drivers" / "ouster_ros1.mcap")
    assert [frame.stamp_ns for frame in frames] == [1588075038629915872, 1588075038729033505]
    for frame in frames:
        assert (frame.frame_id, frame.views) == ("os1_sensor", ())
        assert 40_000 < len(frame.points) == len(frame.intensity) < 64 * 2048


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("vlp16_packets", "/velodyne_packets .* raw packets"),
        ("spot_raw.bag", "hand_color"),
        ("spot_compressed.bag", "hand_color"),
    ],
)
def test_drivers_without_a_cloud(data, name, text):
    with pytest.raises(InputError, match=f"{text}.*PointCloud2"):
        frames_in(data / "drivers" / name)
