"""Recordings are not always continuous: bags are joined, clocks step back, and datasets hold unrelated frames."""

#: Frames further apart than this are unrelated.
MAX_STEP_NS = 2_000_000_000


def is_jump(before_ns: int | None, stamp_ns: int) -> bool:
    """Whether a frame starts afresh, and does not follow on from the one before."""
    return before_ns is None or not 0 < stamp_ns - before_ns <= MAX_STEP_NS
