import pytest


@pytest.fixture(autouse=True)
def indexes(tmp_path_factory, monkeypatch):
    """Where a test's indexes go, away from the user's cache."""
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("CAP3D_CACHE", str(cache))
    return cache / "indexes"
