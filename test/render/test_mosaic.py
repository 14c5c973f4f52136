from itertools import combinations

import numpy as np
import pytest
from painted_scenes import GREY, camera, moment, thing, where

from cap3d_core.geometry.camera import Pinhole
from cap3d_core.render.mosaic import Mosaic, draw_mosaic
from cap3d_core.render.palette import colour_of


def layout(views):
    mosaic = Mosaic()
    mosaic.meet(moment(views=views)[0])
    return mosaic.tiles((1200, 600))


def reading_order(views):
    tiles = layout(views)
    return sorted(tiles, key=lambda name: (tiles[name].y, tiles[name].x))


@pytest.mark.parametrize(
    "bearings", [(55, 0, -55, 110, 180, -110), (90, 0, -90, -179), (45, 0, -45, 90, -90), (30, -30), (0,)]
)
def test_cameras_are_laid_out_by_where_they_point(bearings):
    views = [camera(str(bearing), bearing) for bearing in sorted(bearings)]
    assert reading_order(views) == [str(bearing) for bearing in bearings]


def test_a_stereo_pair_is_ordered_by_position():
    assert reading_order([camera("a", 1, left_m=-0.3), camera("b", -1, left_m=0.3)]) == ["b", "a"]


@pytest.mark.parametrize("count", [1, 2, 5, 7, 12, 40])
def test_tiles_of_any_shape_fit_without_overlap(count):
    lenses = [Pinhole(50, 50, 20, 20, *size) for size in ((160, 90), (60, 80), (200, 50))]
    tiles = layout([camera(str(i), 360 * i / count, lens=lenses[i % 3]) for i in range(count)])
    assert len(tiles) == count
    for name, tile in tiles.items():
        assert tile.x >= 0 and tile.y >= 0 and tile.right <= 1200 and tile.bottom <= 600
        assert tile.width / tile.height == pytest.approx(
            lenses[int(name) % 3].width / lenses[int(name) % 3].height, 0.05
        )
    assert not any(a.overlaps(b) for a, b in combinations(tiles.values(), 2))


def test_a_box_is_drawn_where_it_projects_and_the_image_is_untouched():
    frame, scene = moment(0, [thing(1, 12, 2)])
    drawn = where(draw_mosaic(frame, scene), colour_of("car"), 50)
    left, _, right, bottom = 10 * frame.views[0].bounds(scene.objects[0].box)
    np.testing.assert_allclose([drawn[:, 0].min(), *drawn.max(axis=0)], [left, right, bottom], atol=2)
    assert (frame.views[0].image == GREY).all()


def test_a_box_behind_the_camera_is_not_drawn():
    assert (draw_mosaic(*moment(0, [thing(1, -12)])) == draw_mosaic(*moment())).all()


@pytest.mark.parametrize("views", [[], [camera(colour=None)]])
def test_without_an_image_there_is_a_notice(views):
    picture = draw_mosaic(*moment(0, [thing(1, 12)], views))
    assert picture.dtype == np.uint8 and picture[picture.shape[0] // 2].std(axis=0).min() > 1
    assert not len(where(picture, colour_of("car"), 50))
