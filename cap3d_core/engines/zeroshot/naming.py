"""CLIP names what the detector has no class for, or has missed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.interface import Detection, TrackState
from cap3d_core.engines.zeroshot.clip import ImageEncoder, crop
from cap3d_core.engines.zeroshot.clusters import cluster
from cap3d_core.engines.zeroshot.detector import Spot, rect_iou
from cap3d_core.engines.zeroshot.overlay import Overlay, best_glimpse, with_images
from cap3d_core.engines.zeroshot.phrases import Phrasebook
from cap3d_core.engines.zeroshot.things import cluster_behind, fit_box
from cap3d_core.engines.zeroshot.vocabulary import Thing
from cap3d_core.geometry.box import rows_of
from cap3d_core.geometry.iou import iou_3d, keep_distinct

ROADSIDE = ("barrier", "traffic_cone")
_LEAST_QUALITY = 8.0
#: A track that is still in doubt is asked about again when a view is this much better.
_BETTER = 2.0


def cluster_spots(overlay: Overlay, free: Array) -> list[Spot]:
    """Nameless spots around the largest clusters of the `free` points."""
    seen = np.flatnonzero(free[overlay.indices])
    seen = seen[:: len(seen) // 20_000 + 1]
    member = cluster(overlay.sweep.points[overlay.indices[seen]], 0.05 if overlay.sweep.indoors else 0.3)
    counts, spots = np.bincount(member), []
    for number in np.argsort(-counts, kind="stable")[:24]:
        pixels = overlay.pixels[seen[member == number]]
        if counts[number] >= 8 and np.ptp(pixels, axis=0).min() > 16:
            spots.append(Spot("", 0.0, np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])))
    return spots


class Namer:
    def __init__(self, encoder: ImageEncoder, phrases: Phrasebook) -> None:
        self._encoder, self._phrases = encoder, phrases
        self._asked_quality: dict[int, float] = {}
        self._turn = 0

    def check_roadside(self, tracks: Sequence[TrackState], overlays: Sequence[Overlay], most: int) -> list[Detection]:
        """Whether the tracks that LiDAR takes for barriers and cones look like them."""
        self._asked_quality = {each.id: self._asked_quality.get(each.id, 0.0) for each in tracks}
        doubtful = [each for each in tracks if each.label in ROADSIDE and each.score < 0.6]
        glimpses = [glimpse for each in doubtful if (glimpse := best_glimpse(each, overlays))]
        glimpses = [g for g in glimpses if g.quality > max(_LEAST_QUALITY, _BETTER * self._asked_quality[g.track.id])]
        glimpses = sorted(glimpses, key=lambda each: -each.quality * each.track.score)[:most]
        self._asked_quality |= {each.track.id: each.quality for each in glimpses}
        shown = with_images(glimpses)
        detections = []
        for (each, _), embedding in zip(
            shown, self._encoder.embed([crop(image, g.rect, 0.3) for g, image in shown]), strict=True
        ):
            track = each.track
            score = self._phrases.ask("roadside", embedding)[track.label]
            detections.append(Detection(track.label, score, track.box, math.inf, track_id=track.id))
        return detections

    def name(
        self,
        overlay: Overlay,
        spots: Sequence[Spot],
        free: Array,
        things: Mapping[str, Thing],
        tracks: Sequence[TrackState],
        most: int,
    ) -> list[Detection]:
        """Boxes and names for spots. CLIP chooses among the things of the right size; the detector has a say too."""
        sweep, image = overlay.sweep, overlay.view.image
        distinct: list[Spot] = []
        for spot in spots:
            if not distinct or rect_iou(spot.rect[None], np.array([each.rect for each in distinct])).max() < 0.7:
                distinct.append(spot)
        lifted = [(spot, *found) for spot in distinct if (found := cluster_behind(overlay, spot, free))]
        if image is None or not lifted:
            return []
        # Whatever has no track goes first, and they take turns if there are too many.
        self._turn += 1
        lifted = (
            lifted
            if len(lifted) <= most
            else lifted[self._turn * most % len(lifted) :] + lifted[: self._turn * most % len(lifted)]
        )
        lifted = lifted[:most]

        detections = []
        question = "room thing" if sweep.indoors else "street thing"
        for (spot, points, fit), embedding in zip(
            lifted, self._encoder.embed([crop(image, each[0].rect, 0.08) for each in lifted]), strict=True
        ):
            odds = self._phrases.ask(question, embedding)
            boxes = {
                label: fit_box(sweep, points, things[label])
                for label in sorted(things, key=lambda x: -odds[x])[:4] + [spot.label] * (spot.label in things)
            }
            for label in things:
                odds[label] *= (1 + 6 * spot.score * (label == spot.label)) * (
                    label not in boxes or things[label].allows(boxes[label])
                )
            label = max(boxes, key=odds.__getitem__)
            real = sum(odds[each] for each in things) / sum(odds.values())
            score = math.sqrt(odds[label] / sum(odds.values())) * real * min(fit / 0.8, 1) * (0.65 + 0.35 * spot.score)
            if score > 0.2:
                detections.append(Detection(label, score, boxes[label], 0.1 * max(boxes[label].size)))
        return _on_tracks(detections, tracks)


def _on_tracks(detections: Sequence[Detection], tracks: Sequence[TrackState]) -> list[Detection]:
    """Keep the best of those that overlap, and give each its track, whatever that was called."""
    detections = sorted(detections, key=lambda each: -each.score)
    rows = rows_of(each.box for each in detections)
    among, with_tracks = iou_3d(rows, rows), iou_3d(rows, rows_of(each.box for each in tracks))
    return [
        replace(detections[i], track_id=tracks[with_tracks[i].argmax()].id)
        if (with_tracks[i] > 0.3).any()
        else detections[i]
        for i in keep_distinct(among > 0.25)
    ]
