import json
import pickle
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from dataset_builders.own import START_NS, STEP_NS, make_frame, make_truth, write_dataset

from cap3d_core.data.datasets import is_dataset, open_dataset
from cap3d_core.data.datasets.folder import DatasetWriter
from cap3d_core.data.results import read_scenes
from cap3d_core.errors import InputError, SettingsError


def test_a_frame_and_its_truth_come_back(tmp_path):
    write_dataset(tmp_path, ["drive"], labels="model-labelled")
    dataset, written = open_dataset(tmp_path), make_frame(START_NS + STEP_NS)
    frame = dataset[1].load()

    assert (len(dataset), dataset.labels, dataset[1].name) == (3, "model-labelled", "drive/000001")
    assert dataset[1].truth == make_truth(written.stamp_ns)
    assert list(read_scenes(tmp_path / "drive/truth.jsonl")) == [sample.truth for sample in dataset]
    assert (frame.stamp_ns, frame.frame_id) == (written.stamp_ns, "base_link")
    for name in ("points", "intensity", "colours", "origin"):
        assert np.array_equal(getattr(frame, name), getattr(written, name))
        assert getattr(frame, name).dtype == getattr(written, name).dtype
    assert np.array_equal(frame.odom_T_base.matrix, written.odom_T_base.matrix)
    for view, original in zip(frame.views, written.views, strict=True):
        assert (view.name, view.stamp_ns, view.lens) == (original.name, original.stamp_ns, original.lens)
        assert np.array_equal(view.camera_T_base.matrix, original.camera_T_base.matrix)
        assert np.abs(view.image.astype(int) - original.image).max() <= 3


def test_what_a_frame_lacks_stays_absent(tmp_path):
    full = make_frame(START_NS)
    views = (replace(full.views[0], decode=lambda: None), full.views[1])
    with DatasetWriter(tmp_path, "given") as writer:
        writer.write("a", replace(full, views=views, odom_T_base=None, intensity=None, colours=None), make_truth(0))
        writer.finish("a")
    frame = open_dataset(tmp_path)[0].load()

    assert frame.odom_T_base is frame.intensity is frame.colours is None
    assert [view.name for view in frame.views] == [full.views[1].name]
    assert np.abs(frame.views[0].image.astype(int) - full.views[1].image).max() <= 3


def test_a_dataset_and_its_frames_can_go_to_a_worker_process(tmp_path):
    write_dataset(tmp_path, ["a"])
    frame = pickle.loads(pickle.dumps(open_dataset(tmp_path)))[2].load()
    assert pickle.loads(pickle.dumps(frame)).views[0].image.shape == (24, 32, 3)


def test_a_killed_writer_resumes(tmp_path, request):
    script = f"""
import os, pathlib, sys
sys.path[:0] = {[str(request.config.rootpath), str(request.config.rootpath / "test")]!r}
from dataset_builders.own import *
path = pathlib.Path(sys.argv[1])
write_dataset(path, ["first"])
with DatasetWriter(path, "simulated") as writer:
    for stamp_ns in range(5):
        writer.write("second", make_frame(stamp_ns), make_truth(stamp_ns))
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert open_dataset(tmp_path).sequences == ["first"]
    assert DatasetWriter(tmp_path, "simulated").finished() == {"first"}

    write_dataset(tmp_path, ["second"], frames=2)
    assert [sample.sequence for sample in open_dataset(tmp_path)] == ["first"] * 3 + ["second"] * 2
    assert len(list(tmp_path.rglob("*.npz"))) == 5


def test_an_unfinished_sequence_is_never_read(tmp_path, caplog):
    with DatasetWriter(tmp_path, "given") as writer:
        writer.write("a", make_frame(0), make_truth(0))
        writer.finish("without frames")
        with pytest.raises(InputError, match="no finished sequence"):
            open_dataset(tmp_path)
    assert writer.finished() == {"without frames"}
    assert "'a' was not finished" in caplog.text


def test_two_runs_on_one_sequence_do_not_mix_their_frames(tmp_path):
    with DatasetWriter(tmp_path, "simulated") as overtaken:
        overtaken.write("a", make_frame(0), make_truth(0))
        write_dataset(tmp_path, ["a"])
        with pytest.raises(FileNotFoundError):
            overtaken.finish("a")
    assert [sample.load().stamp_ns for sample in open_dataset(tmp_path)] == [START_NS + i * STEP_NS for i in range(3)]


def test_any_name_stays_inside_the_folder_and_comes_back(tmp_path):
    names = ["../up", "a/b", "a_b", "A_B", "", ".", "cap3d_dataset.json", "-rf", "straße 1", "x" * 400, "\udcff\n"]
    write_dataset(tmp_path / "set", names, frames=1)

    assert [each.name for each in tmp_path.iterdir()] == ["set"]
    assert len({file.parent.name.lower() for file in (tmp_path / "set").glob("*/truth.jsonl")}) == len(names)
    assert set(open_dataset(tmp_path / "set").sequences) == set(names)
    assert DatasetWriter(tmp_path / "set", "simulated").finished() == set(names)


def test_only_our_own_folder_is_written_to(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(InputError, match="not a cap3d dataset"):
            DatasetWriter(path, "given")
    assert [each.name for each in tmp_path.iterdir()] == ["notes.txt"]
    assert not is_dataset(tmp_path)


def test_finished_work_is_not_overwritten_or_mixed_with_other_labels(tmp_path):
    write_dataset(tmp_path, ["a"])
    with pytest.raises(InputError, match="exists already"):
        write_dataset(tmp_path, ["a"], frames=1)
    with pytest.raises(InputError, match="are simulated, and these are given"):
        DatasetWriter(tmp_path, "given")
    assert len(open_dataset(tmp_path)) == 3


def test_a_later_version_is_refused(tmp_path):
    write_dataset(tmp_path, ["a"])
    (tmp_path / "cap3d_dataset.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match=r"version 2.*upgrade"):
        open_dataset(tmp_path)


def test_labels_corrected_on_windows_are_read(tmp_path):
    write_dataset(tmp_path, ["a"])
    truth = tmp_path / "a/truth.jsonl"
    truth.write_bytes(truth.read_text().replace('"car"', '"truck"').replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert [sample.truth.objects[0].label for sample in open_dataset(tmp_path)] == ["truck"] * 3


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: lines[:2], "truth.jsonl has 2 lines for 3 frames"),
        (lambda lines: lines[::-1], "truth.jsonl, line 1: stamp_ns"),
        (lambda lines: [*lines[:2], json.dumps(json.loads(lines[2]) | {"objects": [{}]})], "line 3: objects.0.label"),
    ],
)
def test_a_faulty_label_is_reported_with_its_line(tmp_path, edit, message):
    write_dataset(tmp_path, ["a"])
    truth = tmp_path / "a/truth.jsonl"
    truth.write_text("\n".join(edit(truth.read_text().splitlines())))
    with pytest.raises(InputError, match=message):
        list(open_dataset(tmp_path))


@pytest.mark.parametrize("name", ["000001.npz", "000001.json"])
def test_labels_need_no_sensor_data_and_damage_to_it_names_the_file(tmp_path, name):
    write_dataset(tmp_path, ["a"])
    file = tmp_path / "a" / name
    file.write_bytes(file.read_bytes()[:100])
    sample = open_dataset(tmp_path)[1]
    with pytest.raises(InputError, match=f"{name} is damaged"):
        sample.load()


def test_a_corrupt_image_is_none(tmp_path):
    write_dataset(tmp_path, ["a"])
    (tmp_path / "a/000000_0.jpg").write_bytes(b"")
    assert [view.image is None for view in open_dataset(tmp_path)[0].load().views] == [True, False]


def test_shared_stamps_become_unique_and_keep_their_differences(tmp_path):
    write_dataset(tmp_path, ["a", "b", "c"])
    write_dataset(tmp_path, ["d"], start_ns=START_NS + 1)
    dataset = open_dataset(tmp_path)
    stamps = np.array([sample.truth.stamp_ns for sample in dataset]).reshape(4, 3)

    assert len(np.unique(stamps)) == 12
    assert (stamps[0, 0], stamps[3, 0]) == (START_NS, START_NS + 1)
    assert (np.diff(stamps) == STEP_NS).all()
    assert stamps[2, 0] - stamps[1, -1] >= 600e9 <= stamps[1, 0] - stamps[3, -1]
    assert [frame.stamp_ns for _, frame in dataset.frames()] == stamps.ravel().tolist()
    assert {sample.load().views[1].stamp_ns - sample.truth.stamp_ns for sample in dataset} == {1000}
    assert open_dataset(tmp_path, "c")[0].truth.stamp_ns == stamps[2, 0]


def test_a_stamp_repeated_within_a_sequence_moves_by_a_nanosecond(tmp_path):
    with DatasetWriter(tmp_path, "given") as writer:
        for stamp_ns in (500, 900, 500, 500):
            writer.write("looped", make_frame(stamp_ns), make_truth(stamp_ns))
        writer.finish("looped")
    assert [sample.truth.stamp_ns for sample in open_dataset(tmp_path)] == [500, 900, 501, 502]


@pytest.mark.parametrize(("count", "held_out"), [(2, 1), (10, 2)])
def test_train_and_val_share_no_sequence(tmp_path, count, held_out):
    names = [f"street{number}" for number in range(count)]
    write_dataset(tmp_path, names, frames=1)
    train, val = (open_dataset(tmp_path, split).sequences for split in ("train", "val"))
    assert (sorted(train + val), len(val)) == (names, held_out)


def test_a_selection_without_another(tmp_path):
    write_dataset(tmp_path, ["a", "b"], frames=2)
    dataset = open_dataset(tmp_path)
    assert [sample.name for sample in dataset[1:].without(dataset.select("b"))] == ["a/000001"]


def test_frame_ranges(tmp_path):
    write_dataset(tmp_path, ["a"], frames=5)
    assert [sample.name for sample in open_dataset(tmp_path, "1:3")] == ["a/000001", "a/000002"]
    assert [sample.name for sample in open_dataset(tmp_path, "2:")[1:]] == ["a/000003", "a/000004"]
    for split in ("val", "7:9"):
        with pytest.raises(SettingsError, match="use train, a sequence such as 'a', or a range within 0:5"):
            open_dataset(tmp_path, split)


def test_an_image_that_no_longer_fits_its_calibration_is_named(tmp_path):
    write_dataset(tmp_path, ["a"])
    cv2.imwrite(str(tmp_path / "a/000000_0.jpg"), np.zeros((12, 16, 3), np.uint8))
    with pytest.raises(InputError, match=r"000000_0\.jpg has 16 x 12 pixels, and its calibration is for 32 x 24"):
        open_dataset(tmp_path)[0].load().views[0].decode()


@pytest.mark.parametrize("points", [np.ones((5, 4)), np.ones(6), np.full((5, 3), np.nan)])
def test_points_of_another_form_are_named(tmp_path, points):
    write_dataset(tmp_path, ["a"])
    np.savez(tmp_path / "a/000000.npz", points=points)
    with pytest.raises(InputError, match=r"000000\.npz is damaged"):
        open_dataset(tmp_path)[0].load()
