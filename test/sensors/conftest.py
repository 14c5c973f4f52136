import pytest
from bag_builder import live_frames, offline_frames


@pytest.fixture(params=["offline", "live"])
def read(request, tmp_path):
    """Turns messages into frames: by way of a bag, and as the node does."""
    if request.param == "live":
        return live_frames
    return lambda entries, **settings: offline_frames(entries, tmp_path, **settings)
