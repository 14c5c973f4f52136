import pytest

from cap3d_core.cache import cached_folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CAP3D_CACHE", str(tmp_path))


def fill(folder):
    (folder / "model.bin").write_bytes(b"weights")


def fail(folder):
    (folder / "half").touch()
    raise RuntimeError


def test_a_folder_is_filled_until_that_has_worked_once():
    with pytest.raises(RuntimeError):
        cached_folder("kind", "key", fail)
    folder = cached_folder("kind", "key", fill)
    assert cached_folder("kind", "key", fail) == folder and not (folder / "half").exists()


@pytest.mark.parametrize("content", [None, b"", b"wei", bytes(7)])
def test_a_damaged_file_is_made_again(content, caplog):
    path = cached_folder("kind", "key", fill) / "model.bin"
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    assert (cached_folder("kind", "key", fill) / "model.bin").read_bytes() == b"weights"
    assert "is damaged" in caplog.text
