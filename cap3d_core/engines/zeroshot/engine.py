"""The zeroshot engine, step by step."""

from collections.abc import Sequence

from cap3d_core.engines.interface import Description, Detection, TrackState
from cap3d_core.engines.zeroshot.appearance import Appearance
from cap3d_core.engines.zeroshot.attention import Attention, search_region
from cap3d_core.engines.zeroshot.clip import ImageEncoder
from cap3d_core.engines.zeroshot.completion import Completer
from cap3d_core.engines.zeroshot.detector import Detector
from cap3d_core.engines.zeroshot.following import follow
from cap3d_core.engines.zeroshot.lifting import Search, lift_road_users, lift_things, overlooked
from cap3d_core.engines.zeroshot.overlay import Overlay
from cap3d_core.engines.zeroshot.phrases import QUESTIONS, Phrasebook
from cap3d_core.engines.zeroshot.rooms import is_indoors
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.sensors.frame import Frame
from cap3d_core.settings import Settings

#: CLIP's allowance of crops, for each image that the detector may search.
_CROPS_PER_SEARCH = 2.5


class ZeroShot:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._detector, self._completer = Detector(settings), Completer(settings)
        self._encoder, self._phrases = ImageEncoder(settings), Phrasebook(settings.clip, QUESTIONS)
        self.reset()

    def reset(self) -> None:
        self.ego = "ego car"
        self._attention = Attention(self._settings.search_rate_hz)
        self._appearance = Appearance(self._encoder, self._phrases, _CROPS_PER_SEARCH * self._settings.search_rate_hz)
        self._newest: Sweep | None = None
        self._overlays: list[Overlay] = []

    def _sweep(self, frame: Frame) -> Sweep:
        newest, scene = self._newest, self._settings.scene
        if newest and newest.frame is frame:
            return newest
        indoors = is_indoors(frame, bool(newest and newest.indoors)) if scene == "auto" else scene == "room"
        return Sweep(frame, self._settings.max_range_m, indoors)

    def follow(self, frame: Frame, tracks: Sequence[TrackState]) -> list[Detection]:
        sweep = self._newest = self._sweep(frame)
        self.ego = "robot" if sweep.indoors else "ego car"
        return follow(sweep, tracks, self._completer)

    def detect(self, frame: Frame, tracks: Sequence[TrackState]) -> list[Detection]:
        sweep, chosen = self._sweep(frame), self._attention.choose(frame, tracks)
        self._overlays = [Overlay(sweep, view) for view in frame.views]
        searches = []
        for overlay in self._overlays:
            if overlay.view in chosen and overlay.view.image is not None:
                region = search_region(overlay.view, sweep.indoors)
                searches.append(Search(overlay, region, self._detector.search(overlay.view.image, region)))
        found = [] if sweep.indoors else lift_road_users(sweep, searches, tracks, self._completer)
        found += lift_things(sweep, searches, found)
        return found + overlooked(searches, tracks, found)

    def describe(self, frame: Frame, tracks: Sequence[TrackState]) -> list[Description]:
        return self._appearance.describe(frame, tracks, self._overlays)
