"""The zeroshot engine, step by step."""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import compress

import numpy as np

from cap3d_core.engines.interface import Description, Detection, TrackState
from cap3d_core.engines.zeroshot.appearance import Appearance
from cap3d_core.engines.zeroshot.attention import Attention
from cap3d_core.engines.zeroshot.clip import ImageEncoder
from cap3d_core.engines.zeroshot.completion import Completer
from cap3d_core.engines.zeroshot.detector import Detector
from cap3d_core.engines.zeroshot.doubts import Doubts, misses
from cap3d_core.engines.zeroshot.following import follow, trusted_out_of_sight
from cap3d_core.engines.zeroshot.lifting import fits_of, lift_road_users
from cap3d_core.engines.zeroshot.naming import Namer, on_tracks
from cap3d_core.engines.zeroshot.overlay import Overlay
from cap3d_core.engines.zeroshot.phrases import Phrasebook, questions
from cap3d_core.engines.zeroshot.rooms import furniture_points, sweep_of
from cap3d_core.engines.zeroshot.searches import Search, blank_sheet, search_close_ups, search_view
from cap3d_core.engines.zeroshot.shapes import shapes_of
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.engines.zeroshot.things import Clumps, around
from cap3d_core.engines.zeroshot.vocabulary import things_for
from cap3d_core.geometry.box import Box, rows_of
from cap3d_core.sensors.frame import Frame, View
from cap3d_core.sensors.jumps import MAX_STEP_NS
from cap3d_core.settings import Settings

#: CLIP may name this many things in any search.
_LEAST_NAMED = 4

log = logging.getLogger(__name__)


class ZeroShot:
    def __init__(self, settings: Settings, realtime: bool = False) -> None:
        self.ego = "ego car"
        self._settings, self._realtime = settings, realtime
        self._newest: Sweep | None = None
        self._warn = cache(log.warning)  # Each text once.
        threads = -1 if realtime else 0  # Live, one core is left to the clouds.
        # The largest first: preparing one takes several times its size, on top of those that are loaded.
        self._phrases = Phrasebook(settings.clip, questions(settings.vocabulary))
        self._encoder = ImageEncoder(settings, threads)
        self._detector = Detector(settings, threads)
        self._completer = Completer(settings, 1 if realtime else 0)
        with ThreadPoolExecutor(1) as aside:  # A network's first run lays out its weights, which takes one core.
            aside.submit(self._detector.search, blank_sheet(1), 1.0)
            _ = self._encoder.blank
        self.reset()

    def reset(self) -> None:
        self._attention = Attention(self._settings.search_rate_hz, self._realtime)
        self._appearance = Appearance(self._encoder, self._phrases)
        self._namer, self._doubts = Namer(self._encoder, self._phrases), Doubts(self._encoder, self._phrases)
        self._overlays: list[Overlay] = []

    def warm_up(self) -> None:
        """Compile and load everything that the first frame would otherwise wait for."""
        points = np.random.default_rng(0).uniform((-20, -20, 0), (20, 20, 1.5), (2000, 3)).astype(np.float32)
        picture = np.full((384, 1024, 3), (90, 100, 120), np.uint8)
        ahead = [(0, -1, 0, 0), (0, 0, -1, 1), (1, 0, 0, 0), (0, 0, 0, 1)]
        frame = Frame(0, "", points, (View.from_arrays("", picture, [(800, 0, 512), (0, 800, 192), (0, 0, 1)], ahead),))
        tracks = [TrackState(0, "car", 0.5, Box((4, 0, 1), (4, 2, 2)), None, None, 1.0, True)]
        sweep = self._newest = Sweep(frame, 30.0)
        trusted_out_of_sight(follow(sweep, tracks, self._completer, 1.0), frame.views)
        self.detect(frame, tracks)
        self.describe(frame, tracks)
        self._detector.search(blank_sheet(2), 1.0)
        for count in (1, 2, 3, 4):
            self._encoder.embed([picture] * count)
        self._newest = None
        self.reset()

    def _sweep(self, frame: Frame, newest: Sweep | None) -> Sweep:
        if newest and newest.frame is frame:
            return newest
        related = newest and abs(frame.stamp_ns - newest.frame.stamp_ns) < MAX_STEP_NS
        return sweep_of(frame, self._settings, bool(newest and related and newest.indoors))

    def follow(self, frame: Frame, tracks: Sequence[TrackState]) -> list[Detection]:
        # Without tracks this may be a new recording, and `reset` comes only later, in the other thread.
        last, corrupt = (self._newest, self._attention.corrupt) if tracks else (None, frozenset())
        elapsed_s = abs(frame.stamp_ns - last.frame.stamp_ns) / 1e9 if last else math.inf
        sweep = self._newest = self._sweep(frame, last)
        self.ego = sweep.ego
        if not len(sweep.points):
            self._warn(f"no point is within max_range_m of {frame.frame_id}: set base_frame to a frame on the vehicle")
        elif sweep.indoors and not frame.views:
            self._warn("zeroshot needs a camera to find things in a room: add one, or use a trained 3D CoCa model")
        working = [view for view in frame.views if view.name not in corrupt]
        detections = follow(sweep, tracks, self._completer, elapsed_s)
        return detections if sweep.indoors else trusted_out_of_sight(detections, working)

    def detect(self, frame: Frame, tracks: Sequence[TrackState]) -> list[Detection]:
        sweep, chosen = self._sweep(frame, self._newest), self._attention.choose(frame, tracks)
        self._overlays = [Overlay(sweep, view) for view in frame.views]
        views = [
            search_view(self._detector, each, each.view.image)
            for each in self._overlays
            if each.view in chosen and each.view.image is not None
        ]
        if sweep.indoors:
            return self._things(sweep, views, tracks, [])

        # A camera that has lately sent a corrupt image would take the turns of the others.
        working = self._overlays = [each for each in self._overlays if each.view.name not in self._attention.corrupt]
        road_users = [each for each in tracks if shapes_of(each.label)]
        doubtful = self._doubts.close_ups(road_users, working, views, self._attention.close_ups)
        searches = views + search_close_ups(self._detector, doubtful)
        found = lift_road_users(sweep, searches, road_users, self._completer)
        return [
            *found,
            *misses(road_users, found, searches),
            *self._doubts.name_roadside(road_users, working, self._attention.crops),
            *self._things(sweep, views, [each for each in tracks if not shapes_of(each.label)], found),
        ]

    def _things(
        self, sweep: Sweep, searches: Sequence[Search], tracks: Sequence[TrackState], road_users: Sequence[Detection]
    ) -> list[Detection]:
        """Detections and misses of whatever is no road user."""
        things, named = things_for(sweep.indoors, self._settings.vocabulary), []
        free = furniture_points(sweep) if sweep.indoors and searches else sweep.raised.copy()
        for each in road_users:
            free[sweep.inside(each.box, 0.1)] = False
        open_ended = sweep.indoors or bool(self._settings.vocabulary)
        rows, waiting = rows_of(each.box for each in tracks), np.zeros(len(tracks), bool)
        for search in searches:
            spots = [spot for spot in search.spots if sweep.indoors or (spot.label in things and spot.score > 0.8)]
            if spots or open_ended:
                clumps = Clumps(search.overlay, free, search.overlay.whole if open_ended else around(spots))
                spots += clumps.spots() if open_ended else []
                now, later = self._namer.name(clumps, spots, things, max(self._attention.crops, _LEAST_NAMED))
                named += now
                waiting |= fits_of(search, later, rows).max(axis=0, initial=0) > 0.3
        found = on_tracks(named, tracks, things)
        return found + misses(list(compress(tracks, ~waiting)), found, searches)

    def describe(self, frame: Frame, tracks: Sequence[TrackState]) -> list[Description]:
        return self._appearance.describe(frame, tracks, self._overlays, self._attention.crops)
