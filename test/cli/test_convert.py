import json

import numpy as np
import pytest
from dataset_builders.nuscenes import caption_record, token, write_nuscenes
from dataset_builders.scannet import CORNERS, write_prepared
from typer.testing import CliRunner

from cap3d_core.cli.app import build_app
from cap3d_core.data.bag_frames import BagFrames
from cap3d_core.data.datasets import open_dataset
from cap3d_core.data.results import read_scenes
from cap3d_core.errors import InputError, SettingsError
from cap3d_core.sensors.settings import SensorSettings


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("CAP3D_CACHE", str(tmp_path / "cache"))
    return write_nuscenes(tmp_path / "nuscenes", scenes=("scene-0103", "scene-0061"))


def convert(*arguments):
    result = CliRunner().invoke(build_app(), ["convert", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_the_bag_gives_the_scene_back(root, tmp_path):
    (tmp_path / "captions.json").write_text(json.dumps({token("scene-0103", 0, 0): caption_record()}))
    convert(root, "--scene", "scene-0103", "--out", tmp_path / "out/v1.0", "--captions", tmp_path / "captions.json")
    frames = list(BagFrames(tmp_path / "out/v1.0", SensorSettings()))
    scenes = list(read_scenes(tmp_path / "out/v1.0.truth.jsonl"))

    assert scenes[0].objects[0].caption.startswith("green car about 17 meters away")
    for sample, frame, scene in zip(open_dataset(root, "scene-0103"), frames, scenes, strict=True):
        original = sample.load()
        assert (frame.stamp_ns, frame.frame_id) == (scene.stamp_ns, scene.frame_id) == (original.stamp_ns, "base_link")
        assert frame.points == pytest.approx(original.points, abs=1e-4)
        assert frame.odom_T_base.matrix == pytest.approx(original.odom_T_base.matrix)
        assert [item.id for item in scene.objects] == [item.id for item in sample.truth.objects]
        for view, expected in zip(frame.views, original.views, strict=True):
            assert (view.stamp_ns, view.lens) == (expected.stamp_ns, expected.lens)
            assert view.camera_T_base.matrix == pytest.approx(expected.camera_T_base.matrix, abs=1e-3)
            assert np.abs(view.image.astype(int) - expected.image).max() <= 3


def test_a_dataset_of_one_room_needs_no_scene(tmp_path):
    convert(write_prepared(tmp_path, ["scene0011_00"]), "--out", tmp_path / "room")
    (frame,), (scene,) = BagFrames(tmp_path / "room", SensorSettings()), read_scenes(tmp_path / "room.truth.jsonl")
    assert (frame.stamp_ns, frame.frame_id) == (scene.stamp_ns, scene.frame_id)
    assert frame.points == pytest.approx(CORNERS, abs=1e-4)


def test_a_choice_of_scenes_is_printed(root, tmp_path):
    with pytest.raises(SettingsError, match="--scene scene-0061 or --scene scene-0103"):
        convert(root, "--out", tmp_path / "bag")
    with pytest.raises(SettingsError, match="no frames in 'scene-103'"):
        convert(root, "--out", tmp_path / "bag", "--scene", "scene-103")


def test_a_failure_leaves_everything_as_it_was(root, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "corrected.truth.jsonl").write_text("earlier")
    for taken in (out, out / "corrected"):
        with pytest.raises(InputError, match="exists already"):
            convert(root, "--scene", "scene-0061", "--out", taken)

    max((root / "samples/CAM_BACK").iterdir()).unlink()
    with pytest.raises(InputError, match=r"\.jpg is missing"):
        convert(root, "--scene", "scene-0061", "--out", out / "bag")
    assert [file.read_text() for file in out.iterdir()] == ["earlier"]
