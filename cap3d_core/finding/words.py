"""How much of a phrase a caption bears out, word by word."""

import re
from functools import lru_cache
from typing import NamedTuple

from cap3d_core.language.facts import Motion
from cap3d_core.language.reading import read_name, read_sentence

_FILLER = re.compile(
    r"\b(?:an?|the|this|that|there|it|they|is|are|and|with|of|to|in|on|at|about|m|robot|ego(?: car)?)\b"
)
_REQUEST = re.compile(r"^(?:find|show|where is|where's)(?: me)? ")
_RELATION = re.compile(r"\b(?:close to|near|beside)\b")


class Reading(NamedTuple):
    #: The thing itself, without where it is or what it does: "white box truck".
    name: str
    #: The meanings of its class, of all the words about it, and of those about its neighbour.
    label: frozenset[str]
    own: frozenset[str]
    neighbour: frozenset[str]


@lru_cache(maxsize=1 << 12)
def _meaning(word: str) -> str:
    """In the captions' own vocabulary, so that a silver lorry is a grey truck, and stopped is parked."""
    if motion := read_sentence(f"a thing is {word}").motion:
        return "still" if motion is Motion.STILL else "moving"
    singular = word.removesuffix("s") if len(word) > 3 else word
    return read_name(f"{word} thing").colour or read_name(singular).label


def _meanings(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+", _FILLER.sub("", _RELATION.sub("next", text.replace("not moving", "parked"))))
    return frozenset(part for word in words for part in _meaning(word).split("_"))


@lru_cache(maxsize=1 << 14)
def read_text(text: str, label: str = "") -> Reading:
    """A phrase, or a caption and its object's class."""
    text = _REQUEST.sub("", " ".join(text.lower().split()))
    facts, label = read_sentence(text), label.lower().replace("_", " ")
    own = "".join(text.rsplit(facts.anchor, 1)) if facts.anchor else text
    name = f"{facts.colour} {facts.noun or label}".strip() or text
    return Reading(name, _meanings(label or facts.label), _meanings(f"{own} {label}"), _meanings(facts.anchor))


def word_score(phrase: Reading, caption: Reading) -> float:
    """The share of the phrase's words that the caption has, where the class counts twice."""
    pairs = ((phrase.own, caption.own), (phrase.label, caption.own), (phrase.neighbour, caption.neighbour))
    return sum(len(wanted & said) for wanted, said in pairs) / max(sum(len(wanted) for wanted, _ in pairs), 1)
