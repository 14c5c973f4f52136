"""Runs the pipeline in a thread of its own, behind a bounded queue, so that no subscriber waits for it."""

import logging
import time
from collections import deque
from collections.abc import Callable

from cap3d_core.pipeline import Pipeline
from cap3d_core.scene import Scene
from cap3d_core.sensors.frame import Frame
from cap3d_core.worker import NewestWorker
from cap3d_ros.faults import Faults

#: Without `realtime`, this many frames may wait. Each holds its images, which are megabytes if they came raw.
MAX_BACKLOG = 100
_LATENCY_WINDOW = 50

log = logging.getLogger(__name__)


class Captioning:
    def __init__(
        self, pipeline: Pipeline, realtime: bool, publish: Callable[[Frame, Scene], None], faults: Faults
    ) -> None:
        self.answered = 0
        self.dropped = 0
        #: From each recent cloud's arrival until its result was out.
        self.latencies_s: deque[float] = deque(maxlen=_LATENCY_WINDOW)
        self._pipeline, self._realtime, self._publish, self._faults = pipeline, realtime, publish, faults
        self._queue: deque[tuple[Frame, float]] = deque(maxlen=1 if realtime else MAX_BACKLOG)
        self._busy_since_s: float | None = None
        self._closed = False
        self._worker: NewestWorker[None] = NewestWorker(lambda _: self._work_off_queue())

    @property
    def backlog(self) -> int:
        return len(self._queue)

    @property
    def busy_s(self) -> float:
        """How long the present frame has taken so far."""
        since_s = self._busy_since_s
        return 0.0 if since_s is None else time.monotonic() - since_s

    def offer(self, frame: Frame, arrived_s: float) -> None:
        """Returns at once. If the queue is full, its oldest frame is dropped."""
        if len(self._queue) == self._queue.maxlen:
            self.dropped += 1
            if self.dropped == 1 and not self._realtime:
                log.warning("%d clouds are waiting, so the oldest are dropped: play the bag more slowly", MAX_BACKLOG)
        self._queue.append((frame, arrived_s))
        self._worker.offer(None)

    def close(self) -> None:
        """Finish the present frame, and drop those that wait."""
        self._closed = True
        self._worker.close()

    def _work_off_queue(self) -> None:
        while self._queue and not self._closed:
            frame, arrived_s = self._queue.popleft()
            self._busy_since_s = time.monotonic()
            with self._faults.caught("captioning"):
                self._publish(frame, self._pipeline.step(frame))
                self.latencies_s.append(time.monotonic() - arrived_s)
                self.answered += 1
            self._busy_since_s = None
