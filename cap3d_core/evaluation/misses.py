"""One mistake of a run, as the report shows it."""

from dataclasses import dataclass

from cap3d_core.scene import CaptionedObject


@dataclass(frozen=True)
class Miss:
    """`found` is None for an object that was missed, and `truth` is None for a box where there is nothing."""

    stamp_ns: int
    truth: CaptionedObject | None
    found: CaptionedObject | None
    reason: str
