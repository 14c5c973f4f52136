"""Where the detector should look next. It is the dearest step, and tracks carry on between its visits."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.interface import TrackState
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.sensors.frame import Frame, View

#: On a street, only this band of slopes about the level is searched: sky and the near road hold nothing new.
_UP, _DOWN = 0.17, 0.3
_CROPS_PER_SEARCH = 1.9


def search_region(view: View, sweep: Sweep) -> Array:
    """Left, top, right and bottom, in whole pixels. It is the same from frame to frame, as a new size is slow."""
    lens = view.lens
    up = view.camera_T_base.rotation[:, 2]  # In the optical frame.
    if sweep.indoors or up[1] > -0.95:  # A camera that is tilted or on its side has no level band.
        return np.array([0, 0, lens.width, lens.height])
    # A high camera must look further down for a near object, and a low one further up.
    eye = view.camera_T_base.inverse().translation
    above_m = eye[2] - sweep.ground.at(eye[None])[0]
    rise, fall = _UP + 0.3 * (above_m < 1.0), _DOWN + 0.5 * (above_m > 2.5) + 1.0 * (above_m > 4.5)
    height = int(np.clip(round(lens.fy * (rise + fall)), 1, lens.height))
    top = int(np.clip(lens.cy - lens.fy * (up[2] / up[1] + rise), 0, lens.height - height))
    return np.array([0, top, lens.width, top + height])


class Attention:
    def __init__(self, searches_per_s: float, realtime: bool) -> None:
        self._searches_per_s = searches_per_s
        # Live, results are wanted as they come, and not after all the cameras.
        self._most_views, self._most_crops = (1, 4) if realtime else (sys.maxsize, 32)
        self._searched_ns: dict[str, int] = {}
        self._checked: set[int] = set()
        self._last_ns: int | None = None
        self._credit = 0.0
        #: How many crops each of CLIP's jobs may take in this frame.
        self.crops = 0
        #: The cameras whose last image could not be decoded.
        self.corrupt: frozenset[str] = frozenset()

    def choose(self, frame: Frame, tracks: Sequence[TrackState]) -> list[View]:
        """Every camera at first; then those that have waited longest, or see tracks that none has checked."""
        earned = math.inf if self._last_ns is None else (frame.stamp_ns - self._last_ns) / 1e9 * self._searches_per_s
        self._last_ns, self._credit = frame.stamp_ns, min(self._credit + earned, len(frame.views))
        self.crops = math.ceil(min(earned * _CROPS_PER_SEARCH, self._most_crops))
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
