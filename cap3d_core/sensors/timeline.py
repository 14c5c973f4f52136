"""Recent messages in time order, and how their clock relates to the leading LiDAR's."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")

MS = 1_000_000
SECOND = 1_000 * MS
#: Sensors' delays differ by less than this, so a larger difference means another clock.
CLOCK_TOLERANCE_NS = SECOND
#: Messages arrive out of order by less than this, so a larger step back is a jump in time.
JUMP_BACK_NS = 500 * MS
KEEP_NS = 3 * SECOND


def stamp_of(header: Any) -> int:
    return int(header.stamp.sec) * SECOND + int(header.stamp.nanosec)


class Moment(NamedTuple):
    """When something happened by its sensor's clock, and when we heard of it by ours."""

    stamp_ns: int
    received_ns: int

    @classmethod
    def of(cls, header: Any, received_ns: int) -> Moment:
        return cls(stamp_of(header) or received_ns, received_ns)

    @property
    def delay_ns(self) -> int:
        return self.received_ns - self.stamp_ns

    def later(self, by_ns: int) -> Moment:
        return Moment(self.stamp_ns + by_ns, self.received_ns + by_ns)


class Timeline(Generic[T]):
    """The last few seconds of one source. It empties itself when time jumps."""

    def __init__(self, capacity: int) -> None:
        self.stamps: list[int] = []
        self.items: list[T] = []
        #: Whether the source was found to be on another clock than the leading LiDAR.
        self.foreign = False
        self._capacity = capacity
        self._last = Moment(0, 0)
        self._agreed_ns: int | None = None

    def add(self, moment: Moment, item: T) -> None:
        if moment.stamp_ns < self._last.stamp_ns - JUMP_BACK_NS:
            self._drop(len(self.stamps))
        self._last = moment
        place = slice(bisect_left(self.stamps, moment.stamp_ns), bisect_right(self.stamps, moment.stamp_ns))
        self.stamps[place], self.items[place] = [moment.stamp_ns], [item]
        self.forget_before(moment.stamp_ns - KEEP_NS)
        self._drop(len(self.stamps) - self._capacity)

    def forget_before(self, stamp_ns: int) -> None:
        self._drop(bisect_left(self.stamps, stamp_ns))

    def local_ns(self, moment: Moment) -> int:
        """A moment of the leading LiDAR on this source's clock: its stamp, or else worked out from receive times."""
        last = self._last
        if min(abs(last.delay_ns - moment.delay_ns), abs(last.stamp_ns - moment.stamp_ns)) < CLOCK_TOLERANCE_NS:
            self._agreed_ns, self.foreign = moment.received_ns, False
        elif self.stamps:
            # When time jumps, one source shows it first. That is no other clock, unless the difference lasts.
            self.foreign = self._agreed_ns is None or abs(last.received_ns - self._agreed_ns) > CLOCK_TOLERANCE_NS
        return moment.received_ns - last.delay_ns if self.foreign else moment.stamp_ns

    def _drop(self, count: int) -> None:
        if count > 0:
            del self.stamps[:count], self.items[:count]
