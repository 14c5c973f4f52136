import numpy as np
from painted_scenes import LENS, camera, moment, thing

from cap3d_core.render.marks import marks_of
from cap3d_core.render.sightings import best_sightings, sightings_in, sightings_of, window_around


def test_bounds_agree_with_the_camera_model():
    rng, view = np.random.default_rng(0), camera(bearing_deg=30)
    things = [thing(i, *rng.uniform(-12, 12, 2), yaw=rng.uniform(-3, 3)) for i in range(200)]
    found = {each.mark.item.id: each for each in sightings_in(view, marks_of(moment(0, things)[1]))}
    assert len(found) > 30
    for item in things:
        if item.id in found:
            np.testing.assert_allclose(found[item.id].bounds, view.bounds(item.box), atol=1e-6)
            outline = found[item.id].outline
            assert (outline > -0.01).all() and (outline < (LENS.width + 0.01, LENS.height + 0.01)).all()
        else:
            assert not view.project(np.vstack([item.box.corners(), item.box.center]))[1].any()


def test_the_best_view_is_the_whole_one():
    frame, scene = moment(0, [thing(1, 10, 6)], [camera("front"), camera("left", 35)])
    sightings = sightings_of(frame, marks_of(scene))
    assert len(sightings) == 2
    assert [each.view.name for each in best_sightings(sightings).values()] == ["left"]


def test_a_hidden_object_has_a_poor_view():
    clear, hidden = (
        sightings_in(camera(), marks_of(moment(0, things)[1]))[-1].quality
        for things in ([thing(1, 20)], [thing(1, 20), thing(2, 10)])
    )
    assert hidden < clear / 10


def test_a_window_keeps_its_shape_within_the_image():
    for bounds in ([0, 0, 160, 90], [150, 80, 160, 90], [70, 0, 75, 60]):
        left, top, right, bottom = window_around(camera(), np.array(bounds, float), (40, 30))
        assert 0 <= left < right <= 160 and 0 <= top < bottom <= 90
        assert abs((right - left) * 3 / 4 - (bottom - top)) <= 1
