import cv2
import numpy as np
import pytest
from bag_builder import (
    FRONT,
    LEFT,
    LENS,
    LIDAR,
    PICTURE,
    assert_right,
    live_frames,
    recording,
    with_mounts,
    without,
    write_bag,
)
from typer.testing import CliRunner

from cap3d_core.cli.app import build_app
from cap3d_core.geometry.pose import Pose
from cap3d_core.render.overlay import draw_overlay
from cap3d_core.sensors.frame import Frame, View
from cap3d_core.settings import make_settings, read_settings


def inspect(bag, *options):
    arguments = ["inspect", str(bag), "--out", str(bag.parent / "out"), *options]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "drive", recording())


def test_lists_the_sensors_and_writes_the_picture(bag):
    lines = [" ".join(line.split()) for line in inspect(bag).splitlines()]
    assert "LiDAR /lidar/points lidar 3,000 points 4 10 Hz -" in lines
    assert "Camera /front/image_raw front_optical 96 x 64 4 10 Hz -40 ms" in lines
    assert "Camera /left/image_raw left_optical 96 x 64 4 10 Hz +10 ms" in lines
    assert {"Odometry: /tf, odom -> base_link", "No problem was found."} <= set(lines)
    assert cv2.imread(str(bag.parent / "out" / "drive.calibration.png")).shape[1] > 2000


def test_the_parameter_file_gives_the_same_frames(bag, tmp_path):
    inspect(bag, "--max-range-m", "40")
    values = read_settings(tmp_path / "out" / "drive.params.yaml")
    assert values == {"clouds": [LIDAR], "cameras": [FRONT, LEFT], "base_frame": "base_link", "max_range_m": 40}
    assert make_settings(values).max_range_m == 40
    del values["max_range_m"]
    assert_right(live_frames(recording(), **values))


def test_an_edited_parameter_file_is_kept(bag, tmp_path):
    inspect(bag)
    assert "is kept" not in inspect(bag)
    path = tmp_path / "out" / "drive.params.yaml"
    path.write_text(edited := path.read_text() + "    min_score: 0.5\n")
    assert "drive.params.2.yaml" in inspect(bag)
    assert path.read_text() == edited
    assert read_settings(path.with_name("drive.params.2.yaml"))["clouds"] == [LIDAR]


def test_says_what_is_missing_and_the_remedy(tmp_path):
    entries = with_mounts(without(recording(), "/left/camera_info"), front_optical=None)
    problems = [line for line in inspect(write_bag(tmp_path / "bag", entries)).splitlines() if "Problem" in line]
    assert len(problems) == 2
    assert "/left/camera_info: publish or record" in problems[0]
    assert "'front_optical' to 'base_link': publish one on /tf_static" in problems[1]


def test_a_bag_without_cameras_gets_no_empty_list(tmp_path):
    assert "there is no camera" in inspect(write_bag(tmp_path / "bag", without(recording(), "image_raw")))
    assert "cameras" not in read_settings(tmp_path / "out" / "bag.params.yaml")


def test_dots_land_where_the_points_project_and_near_is_red():
    view = View("camera", 0, LENS, Pose(), lambda: PICTURE)
    picture = draw_overlay(Frame(0, "base", np.float32([[0.5, 0.25, 2], [-5, 0, 20]]), (view,)), (960, 640)).astype(int)
    rows, columns = np.nonzero(np.ptp(picture[40:], axis=2))
    assert set(zip(rows + 40, columns, strict=True)) == {
        (v + dv, u + du) for v, u in [(420, 680), (320, 280)] for dv in (0, 1) for du in (0, 1)
    }
    assert (picture[420, 680].argmax(), picture[320, 280].argmax()) == (0, 2)
