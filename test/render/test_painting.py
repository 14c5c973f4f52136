from dataclasses import replace

import numpy as np
from painted_scenes import camera, moment

from cap3d_core.render.painting import paint_points

RED, BLUE = (255, 0, 0), (0, 0, 255)
POINTS = np.float32([(10, 1, 1), (10, 5, 1), (-10, 0, 1)])
VIEWS = [camera("front", 0, RED), camera("left", 30, BLUE), camera("corrupt", 180, None)]


def test_the_most_direct_camera_wins_and_the_unseen_is_grey():
    for views in (VIEWS, VIEWS[::-1]):
        np.testing.assert_array_equal(paint_points(moment(views=views, points=POINTS)[0]), [RED, BLUE, (128,) * 3])


def test_the_unseen_keeps_the_sensors_colour():
    frame = replace(moment(views=VIEWS, points=POINTS)[0], colours=np.full((3, 3), 7, np.uint8))
    np.testing.assert_array_equal(paint_points(frame), [RED, BLUE, (7, 7, 7)])
    assert (frame.colours == 7).all()


def test_a_point_takes_its_own_pixel():
    frame, _ = moment(points=np.float32([(12, -2.05, 1.95)]))
    frame.views[0].image[35, 100] = RED
    np.testing.assert_array_equal(paint_points(frame), [RED])
