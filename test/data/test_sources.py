import numpy as np
import pytest
from dataset_builders.own import START_NS, STEP_NS, make_frame, write_dataset
from dataset_builders.scannet import write_prepared

from cap3d_core.data.bag_writer import BagWriter
from cap3d_core.data.sources import open_source
from cap3d_core.errors import InputError, SettingsError
from cap3d_core.sensors.settings import SensorSettings

SETTINGS = SensorSettings()


def test_a_bag_is_one_sequence(tmp_path):
    stamps = [START_NS, START_NS + STEP_NS]
    with BagWriter(tmp_path / "drive.1") as bag:
        for stamp_ns in stamps:
            bag.write_frame(make_frame(stamp_ns))
    source = open_source(tmp_path / "drive.1", SETTINGS)

    assert source.count == 2
    assert [(name, frame.stamp_ns) for name, frame in source] == [("drive.1", stamp_ns) for stamp_ns in stamps]
    with pytest.raises(SettingsError, match="no split 'val'"):
        open_source(tmp_path / "drive.1", SETTINGS, "val")


def test_a_dataset_gives_its_split(tmp_path):
    write_dataset(tmp_path, ["a", "b"])
    source = open_source(tmp_path, SETTINGS, "2:5")
    assert (source.count, [name for name, _ in source]) == (3, ["a", "b", "b"])


def test_frames_need_no_caption_file(tmp_path):
    (write_prepared(tmp_path) / "nr3d.csv").write_text("not a table")
    assert [name for name, _ in open_source(tmp_path, SETTINGS)] == ["scene0000_01", "scene0011_00"]


def test_a_cloud_file_is_one_frame(tmp_path):
    np.random.default_rng(0).uniform((-20, -20, -2, 0), (20, 20, 1, 1), (64, 4)).astype("<f4").tofile(
        tmp_path / "a.bin"
    )
    source = open_source(tmp_path / "a.bin", SETTINGS)
    assert (source.count, [(name, len(frame.points)) for name, frame in source]) == (1, [("a", 64)])


@pytest.mark.parametrize("name", ["missing", "missing.pcd", ""])
def test_a_wrong_path_is_refused_before_any_frame_is_asked_for(tmp_path, name):
    with pytest.raises(InputError, match=(tmp_path / name).name):
        open_source(tmp_path / name, SETTINGS)
