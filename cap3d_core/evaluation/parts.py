"""Whether each part of a caption is true, whatever its wording."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from cap3d_core.evaluation.comparison import Comparison
from cap3d_core.evaluation.figures import Sections
from cap3d_core.language.facts import Motion, direction_of, motion_of
from cap3d_core.language.reading import read_name, read_sentence
from cap3d_core.scene import CaptionedObject

PARTS = ("class", "colour", "motion", "place", "direction", "relation")
#: A true value with a smaller share of the cases is too noisy to have a full say in the balanced figure.
_COMMON_SHARE = 0.05

#: A value for each of PARTS; empty where nothing is stated.
Statement = tuple[str, ...]


class Verdict(NamedTuple):
    part: str
    #: The true values, the best first.
    wanted: tuple[str, ...]
    #: Empty if the caption is silent.
    said: str
    right: bool


def _motion_word(motion: Motion | None) -> str:
    """Datasets draw the line between slow and fast in different places, so the pace is not judged."""
    return "" if motion is None else "still" if motion is Motion.STILL else "moving"


@lru_cache(maxsize=1 << 12)
def _stated(caption: str) -> Statement:
    facts = read_sentence(caption)
    relation = facts.relation and f"{facts.relation} {read_name(facts.anchor).label}"
    return facts.label, facts.colour, _motion_word(facts.motion), facts.place, facts.direction, relation


def _measured(truth: CaptionedObject) -> Statement:
    """What a label without captions still shows."""
    motion = ""
    if (speed := truth.speed) is not None:
        # Close to the threshold, either word may be said, so neither is asked for.
        words = {_motion_word(motion_of(truth.label, speed, was)) for was in (Motion.STILL, Motion.SLOW)}
        motion = words.pop() if len(words) == 1 else ""
    return "", "", motion, "", direction_of(truth.box.bearing), ""


@lru_cache(maxsize=1 << 14)
def _verdict(part: str, values: tuple[str, ...], said: str) -> Verdict | None:
    wanted = tuple(dict.fromkeys(filter(None, values)))
    # An office chair is a chair.
    finer = part in ("class", "relation") and any(said.endswith(f"_{value}") for value in wanted)
    return Verdict(part, wanted, said, finer or said in wanted) if wanted else None


def judge(truth: CaptionedObject, caption: str) -> list[Verdict]:
    """A verdict on each part that the truth knows."""
    statements = [_stated(reference) for reference in truth.references] or [_measured(truth)]
    labels, colours, *others = zip(*statements, strict=True)
    wanted = ((truth.label, *labels), (*truth.colours, *colours), *others)
    return [verdict for verdict in map(_verdict, PARTS, wanted, _stated(caption)) if verdict]


def judge_matches(run: Comparison) -> list[list[Verdict]]:
    """The verdicts on each pair of `run.same`. A truth with captions is the judge only of what it describes."""
    judged = run.truth.described if run.truth.described.any() else run.truth.scored
    pairs = zip(run.same.truth.tolist(), run.same.found.tolist(), strict=True)
    return [judge(run.truth.items[i], run.found.items[j].caption) if judged[i] else [] for i, j in pairs]


def _balanced(cases: Counter[str], right: Counter[str]) -> float:
    """The mean over true values, on which a constant answer scores badly."""
    common = [value for value, count in cases.items() if count >= _COMMON_SHARE * cases.total()] or list(cases)
    return sum(right[value] / cases[value] for value in common) / len(common)


def score_parts(verdicts: Iterable[list[Verdict]]) -> Sections:
    """Silence is neither right nor wrong, so the two need not add up to 100."""
    cases: defaultdict[str, Counter[str]] = defaultdict(Counter)
    right: defaultdict[str, Counter[str]] = defaultdict(Counter)
    wrong: Counter[str] = Counter()
    for verdict, count in Counter(verdict for each in verdicts for verdict in each).items():
        cases[verdict.part][verdict.wanted[0]] += count
        right[verdict.part][verdict.wanted[0]] += count * verdict.right
        wrong[verdict.part] += count * (bool(verdict.said) and not verdict.right)

    sections: Sections = {"parts_right": {}, "parts_wrong": {}, "parts_balanced": {}, "parts_cases": {}}
    for part in PARTS:
        total = cases[part].total()
        values: list[float | str] = ["the truth states it for no object that was found"] * 3
        if total:
            shares = (right[part].total() / total, wrong[part] / total, _balanced(cases[part], right[part]))
            values = [100 * share for share in shares]
        for figures, value in zip(sections.values(), [*values, total], strict=True):
            figures[part] = value
    return sections
