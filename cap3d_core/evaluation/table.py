"""An evaluation as plain text."""

import textwrap
from collections import defaultdict
from itertools import groupby

from cap3d_core.evaluation.evaluate import Evaluation

_WIDTH = 100
_RELEASED_WARNING = (
    "The tod3cap-released protocol ignores where boxes are, and what was missed. Compare its figures with no others."
)


def _cell(name: str, value: float | None) -> str:
    if value is None or isinstance(value, int):
        return "n/a" if value is None else str(value)
    is_error = name.startswith("mA") and name.endswith("E")
    return f"{value:.3f}" if is_error else f"{value:.1f}"


def _table(sections: list[tuple[str, dict[str, float | None]]], indent: int) -> str:
    """Sections that have the same metrics, one to a row. Columns that do not fit continue below."""
    margin = ["".ljust(indent), *(section.ljust(indent) for section, _ in sections)]
    blocks = [margin]
    for name in sections[0][1]:
        cells = [name, *(_cell(name, figures[name]) for _, figures in sections)]
        width = max(5, *map(len, cells)) + 2
        if len(blocks[-1][0]) + width > _WIDTH:
            blocks.append(margin)
        blocks[-1] = [line + cell.rjust(width) for line, cell in zip(blocks[-1], cells, strict=True)]
    return "\n".join(line for block in blocks for line in block)


def format_table(evaluation: Evaluation) -> str:
    indent = max(map(len, evaluation.metrics))
    groups = groupby(evaluation.metrics.items(), key=lambda section: list(section[1]))
    paragraphs = [_table(list(sections), indent) for _, sections in groups]

    lacking: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for reasons in evaluation.unavailable.values():
        for name, reason in reasons.items():
            lacking[reason][name] = None
    notes = [f"Unavailable: {', '.join(names)} ({reason})." for reason, names in lacking.items()]
    if evaluation.protocol == "tod3cap-released":
        notes.append(_RELEASED_WARNING)
    paragraphs.append("\n".join(textwrap.fill(note, _WIDTH, subsequent_indent="  ") for note in notes))
    return "\n\n".join(filter(None, paragraphs))
