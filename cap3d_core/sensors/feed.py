"""What cameras and LiDARs have in common: a short queue, the rule for pairing with a cloud, and their health."""

import logging
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from cap3d_core.sensors.timeline import MS, SECOND, Moment, Timeline

T = TypeVar("T")

#: A message belongs to a cloud if it is stamped at most this long after it,
MAX_LEAD_NS = 15 * MS
#: or at most this long before it. Ego motion is corrected, but other road users move too.
MAX_AGE_NS = 250 * MS
_SILENCE_S = 1.0
_QUEUE_LENGTH = 24
_MAX_MISSES = 3
_FAULT_MEMORY_NS = 5 * SECOND

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SensorHealth:
    name: str
    rate_hz: float
    #: Since the last message; infinite before the first.
    age_s: float
    #: Messages that could not be used.
    dropped: int
    #: The cause, then the remedy; empty when all is well.
    problem: str


class Warnings:
    """Says each thing once, however many frames it holds for."""

    def __init__(self, say: Callable[[str], None] = log.warning) -> None:
        self._say = say
        self._subjects: set[str] = set()

    def once(self, subject: str, text: str) -> None:
        if subject not in self._subjects:
            self._subjects.add(subject)
            self._say(text)

    def other_clock(self, name: str) -> None:
        text = f"{name} has no stamps, or another clock than the other sensors, so receive times are used"
        self.once("clock", f"{text}: synchronise the clocks for a closer match")


class Pulse:
    """The rate and age of a stream of messages."""

    def __init__(self) -> None:
        self._arrivals: deque[int] = deque(maxlen=20)

    def beat(self, received_ns: int) -> None:
        if self._arrivals and received_ns < self._arrivals[-1]:
            self._arrivals.clear()
        self._arrivals.append(received_ns)

    @property
    def rate_hz(self) -> float:
        span_ns = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0
        return (len(self._arrivals) - 1) * SECOND / span_ns if span_ns else 0.0

    def age_s(self, now_ns: int) -> float:
        return abs(now_ns - self._arrivals[-1]) / SECOND if self._arrivals else float("inf")

    def has_stopped(self, now_ns: int) -> bool:
        return self.age_s(now_ns) > max(_SILENCE_S, _MAX_MISSES / self.rate_hz if self.rate_hz else 0)


class Feed(Generic[T]):
    def __init__(self, topic: str, warnings: Warnings) -> None:
        self.topic = topic
        #: The sensor's coordinate frame; None until a message has named it.
        self.frame: str | None = None
        #: What keeps the sensor out of the frames, until it is put right.
        self.problem = ""
        #: Why a message was last refused.
        self.fault = ""
        #: How long after the latest cloud the message that went with it was stamped; None if there was none.
        self.offset_ns: int | None = None
        self.pulse = Pulse()
        self._warnings = warnings
        self._queue: Timeline[T] = Timeline(_QUEUE_LENGTH)
        self._dropped = 0
        self._misses = 0
        self._fault_ns = 0

    def is_due(self, cloud: Moment) -> bool:
        """Whether the sensor's rhythm promises a better match for the cloud than those at hand."""
        stamps, time_ns = self._queue.stamps, self._queue.local_ns(cloud)
        if not stamps or not 0 < time_ns - stamps[-1] <= MAX_AGE_NS:
            return False
        period_ns = (stamps[-1] - stamps[0]) / (len(stamps) - 1) if len(stamps) > 1 else 0
        return stamps[-1] + 0.75 * period_ns <= time_ns + MAX_LEAD_NS  # The margin is for jitter.

    def take(self, cloud: Moment) -> tuple[Moment, T] | None:
        """The newest message that belongs to the cloud, and its moment on the cloud's clock."""
        queue, time_ns = self._queue, self._queue.local_ns(cloud)
        if len(queue.stamps) > 2:  # Two stay however old they are, to show the sensor's rhythm.
            queue.forget_before(min(time_ns - MAX_AGE_NS, queue.stamps[-2]))
        index = bisect_right(queue.stamps, time_ns + MAX_LEAD_NS) - 1
        if index < 0 or queue.stamps[index] < time_ns - MAX_AGE_NS:
            self._miss(cloud.received_ns)
            return None
        if queue.foreign:
            self._warnings.other_clock(self.topic)
        self._misses, self.offset_ns = 0, queue.stamps[index] - time_ns
        return cloud.later(self.offset_ns), queue.items[index]

    def refuse(self, received_ns: int, reason: str) -> None:
        """Count a message that cannot be used."""
        self._dropped += 1
        self._fault_ns, self.fault = received_ns, reason
        self._warnings.once(f"{self.topic} refused", f"{self.topic}: {reason}")

    def report(self, subject: str, problem: str) -> None:
        self.problem = problem
        self._warnings.once(f"{self.topic} {subject}", f"{self.topic}: {problem}")

    def health(self, now_ns: int) -> SensorHealth:
        age_s, rate_hz = self.pulse.age_s(now_ns), self.pulse.rate_hz
        if age_s == float("inf"):
            problem = self.problem or "no message yet: check that its driver is running"
        elif self.pulse.has_stopped(now_ns):
            problem, rate_hz = f"silent for {age_s:.1f} s: check its driver and link", 0.0
        else:
            problem = self._recent_fault(now_ns) or self.problem
        return SensorHealth(self.topic, rate_hz, age_s, self._dropped, problem)

    def _recent_fault(self, now_ns: int) -> str:
        return self.fault if abs(now_ns - self._fault_ns) < _FAULT_MEMORY_NS else ""

    def _miss(self, now_ns: int) -> None:
        self._misses, self.offset_ns = self._misses + 1, None
        if self._misses < _MAX_MISSES or not self._queue.stamps or self._recent_fault(now_ns):
            return
        if self.pulse.age_s(now_ns) * SECOND < MAX_AGE_NS:
            self.report("late", f"nothing is stamped within {MAX_AGE_NS // MS} ms before a cloud: check its clock")
        elif self.pulse.has_stopped(now_ns):
            self._warnings.once(f"{self.topic} silent", f"{self.topic} has stopped: check its driver and link")
