import shutil
import sys

import pytest
from pycocoevalcap.meteor.meteor import Meteor
from scored_runs import frames, thing

from cap3d_core.evaluation import protocols
from cap3d_core.evaluation.evaluate import evaluate
from cap3d_core.evaluation.meteor import score_meteor

TRUTH = frames([thing(10, caption="a red car is parked"), thing(20, caption="a bus"), thing(30, caption="a van")])


@pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
def test_matches_pycocoevalcap():
    candidates = ["a red automobile is parking", "", "sos a café chair eos", "a person walks on the walkway"]
    references = [
        ["a red car is parked", "the car stands in the car park", "a vehicle"],
        ["a bus"],
        ["sos this is a café chair . eos", "sos a seat eos"],
        ["a pedestrian on the walkway is walking slowly"],
    ]
    expected = Meteor().compute_score(dict(enumerate(references)), {i: [each] for i, each in enumerate(candidates)})
    corpus, each = score_meteor(candidates, references)
    assert 0.1 < corpus < 0.9
    assert [corpus, *each] == pytest.approx([expected[0], *expected[1]], abs=1e-9)


def test_equation_4_counts_a_miss_as_zero(monkeypatch):
    scores = {"tight": 0.6, "loose": 0.3}
    monkeypatch.setattr(protocols, "score_meteor", lambda said, _: (0.99, [scores[each] for each in said]))
    metrics = evaluate(frames([thing(32, caption="loose"), thing(10, caption="tight")]), TRUTH, meteor=True).metrics
    assert [metrics[f"captions@{k}"]["METEOR"] for k in (0.25, 0.5)] == pytest.approx([30, 20])


def reason():
    evaluation = evaluate(TRUTH, TRUTH, meteor=True)
    assert evaluation.metrics["captions@0.5"]["METEOR"] is None
    assert evaluation.metrics["captions@0.5"]["ROUGE-L"] == pytest.approx(100)
    return evaluation.unavailable["captions@0.5"]["METEOR"]


def test_unavailable_without_java(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs Java" in reason()


def test_unavailable_when_java_fails(monkeypatch, tmp_path):
    (tmp_path / "java").write_text("#!/bin/sh\necho 'Could not reserve enough space' >&2\nexit 1\n")
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Could not reserve enough space" in reason()


def test_unavailable_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocoevalcap", None)
    assert "'meteor' extra" in reason()
