"""What is done to many boxes or points at once agrees with doing it to each."""

import numpy as np
import pytest

from cap3d_core.geometry.box import Box, corners_of, rows_of, transform_rows
from cap3d_core.geometry.camera import Pinhole
from cap3d_core.geometry.pose import Pose


@pytest.mark.parametrize("seed", range(5))
def test_boxes(seed):
    random, lens = np.random.default_rng(seed), Pinhole(300, 320, 400, 300, 800, 600)
    rows = random.uniform((-9, -9, -9, 0.2, 0.2, 0.2, -3), (9, 9, 9, 6, 3, 3, 3), (40, 7))
    boxes, pose = list(map(Box.from_row, rows)), Pose.from_quaternion(random.normal(size=4), random.normal(size=3))
    assert corners_of(rows) == pytest.approx(np.array([each.corners() for each in boxes]))
    assert transform_rows(rows, pose) == pytest.approx(rows_of(each.transformed(pose) for each in boxes))
    for box, span in zip(boxes, lens.spans(corners_of(rows)).clip(0, (800, 600, 800, 600)), strict=True):
        bounds = lens.bounds(box.corners())
        assert min(span[2:] - span[:2]) == 0 if bounds is None else span == pytest.approx(bounds)


@pytest.mark.parametrize("shape", [(3,), (0, 3), (50, 3), (4, 5, 3)])
def test_float32_points(shape):
    random = np.random.default_rng(0)
    pose, points = Pose.from_quaternion(random.normal(size=4), random.normal(size=3)), random.normal(size=shape)
    moved = pose.apply(points.astype(np.float32))
    assert moved.dtype == np.float32 and moved == pytest.approx(pose.apply(points), abs=1e-5)
