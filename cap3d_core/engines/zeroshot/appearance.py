"""Colour, kind, clothing and place, from each track's best views."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.interface import Description, TrackState
from cap3d_core.engines.zeroshot.clip import ImageEncoder, crop
from cap3d_core.engines.zeroshot.overlay import Overlay
from cap3d_core.engines.zeroshot.phrases import Phrasebook
from cap3d_core.geometry.pose import Pose
from cap3d_core.scene import CYCLES, VEHICLES
from cap3d_core.sensors.frame import Frame

#: A view's quality is its size in pixels, times the share of the object that it shows.
_LEAST_QUALITY, _QUALITY_FOR_DETAIL, _BEST_QUALITY = 14.0, 45.0, 200.0
#: A track is looked at again when a view is this much better than its best so far, or it has moved this far.
_BETTER, _MOVED_M = 1.5, 15.0


@dataclass(frozen=True, eq=False)
class Glimpse:
    track: TrackState
    overlay: Overlay
    rect: Array
    quality: float


def best_glimpse(track: TrackState, overlays: Sequence[Overlay]) -> Glimpse | None:
    glimpses = []
    for overlay in overlays:
        if (rect := overlay.view.bounds(track.box)) is not None:
            size = min(math.sqrt(np.prod(rect[2:] - rect[:2])), _BEST_QUALITY)
            glimpses.append(Glimpse(track, overlay, rect, size * overlay.visibility(track.box, rect) ** 2))
    return max(glimpses, key=lambda each: each.quality, default=None)


def is_mono(image: Array) -> bool:
    sample = image[::16, ::16].astype(np.int16)
    return bool(np.abs(np.diff(sample, axis=2)).max() <= 2)


def _looks_questions(label: str, detailed: bool) -> dict[str, str]:
    """Which question gives which part of the caption."""
    if label == "pedestrian":
        return {"colour": "top colour"} | ({"lower_colour": "trouser colour"} if detailed else {})
    if label in VEHICLES:
        noun = label if label in ("car", "bus") else "truck"
        return {"colour": f"{noun} colour"} | ({"kind": f"{noun} kind"} if detailed else {})
    return {"colour": "cycle colour" if label in CYCLES else "colour"}


class Appearance:
    def __init__(self, encoder: ImageEncoder, phrases: Phrasebook, crops_per_s: float) -> None:
        self._encoder, self._phrases, self._crops_per_s = encoder, phrases, crops_per_s
        self._best_quality: dict[int, float] = {}
        self._placed_at: dict[int, Array] = {}
        self._last_ns: int | None = None

    def describe(self, frame: Frame, tracks: Sequence[TrackState], overlays: Sequence[Overlay]) -> list[Description]:
        elapsed_s = math.inf if self._last_ns is None else (frame.stamp_ns - self._last_ns) / 1e9
        self._last_ns, budget = frame.stamp_ns, int(min(max(elapsed_s * self._crops_per_s, 1), 1000))
        self._best_quality = {each.id: self._best_quality.get(each.id, 0.0) for each in tracks}
        self._placed_at = {each.id: self._placed_at[each.id] for each in tracks if each.id in self._placed_at}
        glimpses = [each for track in tracks if track.reported and (each := best_glimpse(track, overlays))]
        glimpses = [each for each in glimpses if each.quality > _LEAST_QUALITY]
        glimpses.sort(key=lambda each: -each.quality / max(self._best_quality[each.track.id], 1))

        odom_T_base = frame.odom_T_base or Pose()
        where = {each.track.id: odom_T_base.apply(np.array(each.track.box.center)) for each in glimpses}
        fresh = [each for each in glimpses if each.quality > _BETTER * self._best_quality[each.track.id]][:budget]
        moved = [
            each
            for each in glimpses
            if each.quality > _QUALITY_FOR_DETAIL
            and math.dist(where[each.track.id], self._placed_at.get(each.track.id, [math.inf] * 3)) > _MOVED_M
        ][: budget - len(fresh)]
        self._best_quality |= {each.track.id: each.quality for each in fresh}
        self._placed_at |= {each.track.id: where[each.track.id] for each in moved}
        return self._looks(fresh) + self._places(moved)

    def _looks(self, glimpses: Sequence[Glimpse]) -> list[Description]:
        shown = [(each, image) for each in glimpses if (image := each.overlay.view.image) is not None]
        embeddings = self._encoder.embed([crop(image, each.rect) for each, image in shown])
        descriptions = []
        for (each, image), embedding in zip(shown, embeddings, strict=True):
            questions = _looks_questions(each.track.label, each.quality > _QUALITY_FOR_DETAIL)
            votes = {
                part: self._phrases.ask(question, embedding)
                for part, question in questions.items()
                if not ("colour" in part and is_mono(image))
            }
            descriptions.append(Description(each.track.id, votes, each.quality))
        return descriptions

    def _places(self, glimpses: Sequence[Glimpse]) -> list[Description]:
        shown = [(each, image) for each in glimpses if (image := each.overlay.view.image) is not None]
        if shown and shown[0][0].overlay.sweep.indoors:  # One picture tells the room.
            votes = {"place": self._phrases.ask("room", self._encoder.embed([shown[0][1]])[0])}
            return [Description(each.track.id, votes) for each, _ in shown]
        descriptions = []
        embeddings = self._encoder.embed([crop(image, each.rect, 0.7) for each, image in shown])
        for (each, _), embedding in zip(shown, embeddings, strict=True):
            question = "vehicle place" if each.track.label in VEHICLES else "person place"
            descriptions.append(Description(each.track.id, {"place": self._phrases.ask(question, embedding)}))
        return descriptions
