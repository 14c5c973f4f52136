"""CIDEr, BLEU-4 and ROUGE-L as pycocoevalcap defines them, over arrays of word numbers instead of dictionaries."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from cap3d_core.arrays import Array

_ORDERS = 4
_CIDER_SIGMA = 6.0
_ROUGE_BETA = 1.2


@dataclass(frozen=True, eq=False)
class CaptionScores:
    """One row for each of N candidates."""

    #: (N,) from 0 to 10. The weights come from all N sets of references.
    cider: Array
    #: (N,) from 0 to 1.
    rouge: Array
    #: (N, 10): matched 1- to 4-grams, all 1- to 4-grams, the length, and the closest reference's length.
    bleu_counts: Array

    @property
    def sentence_bleu(self) -> Array:
        return _bleu(self.bleu_counts)

    @property
    def corpus_bleu(self) -> float:
        return float(_bleu(self.bleu_counts.sum(axis=0, keepdims=True))[0])


def _bleu(counts: Array) -> Array:
    # The small constants are pycocoevalcap's. They set the score of a sentence without a matching 4-gram.
    precision = ((counts[:, :4] + 1e-15) / (counts[:, 4:8] + 1e-9)).prod(axis=1) ** (1 / _ORDERS)
    return precision * np.exp(np.minimum(1 - (counts[:, 9] + 1e-9) / (counts[:, 8] + 1e-15), 0))


# In the kernels, text t is words[starts[t]:starts[t + 1]]. Text firsts[i] is candidate i, and its references follow it.


@njit(cache=True)
def _lengthen(grams: Array, words: Array, starts: Array, order: int) -> int:
    """Replace the number of the n-gram at each position with that of the one a word longer; return how many exist."""
    numbers = {-1: 0}  # The entry tells numba the types.
    for text in range(len(starts) - 1):
        for at in range(starts[text], starts[text + 1] - order):
            grams[at] = numbers.setdefault(grams[at] * 2**32 + words[at + order], len(numbers))
    return len(numbers)


@njit(cache=True)
def _rarity(grams: Array, kinds: int, starts: Array, ends: Array, firsts: Array) -> Array:
    """(kinds,) inverse document frequency, where the references of one candidate are a document."""
    documents, last_seen = np.zeros(kinds), np.full(kinds, -1)
    for i in range(len(firsts) - 1):
        for text in range(firsts[i] + 1, firsts[i + 1]):
            for gram in grams[starts[text] : ends[text]]:
                documents[gram] += last_seen[gram] != i
                last_seen[gram] = i
    return math.log(len(firsts) - 1) - np.log(np.maximum(documents, 1))


@njit(cache=True)
def _tally(grams: Array, rarity: Array, counts: Array) -> float:
    """Count the n-grams of one text into zeroed `counts`; return the norm of its weighted vector."""
    squares = 0.0
    for gram in grams:
        squares += (2 * counts[gram] + 1) * rarity[gram] ** 2
        counts[gram] += 1
    return math.sqrt(squares)


@njit(cache=True)
def _compare(grams: Array, rarity: Array, starts: Array, ends: Array, firsts: Array) -> tuple[Array, Array]:
    """For one order of n-gram: (texts,) each reference's clipped cosine, and (N,) each candidate's clipped matches."""
    cosines, matches = np.zeros(len(ends)), np.zeros(len(firsts) - 1)
    said, wanted, most = np.zeros(len(rarity)), np.zeros(len(rarity)), np.zeros(len(rarity))
    for i in range(len(firsts) - 1):
        candidate = grams[starts[firsts[i]] : ends[firsts[i]]]
        norm = _tally(candidate, rarity, said)
        for text in range(firsts[i] + 1, firsts[i + 1]):
            reference = grams[starts[text] : ends[text]]
            norms = norm * _tally(reference, rarity, wanted)
            for gram in reference:
                shared = min(said[gram], wanted[gram])
                if shared and norms:
                    cosines[text] += shared * wanted[gram] * rarity[gram] ** 2 / norms
                most[gram], wanted[gram] = max(most[gram], shared), 0
        for gram in candidate:
            matches[i] += most[gram]
            said[gram] = most[gram] = 0
    return cosines, matches


@njit(cache=True)
def _common_subsequences(words: Array, starts: Array, firsts: Array) -> Array:
    """(texts,) the length of the longest subsequence that each reference shares with its candidate."""
    lengths = np.zeros(len(starts) - 1)
    for i in range(len(firsts) - 1):
        candidate = words[starts[firsts[i]] : starts[firsts[i] + 1]]
        for text in range(firsts[i] + 1, firsts[i + 1]):
            row = np.zeros(len(candidate) + 1, np.int32)
            for word in words[starts[text] : starts[text + 1]]:
                diagonal = 0
                for j in range(len(candidate)):
                    above = row[j + 1]
                    row[j + 1] = diagonal + 1 if candidate[j] == word else max(above, row[j])
                    diagonal = above
            lengths[text] = row[-1]
    return lengths


def _numbered(texts: Sequence[str]) -> tuple[Array, Array]:
    """Every word of every text as a number, and (texts,) their lengths."""
    numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    words: list[int] = []
    ends = [0]
    for text in texts:
        words += map(numbers.__getitem__, text.split())
        ends.append(len(words))
    return np.array(words, np.int32), np.diff(ends)


def score_captions(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> CaptionScores:
    """Score one or more candidates, each against one or more references. Texts are tokens with spaces between."""
    words, lengths = _numbered(
        [text for own, refs in zip(candidates, references, strict=True) for text in (own, *refs)]
    )
    group_sizes = np.array([1 + len(refs) for refs in references])
    starts, firsts = np.append(0, lengths.cumsum()), np.append(0, group_sizes.cumsum())
    own = firsts[:-1]

    grams = np.zeros_like(words)
    cosines, matched, guessed = np.zeros(len(lengths)), [], []
    for order in range(_ORDERS):
        kinds = _lengthen(grams, words, starts, order)
        ends = np.maximum(starts[1:] - order, starts[:-1])
        cosine, matches = _compare(grams, _rarity(grams, kinds, starts, ends, firsts), starts, ends, firsts)
        cosines += cosine
        matched.append(matches)
        guessed.append(ends[own] - starts[own])

    own_lengths = np.repeat(lengths[own], group_sizes)
    length_penalty = np.exp(-((lengths - own_lengths) ** 2) / (2 * _CIDER_SIGMA**2))
    cider = 10 * np.add.reduceat(cosines * length_penalty, own) / _ORDERS / (group_sizes - 1)

    common = _common_subsequences(words, starts, firsts)
    precision, recall = (np.maximum.reduceat(common / np.maximum(each, 1), own) for each in (own_lengths, lengths))
    rouge = (1 + _ROUGE_BETA**2) * precision * recall / np.maximum(recall + _ROUGE_BETA**2 * precision, 1e-12)

    # Of two references that are equally close in length, the shorter counts.
    base = lengths.max() + 1
    closeness = np.abs(lengths - own_lengths) * base + lengths
    closeness[own] = base * base
    closest = np.minimum.reduceat(closeness, own) % base
    return CaptionScores(cider, rouge, np.column_stack([*matched, *guessed, lengths[own], closest]))
