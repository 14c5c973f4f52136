import math

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from scored_runs import frames, street_run, thing

from cap3d_core.evaluation.evaluate import evaluate
from cap3d_core.evaluation.protocols import plain_words
from cap3d_core.geometry.box import rows_of
from cap3d_core.geometry.iou import iou_3d

METRICS = ("CIDEr", "BLEU-4", "ROUGE-L")
RED, BLUE = "A red car is parked on the grass.", "A blue car in the driving lane is moving slowly."


def coco(candidates, references):
    """(corpus score, each caption's) for each of METRICS."""
    texts = dict(enumerate(references)), {i: [each] for i, each in enumerate(candidates)}
    bleu = Bleu(4).compute_score(*texts, verbose=0)
    return Cider().compute_score(*texts), (bleu[0][3], bleu[1][3]), Rouge().compute_score(*texts)


def ours(results, truth, protocol, section):
    return [evaluate(results, truth, protocol).metrics[section][name] for name in METRICS]


def test_plain_words():
    assert plain_words("A well-lit Café, 1.5 m away.\nIt is: red!") == "a well-lit café 1.5 m away it is red"


@pytest.mark.parametrize("threshold", [0.25, 0.5])
def test_paper_protocol_is_equation_4_with_pycocoevalcaps_scores(threshold):
    results, truth = street_run(6, reach_m=29, blind_share=0)
    candidates, references = [], []
    for found, labelled in zip(results, truth, strict=True):
        iou = iou_3d(*(rows_of(item.box for item in scene.objects) for scene in (labelled, found)))
        said = [""] * len(labelled.objects)
        while iou.max() >= threshold:
            i, j = np.unravel_index(iou.argmax(), iou.shape)
            said[i], iou[i], iou[:, j] = plain_words(found.objects[j].caption), 0, 0
        candidates += said
        references += [[*map(plain_words, item.captions)] for item in labelled.objects]
    expected = [100 * np.mean(each) for _, each in coco(candidates, references)]

    assert 0.1 < candidates.count("") / len(candidates) < 0.7
    assert ours(results, truth, "paper", f"captions@{threshold}") == pytest.approx(expected, abs=1e-6)


def test_paper_protocol_uses_rotated_boxes_and_each_box_once():
    truth = frames([thing(10, caption=RED), thing(10.2, caption=RED), thing(30, caption=BLUE), thing(40)])
    metrics = evaluate(frames([thing(10, caption=RED), thing(30, yaw=math.pi / 2, caption=BLUE)]), truth).metrics
    assert [metrics[f"captions@{k}"]["ROUGE-L"] for k in (0.25, 0.5)] == pytest.approx([200 / 3, 100 / 3])


def test_indoor_protocol():
    def chair(x, **fields):
        return thing(x, **{"label": "chair", "size": (1.0, 1.0, 1.0)} | fields)

    long = "a tall chair " + "very " * 40
    truth = [
        chair(0, captions=("A red chair, by the door.", "it is a red chair")),
        chair(3, caption=long),
        chair(6, caption="a sofa"),
        chair(9, caption="a stool", size=(2.0, 0.1, 1.0), yaw=0.8),
        chair(12),
        chair(15, caption="a seat"),
    ]
    results = [
        chair(0.1, score=0.9, caption="A red chair, by the wall."),
        chair(0, score=0.5, caption="suppressed, although it fits better"),
        chair(3.2, score=0.9, caption="outdone by a box of another class"),
        chair(3, score=0.1, label="table", caption="a tall chair very"),
        chair(6.5, caption="too loose"),
        chair(9, caption="a stool", size=(2.0, 0.1, 1.0), yaw=-0.8),
        chair(12, caption="not described"),
        chair(15, caption="a seat", points=4),
    ]
    candidates = ["a red chair , by the wall .", "a tall chair very", "", "a stool", ""]
    references = [["a red chair , by the door .", "it is a red chair"], [" ".join(long.split()[:30])]]
    references += [["a sofa"], ["a stool"], ["a seat"]]

    def wrapped(texts):
        return [" ".join(["sos", *text.split(), "eos"]) for text in texts]

    expected = [100 * corpus for corpus, _ in coco(wrapped(candidates), [*map(wrapped, references)])]
    assert ours(frames(results), frames(truth), "indoor", "captions_indoor@0.5") == pytest.approx(expected, abs=1e-6)


def test_released_protocol_ignores_position_and_misses():
    bus = {"label": "bus", "size": (11.0, 3.0, 3.5)}
    truth = frames([thing(40, caption=RED), thing(0, 30, **bus), thing(0, -30, size=(1, 1, 1), caption=BLUE)], [])
    results = frames(
        [
            thing(-40, caption="A red car is parked , on the grass."),
            thing(-20, caption="a red car is moving"),
            thing(-10, **bus, caption="The object is a bus."),
            thing(5, size=(0.1, 0.1, 0.1), caption="too small"),
        ],
        [thing(5, caption="in a frame without labels")],
    )
    scores = coco([RED, "a red car is moving", "The object is a bus."], [[RED], [RED], ["The object is ignored."]])
    expected = [100 * corpus * 3 / 4 for corpus, _ in scores]

    section = "captions_tod3cap_released@0.5"
    assert ours(results, truth, "tod3cap-released", section) == pytest.approx(expected, abs=1e-6)
    assert "captions@0.5" not in evaluate(results, truth, "tod3cap-released").metrics
    assert ours(results, truth, "paper", "captions@0.5") == [0, 0, 0]


@pytest.mark.parametrize("protocol", ["paper", "indoor", "tod3cap-released"])
def test_results_without_a_box(protocol):
    evaluation = evaluate(frames([], []), frames([thing(10, caption=RED)], []), protocol)
    assert {figures["CIDEr"] for figures in evaluation.metrics.values() if "CIDEr" in figures} == {0}
    assert evaluation.metrics["boxes@0.25"] == {"recall": 0, "precision": None}
    assert evaluation.metrics["nuscenes"]["mAP"] == 0
