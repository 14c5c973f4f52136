"""Where the detector should look next. It is the dearest step, and tracks carry on between its visits."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from cap3d_core.engines.interface import TrackState
from cap3d_core.engines.zeroshot.searches import SHEET_COLUMNS, SHEET_ROWS
from cap3d_core.sensors.frame import Frame, View

#: The other work that goes with one search of a view: crops for each of CLIP's jobs, and close-ups for the detector.
_CROPS_PER_SEARCH, _CLOSE_UPS_PER_SEARCH = 2.5, 7.0


class Attention:
    def __init__(self, searches_per_s: float, realtime: bool) -> None:
        self._searches_per_s = searches_per_s
        # Live, results are wanted as they come, and not after all the cameras.
        self._most_views, self._most_crops, sheets = (1, 4, 1) if realtime else (sys.maxsize, 32, 2)
        self._most_close_ups = sheets * SHEET_ROWS * SHEET_COLUMNS
        self._searched_ns: dict[str, int] = {}
        self._checked: set[int] = set()
        self._last_ns: int | None = None
        self._credit = self._close_up_credit = 0.0
        #: How many crops each of CLIP's jobs may take in this frame, and how many close-ups the detector may.
        self.crops = self.close_ups = 0
        #: The cameras whose last image could not be decoded.
        self.corrupt: frozenset[str] = frozenset()

    def choose(self, frame: Frame, tracks: Sequence[TrackState]) -> list[View]:
        """Every camera at first; then those that have waited longest, or see tracks that none has checked."""
        earned = math.inf if self._last_ns is None else (frame.stamp_ns - self._last_ns) / 1e9 * self._searches_per_s
        self._last_ns, self._credit = frame.stamp_ns, min(self._credit + earned, len(frame.views))
        self.crops = math.ceil(min(earned * _CROPS_PER_SEARCH, self._most_crops))
        # A sheet has a fixed cost, so the credit for two rows is saved up.
        self._close_up_credit = min(self._close_up_credit + earned * _CLOSE_UPS_PER_SEARCH, self._most_close_ups)
        rows = int(self._close_up_credit / SHEET_COLUMNS)
        self.close_ups = rows * SHEET_COLUMNS if rows > 1 else 0
        self._close_up_credit -= self.close_ups
        self._checked &= {track.id for track in tracks}
        centres = np.array([track.box.center for track in tracks]).reshape(-1, 3)
        interest = np.array([0.1 if track.id in self._checked else track.score * 3 for track in tracks])
        in_view = {view.name: view.project(centres)[1] for view in frame.views}

        def urgency(view: View) -> float:
            waited_s = (frame.stamp_ns - self._searched_ns.get(view.name, 0)) / 1e9
            return waited_s * (1 + min(interest[in_view[view.name]].sum(), 4))

        chosen: list[View] = []
        for view in sorted(frame.views, key=urgency, reverse=True):
            if self._credit >= 0.75 and len(chosen) < self._most_views:
                self.corrupt = self.corrupt | {view.name} if view.image is None else self.corrupt - {view.name}
                if view.image is None:
                    continue
                chosen.append(view)
                self._credit -= 1
                self._searched_ns[view.name] = frame.stamp_ns
                self._checked |= {track.id for track, seen in zip(tracks, in_view[view.name], strict=True) if seen}
        return chosen
