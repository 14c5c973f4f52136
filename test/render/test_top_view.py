from dataclasses import replace

import numpy as np
import pytest
from painted_scenes import ground, moment, thing, where

from cap3d_core.render.extent import Extent, fit_extent
from cap3d_core.render.marks import marks_of
from cap3d_core.render.palette import colour_of
from cap3d_core.render.top_view import TopView, draw_ground, draw_top_view

SIZE = (400, 400)


def car_pixels(item):
    frame, scene = moment(0, [item])
    marks = [replace(mark, name="") for mark in marks_of(scene)]
    return where(draw_ground(frame, marks, Extent((0, 0), 10, SIZE)), colour_of("car"), 60)


def test_forward_is_up_and_left_is_left():
    drawn = car_pixels(thing(1, 10, 5))
    np.testing.assert_allclose([drawn.min(axis=0), drawn.max(axis=0)], [(140, 80), (160, 120)], atol=1)


def test_the_arrow_shows_a_second_of_travel():
    assert car_pixels(thing(1, 10, 5, velocity=(0, -8)))[:, 0].max() == pytest.approx(160 + 80, abs=3)


def test_an_object_out_of_view_is_a_dot_on_the_edge():
    np.testing.assert_allclose(car_pixels(thing(1, 0, -90)).mean(axis=0), (396, 200), atol=1)


@pytest.mark.parametrize("reach_m", [2, 60])
def test_the_extent_fits_a_room_or_a_street_despite_strays(reach_m):
    points = np.vstack([ground(reach_m), [(5000, 0, 0)]])
    assert 0.9 < 200 / fit_extent(points, [], SIZE).px_per_m / reach_m < 1.3


def test_a_sensor_that_looks_forward_is_at_the_bottom():
    assert 350 < fit_extent(ground(10) + np.array([15, 0, 0]), [], SIZE).pixels(np.zeros(2))[1] < 400


def test_a_map_far_from_its_origin_fills_the_view():
    assert fit_extent(ground(10) + np.array([4e5, 5e6, 0]), [], SIZE).px_per_m > 15


def scales(reaches_m, step_s):
    view = TopView(SIZE)
    return np.array(
        [view.extent(moment(i * step_s, points=ground(reach))[0], []).px_per_m for i, reach in enumerate(reaches_m)]
    )


def test_the_extent_ignores_jitter_and_brief_changes():
    assert len(set(scales([30, 36, 25, 33] * 10 + [5] * 8 + [30] * 5, 0.1))) == 1


def test_the_extent_glides_to_a_scene_that_has_changed_for_good():
    zoom = scales([5] + [40] * 40, 0.1)
    assert zoom[-1] == pytest.approx(zoom[0] / 8)
    assert (zoom[:-1] / zoom[1:]).max() < 1.3


def test_unrelated_frames_are_each_fitted():
    first, second = scales([5, 40], 120)
    assert first == pytest.approx(8 * second)


def test_a_coloured_cloud_shows_its_highest_points():
    frame, scene = moment(points=np.vstack([ground(2) + np.float32([0, 0, 1]), ground(2)]))
    colours = np.repeat(np.uint8([(255, 0, 0), (0, 0, 255)]), 500, axis=0)
    picture = draw_top_view(replace(frame, colours=colours), scene)
    assert len(where(picture, (255, 0, 0), 40)) > 1000 and not len(where(picture, (0, 0, 255), 40))


def test_an_empty_cloud_still_has_its_boxes():
    picture = draw_top_view(*moment(0, [thing(1, 10)], points=np.empty((0, 3), np.float32)))
    assert picture.shape == (800, 800, 3) and len(where(picture, colour_of("car"), 60)) > 100
