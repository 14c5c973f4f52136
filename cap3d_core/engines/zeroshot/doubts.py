"""The tracks that LiDAR has and the detector has not found: which to look at closely, and what to make of them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from cap3d_core.arrays import Array
from cap3d_core.engines.interface import Detection, TrackState
from cap3d_core.engines.zeroshot import evidence
from cap3d_core.engines.zeroshot.clip import ImageEncoder, crop
from cap3d_core.engines.zeroshot.detector import areas, shared_pixels
from cap3d_core.engines.zeroshot.lifting import alike, fits_of, same_places
from cap3d_core.engines.zeroshot.overlay import Glimpse, Overlay, best_glimpses, with_images
from cap3d_core.engines.zeroshot.paint import crop_in_good_light
from cap3d_core.engines.zeroshot.phrases import Phrasebook
from cap3d_core.engines.zeroshot.searches import Search
from cap3d_core.engines.zeroshot.shapes import ROADSIDE, shapes_of
from cap3d_core.geometry.box import rows_of
from cap3d_core.geometry.iou import keep_distinct
from cap3d_core.scene import VEHICLES

#: A second look seldom changes anything for a track with lower shape odds, or a higher score.
_LEAST_ODDS, _SURE_SCORE = -3.4, 0.75
_LEAST_QUALITY = 8.0
_ROW_M, _MOST_ROADSIDE = 4.5, 9
#: A track gets another look when a view is this much better, or after this long if it is not plainly false.
_BETTER, _AGAIN_NS = 1.5, 1_500_000_000


def _verdict(track: TrackState, odds: float, weight: float) -> Detection:
    return Detection(track.label, float(expit(odds)), track.box, math.inf, weight, track.id)


def _sure_spots(search: Search, tracks: Sequence[TrackState], rows: Array) -> Array:
    """(N,) whether the search has a spot that plainly is each track."""
    spots = [spot for spot in search.spots if spot.score > 0.8]
    return (fits_of(search, spots, rows) * alike(spots, tracks)).max(axis=0, initial=0) > 0.6


def _promise(glimpse: Glimpse, image: Array) -> float:
    """Which roadside tracks to ask about first. Most are hedges, and most real ones have some warning paint."""
    pixels = cv2.resize(crop(image, glimpse.rect, -0.1), (8, 8), interpolation=cv2.INTER_NEAREST_EXACT).astype(int)
    red, green, blue = pixels.reshape(-1, 3).T
    warm, leafy = (red > 1.25 * blue + 10) & (red > green), (green > red) & (green > blue + 5)
    return glimpse.track.score * math.sqrt(glimpse.quality) * (0.2 + warm.mean()) * (1.1 - leafy.mean())


def misses(tracks: Sequence[TrackState], found: Sequence[Detection], searches: Sequence[Search]) -> list[Detection]:
    """Where the detector saw nothing of a track's kind, that counts against it, the more so the plainer the view."""
    same = same_places(rows_of(each.box for each in tracks), rows_of(each.box for each in found))
    taken = {each.track_id for each in found}
    missed = [
        track
        for track, seen in zip(tracks, same, strict=True)
        if track.id not in taken and track.label not in ROADSIDE and not seen.any()
    ]
    rows = rows_of(each.box for each in missed)
    plainness, covered = np.zeros((2, len(missed)))
    for search in searches:
        rects, spots = search.rects(rows), [spot for spot in search.spots if spot.score > 0.5 and shapes_of(spot.label)]
        # The detector needs some 40 pixels, and enlarging adds no detail.
        large = ((np.sqrt(areas(rects)) * min(search.zoom, 1.3) - 8) / 32).clip(0, 1)
        plainness = np.maximum(plainness, large * search.overlay.visibility(rows, rects))
        shared = shared_pixels(np.array([spot.rect for spot in spots]).reshape(-1, 4), rects) * alike(spots, missed)
        covered = np.maximum(covered, (shared.sum(axis=0) / np.maximum(areas(rects), 1)).clip(0, 1))
    against = np.array([evidence.MISSED if each.label in VEHICLES else evidence.MISSED_SMALL for each in missed])
    odds = evidence.COVERED * covered + against * plainness * (1 - covered)
    weights = np.maximum(plainness, 0.5 * covered)
    return [_verdict(*each) for each in zip(missed, odds.tolist(), weights.tolist(), strict=True) if each[2] > 0.1]


class Doubts:
    """Remembers which tracks have had a second look, and how good it was."""

    def __init__(self, encoder: ImageEncoder, phrases: Phrasebook) -> None:
        self._encoder, self._phrases = encoder, phrases
        self._looked: dict[int, tuple[float, int]] = {}

    def _due(self, tracks: Sequence[TrackState], overlays: Sequence[Overlay]) -> list[Glimpse]:
        """The best views of those that deserve a second look."""

        def deserves(glimpse: Glimpse) -> bool:
            now_ns = glimpse.overlay.sweep.frame.stamp_ns
            quality, then_ns = self._looked.get(glimpse.track.id, (0.0, now_ns))
            again = now_ns - then_ns > _AGAIN_NS and glimpse.track.score > 0.1
            return glimpse.quality > max(_LEAST_QUALITY, 0 if again else _BETTER * quality)

        def is_open(track: TrackState) -> bool:
            unchecked = track.label in ROADSIDE and track.id not in self._looked  # No search bears on these.
            return track.shape_odds > _LEAST_ODDS and track.unseen_s < 0.5 and (unchecked or track.score < _SURE_SCORE)

        return list(filter(deserves, best_glimpses(list(filter(is_open, tracks)), overlays)))

    def _note(self, glimpses: Sequence[Glimpse]) -> None:
        self._looked |= {each.track.id: (each.quality, each.overlay.sweep.frame.stamp_ns) for each in glimpses}

    def close_ups(
        self, tracks: Sequence[TrackState], overlays: Sequence[Overlay], searches: Sequence[Search], most: int
    ) -> list[tuple[Glimpse, Array]]:
        """The road users that the detector should see close up, given what its `searches` of whole views found."""
        self._looked = {each.id: self._looked[each.id] for each in tracks if each.id in self._looked}
        tracks = [each for each in tracks if most and each.label not in ROADSIDE]
        rows = rows_of(each.box for each in tracks)
        found = sum((_sure_spots(search, tracks, rows) for search in searches), np.zeros(len(tracks)))
        glimpses = self._due([each for each, seen in zip(tracks, found, strict=True) if not seen], overlays)
        glimpses.sort(key=lambda each: (each.track.id in self._looked, -each.track.score))
        shown = with_images(glimpses[:most])
        self._note([each for each, _ in shown])
        return shown

    def name_roadside(self, tracks: Sequence[TrackState], overlays: Sequence[Overlay], most: int) -> list[Detection]:
        """A crop of a barrier shows its neighbours in the row too, so one serves for them all."""
        roadside = [each for each in tracks if most and each.label in ROADSIDE]
        shown = sorted(with_images(self._due(roadside, overlays)), key=lambda each: -_promise(*each))
        glimpses = [each for each, _ in shown]
        rows = rows_of(each.track.box for each in glimpses)
        barriers = np.array([each.track.label == "barrier" for each in glimpses], bool)
        in_row = np.outer(barriers, barriers) & (cdist(rows[:, :2], rows[:, :2]) < _ROW_M)
        asked = keep_distinct(in_row)[: min(most, _MOST_ROADSIDE)]
        embeddings = self._encoder.embed([crop_in_good_light(shown[n][1], glimpses[n].rect, 0.6) for n in asked])
        verdicts = []
        for index, embedding in zip(asked, embeddings, strict=True):
            odds = evidence.of_naming(self._phrases.ask("roadside", embedding)[glimpses[index].track.label])
            served = [glimpses[each] for each in sorted({index, *np.flatnonzero(in_row[index]).tolist()})]
            verdicts += [_verdict(each.track, odds, 1.0) for each in served]
            self._note(served)
        return verdicts
