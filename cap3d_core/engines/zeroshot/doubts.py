"""Second opinions on the tracks that LiDAR has and the detector has not found."""

import math
from collections.abc import Sequence

import numpy as np

from cap3d_core.engines.interface import Detection, TrackState
from cap3d_core.engines.zeroshot.clip import ImageEncoder, crop
from cap3d_core.engines.zeroshot.detector import areas, shared_pixels
from cap3d_core.engines.zeroshot.lifting import Search
from cap3d_core.engines.zeroshot.overlay import Overlay, best_glimpse, with_images
from cap3d_core.engines.zeroshot.phrases import Phrasebook
from cap3d_core.engines.zeroshot.shapes import PERSON, shapes_of
from cap3d_core.geometry.box import rows_of
from cap3d_core.geometry.iou import iou_3d

#: The detector has no class for these.
_ROADSIDE = ("barrier", "traffic_cone")
#: The best score of a track that the detector has never told from the one in front.
_HIDDEN_SCORE = 0.45
_LEAST_QUALITY = 8.0
#: CLIP is asked about a track again when a view is this much better.
_BETTER = 2.0


def _verdict(track: TrackState, score: float, weight: float) -> Detection:
    return Detection(track.label, score, track.box, math.inf, weight, track.id)


def _how_seen(track: TrackState, searches: Sequence[Search]) -> tuple[float, float]:
    """From 0 to 1: how plainly the searches saw its place, and how much of that they covered with its like."""
    plainness = covered = 0.0
    for search in searches:
        rect = search.rect_of(track)
        if rect[2] > rect[0] and rect[3] > rect[1]:
            large = min(math.sqrt(areas(rect) / areas(search.region)) / 0.05, 1)
            plainness = max(plainness, large * search.overlay.visibility(track.box, rect))
            kin = {label for shape in shapes_of(track.label) for label in shape.labels}
            if alike := [spot.rect for spot in search.spots if spot.label in kin and spot.score > 0.5]:
                covered = max(covered, min(shared_pixels(rect[None], np.array(alike)).sum() / areas(rect), 1))
    return plainness, covered


class Doubts:
    def __init__(self, encoder: ImageEncoder, phrases: Phrasebook) -> None:
        self._encoder, self._phrases = encoder, phrases
        self._asked_quality: dict[int, float] = {}

    def weigh(
        self,
        tracks: Sequence[TrackState],
        found: Sequence[Detection],
        searches: Sequence[Search],
        crops: int,
    ) -> list[Detection]:
        """A detector often sees one object where a second stands behind it, so a track that lasts is believed.

        Where it sees nothing of the kind, that counts against the track, the more so the plainer the view. CLIP
        has the last word on barriers and cones, and on people of whom LiDAR is sure.
        """
        self._asked_quality = {each.id: self._asked_quality.get(each.id, 0.0) for each in tracks}
        overlaps = iou_3d(rows_of(each.box for each in tracks), rows_of(each.box for each in found))
        verdicts, for_clip = [], []
        for track in (track for track, row in zip(tracks, overlaps, strict=True) if row.max(initial=0) < 0.1):
            if track.label in _ROADSIDE:
                for_clip += [track] * (track.score < 0.6)
                continue
            plainness, covered = _how_seen(track, searches)
            if plainness > 0.1 and self._is_likely_person(track):
                for_clip.append(track)
            elif covered > 0.5:
                if track.score < _HIDDEN_SCORE and track.motion is not None:
                    verdicts.append(_verdict(track, min(track.score * 1.6, _HIDDEN_SCORE), 0.5))
            elif plainness > 0.1:
                verdicts.append(_verdict(track, 0.0, 0.5 * plainness**2))
        return verdicts + self._ask_clip(for_clip, [search.overlay for search in searches], crops)

    def _is_likely_person(self, track: TrackState) -> bool:
        unasked = track.label == "pedestrian" and not self._asked_quality[track.id]
        return unasked and 0.85 * PERSON.trust < track.score <= PERSON.trust

    def _ask_clip(self, tracks: Sequence[TrackState], overlays: Sequence[Overlay], crops: int) -> list[Detection]:
        glimpses = [glimpse for each in tracks if (glimpse := best_glimpse(each, overlays))]
        glimpses = [g for g in glimpses if g.quality > max(_LEAST_QUALITY, _BETTER * self._asked_quality[g.track.id])]
        shown = with_images(
            sorted(glimpses, key=lambda g: (g.track.label in _ROADSIDE, -g.quality * g.track.score))[:crops]
        )
        self._asked_quality |= {each.track.id: each.quality for each, _ in shown}
        embeddings = self._encoder.embed([crop(image, each.rect, 0.3) for each, image in shown])
        verdicts = []
        for (each, _), embedding in zip(shown, embeddings, strict=True):
            chance = self._phrases.ask("roadside", embedding)[each.track.label]
            # A person's crop is mostly pavement, and LiDAR is sure already, so less is asked of CLIP.
            verdicts.append(
                _verdict(each.track, 0.8 * chance**0.4 if each.track.label == "pedestrian" else chance**1.5, 1.0)
            )
        return verdicts
