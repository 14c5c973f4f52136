import random

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from cap3d_core.evaluation.caption_scores import score_captions


@pytest.mark.parametrize(("count", "vocabulary"), [(1, 3), (2, 2), (150, 3), (150, 8), (150, 300)])
def test_every_score_matches_pycocoevalcap(count, vocabulary):
    """Few words give repeated n-grams, which need clipping. Texts may be shorter than an n-gram, or empty."""
    rng = random.Random(count * vocabulary)

    def text(shortest):
        return " ".join(f"w{rng.randrange(vocabulary)}" for _ in range(rng.randint(shortest, 14)))

    references = [[text(1) for _ in range(rng.randint(1, 5))] for _ in range(count)]
    candidates = [rng.choice((text(0), text(0), refs[0], f"{refs[-1]} unseen {text(1)}")) for refs in references]
    theirs = dict(enumerate(references)), {i: [candidate] for i, candidate in enumerate(candidates)}
    corpus_bleu, sentence_bleu = Bleu(4).compute_score(*theirs, verbose=0)

    scores = score_captions(candidates, references)

    np.testing.assert_allclose(scores.cider, Cider().compute_score(*theirs)[1], rtol=0, atol=1e-9)
    np.testing.assert_allclose(scores.rouge, Rouge().compute_score(*theirs)[1], rtol=0, atol=1e-9)
    np.testing.assert_allclose(scores.sentence_bleu, sentence_bleu[3], rtol=0, atol=1e-9)
    assert scores.corpus_bleu == pytest.approx(corpus_bleu[3], abs=1e-9)


def test_texts_without_words_score_zero():
    scores = score_captions(["", "a car"], [[""], [""]])
    assert [*scores.cider, *scores.rouge, *scores.sentence_bleu, scores.corpus_bleu] == pytest.approx([0] * 7, abs=1e-6)
