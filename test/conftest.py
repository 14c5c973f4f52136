import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("CAP3D_TEST_DATA"):
        pytest.skip("CAP3D_TEST_DATA is not set, so there are no real recordings")
    return Path(os.environ["CAP3D_TEST_DATA"]).resolve()
