from dataclasses import replace

import numpy as np
import pytest
from bag_builder import (
    FRONT,
    LENS,
    MAKE,
    MOUNTS,
    PICTURE,
    SECOND,
    START_NS,
    TYPES,
    Entry,
    assert_right,
    offline_frames,
    only,
    paint,
    raw_image,
    rays,
    recording,
    rewrite,
    stamp_of,
    with_mounts,
    without,
)

from cap3d_core.geometry.camera import Pinhole
from cap3d_core.geometry.pose import Pose

INFO = "/front/camera_info"


def distorted_picture(model, d):
    """Finds the ray of each pixel by inverting the model's textbook equations."""
    seen_x, seen_y = x, y = rays(LENS)
    for _ in range(50):
        r2 = x * x + y * y + 1e-12
        if model == "equidistant":
            angle = np.arctan(np.sqrt(r2))
            scale, dx, dy = angle * np.polyval([*d[::-1], 1], angle**2) / np.sqrt(r2), 0, 0
        else:
            k1, k2, p1, p2, k3, k4, k5, k6 = (*d, 0, 0, 0)[:8]
            scale = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
            dx, dy = 2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
        x, y = (seen_x - dx) / scale, (seen_y - dy) / scale
    return paint(x, y)


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.01, -0.01, 0.02]),
        ("rational_polynomial", [0.2, 0.05, 0.01, 0, 0, 0.6, 0.05, 0.01]),
        ("equidistant", [-0.05, 0.01, 0, 0]),
        ("equidistant", [0.0, 0, 0, 0]),
    ],
)
def test_distortion_is_removed(read, model, d):
    picture = distorted_picture(model, d)
    assert np.abs(picture - PICTURE.astype(float))[6:-6, 6:-6].mean() > 3
    entries = rewrite(recording(), INFO, lambda m: replace(m, distortion_model=model, d=np.array(d)))
    assert_right(read(rewrite(entries, FRONT, lambda m: raw_image(m.header, picture))), levels=0.6)


def test_empty_distortion(read):
    assert_right(read(rewrite(recording(), INFO, lambda m: replace(m, distortion_model="", d=np.empty(0)))))


def test_a_rectified_topic_goes_by_p_alone(read):
    entries = rewrite(recording(), INFO, lambda m: replace(m, k=m.k * 1.3, d=np.full(5, 0.2)))
    assert_right(read(rewrite(entries, FRONT, lambda m: m, "/front/image_rect_color")))


def test_stereo_baseline_in_p(read):
    entries = rewrite(recording(), INFO, lambda m: replace(m, p=m.p - np.eye(12)[3] * LENS.fx * 0.5))
    entries = with_mounts(entries, front_optical=MOUNTS["front_optical"] @ Pose(translation=np.array([-0.5, 0, 0])))
    assert_right(read(rewrite(entries, FRONT, lambda m: m, "/front/image_rect")))


@pytest.mark.parametrize(
    ("lens", "binning", "roi"),
    [
        (LENS.resized(192, 128), 2, (0, 0, 0, 0)),
        (LENS.resized(288, 192), 0, (0, 0, 0, 0)),
        (Pinhole(160, 160, 116, 74, 400, 300), 2, (20, 10, 128, 192)),
        (replace(LENS, width=0, height=0), 0, (0, 0, 0, 0)),
    ],
    ids=["binned", "resized", "cropped", "sizeless"],
)
def test_image_of_another_size_than_its_calibration(read, lens, binning, roi):
    def change(message):
        region = TYPES["sensor_msgs/msg/RegionOfInterest"](*roi, False)
        info = MAKE.camera_info(stamp_of(message), "front_optical", lens)
        return replace(info, binning_x=binning, binning_y=binning, roi=region)

    frames = read(rewrite(recording(), INFO, change))
    assert_right(frames)
    assert frames[0].views[0].lens.matrix == pytest.approx(LENS.matrix)


def test_camera_info_sent_once(read):
    assert_right(read(without(recording(), INFO) + only(recording(), INFO)[:1]))


@pytest.mark.parametrize("mounts_topic", ["/tf_static", "/tf"])
def test_late_calibration_loses_no_frame_offline(tmp_path, caplog, mounts_topic):
    entries, late_ns = recording(), START_NS + 20 * SECOND
    late = [Entry(INFO, late_ns, only(entries, INFO)[0].message)]
    late.append(Entry(mounts_topic, late_ns, MAKE.transforms(late_ns, "base_link", MOUNTS)))
    assert_right(offline_frames(without(without(entries, INFO), "/tf_static") + late, tmp_path))
    assert not caplog.messages


FAULTS = {
    "calibration on /front/camera_info": lambda entries: without(entries, INFO),
    "no focal length": lambda entries: rewrite(entries, INFO, lambda m: replace(m, k=m.k * 0, p=m.p * 0)),
    "'omni' distortion": lambda e: rewrite(e, INFO, lambda m: replace(m, distortion_model="omni", d=m.d + 1)),
    "no transform links its frame 'front_optical'": lambda entries: with_mounts(entries, front_optical=None),
    "is not optical": lambda entries: with_mounts(entries, front_optical=Pose(translation=np.array([1.5, 0, 1.4]))),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_unusable_camera_is_named_once_and_the_others_go_on(read, caplog, cause):
    assert_right(read(FAULTS[cause](recording())), views=["left"])
    [message] = caplog.messages
    assert FRONT in message
    assert cause in message
