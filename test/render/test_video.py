import av
import numpy as np
import pytest
from painted_scenes import camera, moment, thing, where

from cap3d_core.errors import InputError
from cap3d_core.render.video import VideoWriter


def record(path, seconds, failure=None):
    with VideoWriter(path) as video:
        for at in seconds:
            video.write(*moment(at, [thing(1, 10, caption="A car.")]))
        if failure:
            raise failure


def timing(path):
    """When each picture appears, and the video's length, in seconds."""
    with av.open(str(path)) as file:
        return [picture.time for picture in file.decode(video=0)], file.duration / av.time_base


@pytest.mark.parametrize(
    ("stamps", "starts", "length"),
    [
        pytest.param([0, 0.1, 0.2, 0.5, 0.6], [0, 0.1, 0.2, 0.5, 0.6], 0.7, id="a dropped frame"),
        pytest.param([0], [0, 0.5, 1, 1.5], 2, id="one frame"),
        pytest.param([0, 120], np.arange(8) / 2, 4, id="unrelated frames"),
        pytest.param([5, 5], np.arange(8) / 2, 4, id="equal stamps"),
        pytest.param([9, 9.1, 3, 3.2, 500, 500.1], [0, 0.1, 0.2, 0.4, 0.6, 0.7], 0.8, id="jumps"),
    ],
)
def test_it_plays_in_real_time(tmp_path, stamps, starts, length):
    record(tmp_path / "v.mp4", stamps)
    shown, duration = timing(tmp_path / "v.mp4")
    np.testing.assert_allclose(shown, starts, atol=1e-3)
    assert duration == pytest.approx(length, abs=1e-3)


def test_it_is_h264_for_browsers_in_true_colours_with_a_place_for_a_slow_camera(tmp_path):
    path, green = tmp_path / "new folder" / "a:b.mp4", (30, 180, 60)
    with VideoWriter(path) as video:
        video.write(*moment(0, views=[camera("left", 40, green)]))
        video.write(*moment(0.1, views=[camera("left", 40, green), camera("right", -40)]))
    with av.open(str(path)) as file:
        stream = file.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        first, second = (where(picture.to_ndarray(format="rgb24"), green, 5) for picture in file.decode(stream))
    assert len(first) > 100_000
    np.testing.assert_allclose(first.max(axis=0), second.max(axis=0), atol=2)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_ctrl_c_leaves_a_whole_video(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        record(tmp_path / "v.mp4", [0, 0.1, 0.2, 0.3], KeyboardInterrupt)
    assert len(timing(tmp_path / "v.mp4")[0]) == 4


def test_an_earlier_file_survives_a_failed_or_empty_run(tmp_path, caplog):
    path = tmp_path / "v.mp4"
    path.write_text("earlier")
    with pytest.raises(RuntimeError):
        record(path, [0, 0.1, 0.2, 0.3], RuntimeError)
    record(path, [])
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]
    assert "no frame" in caplog.text


def test_a_bad_path_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a folder"):
        VideoWriter(tmp_path)
    with pytest.raises(InputError, match="cannot write"):
        VideoWriter(tmp_path / "file" / "v.mp4")
