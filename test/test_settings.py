import pytest

from cap3d_core.errors import SettingsError
from cap3d_core.settings import Settings, make_settings, read_settings, write_settings

WANTED = Settings(max_range_m=30, vocabulary=("bin",))
PLAIN = "max_range_m: 30\nvocabulary: [bin]\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        b"max_range_m: '30'\nvocabulary: bin\nmodel:\n",
        b"/**:\n  ros__parameters:\n    use_sim_time: true\n    max_range_m: 30.0\n    vocabulary: [bin]\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "s.yaml").write_bytes(content)
    assert make_settings(read_settings(tmp_path / "s.yaml")) == WANTED


def test_saved_settings_load_again(tmp_path):
    write_settings(WANTED, tmp_path / "s.yaml")
    assert make_settings(read_settings(tmp_path / "s.yaml")) == WANTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_rang_m: 3", "use max_range_m"),
        ("min_score: 7", "'min_score' cannot be 7"),
        ("a: [", "not valid YAML"),
        ("- a", "no settings"),
    ],
)
def test_faults_are_named_in_one_line(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(SettingsError, match=message) as caught:
        make_settings(read_settings(tmp_path / "s.yaml"))
    assert "\n" not in str(caught.value)
