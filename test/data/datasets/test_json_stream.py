import json
import random
import tracemalloc

import pytest

from cap3d_core.data.datasets import json_stream
from cap3d_core.data.datasets.json_stream import stream_records
from cap3d_core.errors import InputError


@pytest.fixture(autouse=True)
def small_window(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_RECORD", 150)


@pytest.mark.parametrize("seed", range(20))
def test_records_are_those_of_the_standard_parser_wherever_the_window_ends(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "records.json"
    words = ["".join(chance.choices('ab,:]}["\\é \n', k=chance.randrange(12))) for _ in range(chance.randrange(200))]
    values = [chance.choice([word, {word: [1.5e-3, None]}, 10 ** len(word), float("inf")]) for word in words]
    style = {"indent": chance.choice([None, 0, 4]), "ensure_ascii": seed % 2}

    path.write_text(json.dumps(values, **style), encoding="utf-8")
    assert list(stream_records(path, "[]")) == list(enumerate(values, 1))
    path.write_text(json.dumps(keyed := dict(zip(words, values, strict=True)), **style), encoding="utf-8")
    assert list(stream_records(path, "{}")) == list(keyed.items())


def test_a_file_cut_anywhere_is_refused(tmp_path):
    text, path = json.dumps({"a": {"b": [1, 2]}, "c": 345}, indent=1), tmp_path / "cut.json"
    for length in range(len(text)):
        path.write_text(text[:length])
        with pytest.raises(InputError, match=r"cut\.json"):
            list(stream_records(path, "{}"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"[" + b"1,\n" * 900 + b"oops]", "line 901, near record 901 is not valid JSON"),
        (b"[1, 2,]", "near record 3 is not valid JSON"),
        (b"[1]\n[2]", "line 2.*Expecting the end of the file"),
        (b'[1, "' + b"x" * 5000 + b'"]', "record 2 .* longer than 150 characters"),
        ("[1]".encode("utf-16"), "not UTF-8"),
        ('["café"]'.encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_fault_is_named(tmp_path, data, message):
    (tmp_path / "a.json").write_bytes(data)
    with pytest.raises(InputError, match=message):
        list(stream_records(tmp_path / "a.json", "[]"))


def test_memory_does_not_grow_with_the_file(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"text": "x" * 100}] * 20_000))
    tracemalloc.start()
    count = sum(1 for _ in stream_records(tmp_path / "a.json", "[]"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 20_000
    assert peak < (tmp_path / "a.json").stat().st_size / 10
