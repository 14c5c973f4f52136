import pytest

from cap3d_core.files import keeping_earlier, replacing, write_whole


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_failed_draft_or_a_killed_runs_changes_nothing(tmp_path):
    write_whole(path := tmp_path / "r", "earlier")
    with pytest.raises(RuntimeError), replacing(path) as draft:
        draft.write_text("half")
        raise RuntimeError
    assert contents(tmp_path) == {"r": "earlier"}
    draft.write_text("half")
    with replacing(path):
        pass
    assert contents(tmp_path) == {"r": "earlier"}


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "target").write_text("earlier")
    (link := tmp_path / "link").symlink_to("target")
    with keeping_earlier(link):
        write_whole(link, "new")
    assert link.is_symlink() and contents(tmp_path) == {"link": "new", "target": "new"}


def test_runs_that_stop_short_lose_no_earlier_file(tmp_path):
    (path := tmp_path / "r").write_text("first")
    for text in ("second", "third"):
        with pytest.raises(KeyboardInterrupt), keeping_earlier(path):
            path.write_text(text)
            raise KeyboardInterrupt
    kept = {"r.earlier": "first", "r.earlier.2": "second"}
    assert contents(tmp_path) == kept | {"r": "third"}
    with keeping_earlier(path):
        path.write_text("whole")
    assert contents(tmp_path) == kept | {"r": "whole"}
