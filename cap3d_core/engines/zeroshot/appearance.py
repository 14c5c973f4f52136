"""Colour, kind, clothing and place, from each track's best views."""

import math
from collections.abc import Sequence

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.interface import Description, TrackState
from cap3d_core.engines.zeroshot.clip import ImageEncoder, crop
from cap3d_core.engines.zeroshot.overlay import Glimpse, Overlay, best_glimpse, with_images
from cap3d_core.engines.zeroshot.paint import colour_evidence
from cap3d_core.engines.zeroshot.phrases import Phrasebook
from cap3d_core.geometry.pose import Pose
from cap3d_core.language.facts import COLOURS
from cap3d_core.scene import CYCLES, VEHICLES
from cap3d_core.sensors.frame import Frame

_LEAST_QUALITY, _QUALITY_FOR_DETAIL = 12.0, 45.0
#: A track is looked at again when a view is this much better than its best so far, or it has moved this far.
_BETTER, _MOVED_M = 1.5, 15.0


def is_mono(image: Array) -> bool:
    sample = image[::16, ::16].astype(np.int16)
    return bool(np.abs(np.diff(sample, axis=2)).max() <= 2)


def _colour_votes(odds: Array) -> dict[str, float]:
    return dict(zip(COLOURS, (odds / odds.sum()).tolist(), strict=True))


def _looks_questions(label: str, detailed: bool) -> dict[str, str]:
    """Which question gives which part of the caption."""
    if label == "pedestrian":
        return {"colour": "top colour"} | ({"lower_colour": "trouser colour"} if detailed else {})
    if label in VEHICLES:
        noun = label if label in ("car", "bus") else "truck"
        return {"colour": f"{noun} colour"} | ({"kind": f"{noun} kind"} if detailed else {})
    return {"colour": "cycle colour" if label in CYCLES else "colour"}


class Appearance:
    def __init__(self, encoder: ImageEncoder, phrases: Phrasebook) -> None:
        self._encoder, self._phrases = encoder, phrases
        self._best_quality: dict[int, float] = {}
        self._painted: set[int] = set()
        self._placed_at: dict[int, Array] = {}

    def describe(
        self, frame: Frame, tracks: Sequence[TrackState], overlays: Sequence[Overlay], budget: int
    ) -> list[Description]:
        """Spend at most `budget` crops: on looks first, then on places."""
        self._best_quality = {each.id: self._best_quality.get(each.id, 0.0) for each in tracks}
        self._placed_at = {each.id: self._placed_at[each.id] for each in tracks if each.id in self._placed_at}
        self._painted &= self._best_quality.keys()
        glimpses = [each for track in tracks if track.reported and (each := best_glimpse(track, overlays))]
        glimpses.sort(key=lambda each: -each.quality / max(self._best_quality[each.track.id], 1))
        clear = [each for each in glimpses if each.quality > _LEAST_QUALITY]

        odom_T_base = frame.odom_T_base or Pose()
        where = {each.track.id: odom_T_base.apply(np.array(each.track.box.center)) for each in clear}
        fresh = [each for each in clear if each.quality > _BETTER * self._best_quality[each.track.id]][:budget]
        moved = [
            each
            for each in clear
            if each.quality > _QUALITY_FOR_DETAIL
            and math.dist(where[each.track.id], self._placed_at.get(each.track.id, [math.inf] * 3)) > _MOVED_M
        ][: budget - len(fresh)]
        self._best_quality |= {each.track.id: each.quality for each in fresh}
        self._placed_at |= {each.track.id: where[each.track.id] for each in moved}
        waiting = [
            each for each in glimpses if not self._best_quality[each.track.id] and each.track.id not in self._painted
        ]
        return self._looks(fresh) + self._places(moved) + self._paint(waiting)

    def _looks(self, glimpses: Sequence[Glimpse]) -> list[Description]:
        shown = with_images(glimpses)
        embeddings = self._encoder.embed([crop(image, each.rect) for each, image in shown])
        descriptions = []
        for (each, image), embedding in zip(shown, embeddings, strict=True):
            questions = _looks_questions(each.track.label, each.quality > _QUALITY_FOR_DETAIL)
            votes = {part: self._phrases.ask(question, embedding) for part, question in questions.items()}
            for part in votes.keys() - {"kind"}:
                # In a poor view, CLIP may be looking at a neighbour.
                odds = (np.array(list(votes.pop(part).values())) + 0.01) ** min(each.quality / _QUALITY_FOR_DETAIL, 1)
                if not is_mono(image):
                    votes[part] = _colour_votes(odds * colour_evidence(each, image, part))
            descriptions.append(Description(each.track.id, votes, each.quality))
        return descriptions

    def _paint(self, glimpses: Sequence[Glimpse]) -> list[Description]:
        """Colour from pixels alone, for tracks that are too small or hidden for CLIP, or still wait for it."""
        descriptions = []
        for each, image in with_images(
            [each for each in glimpses if len(each.overlay.sweep.inside(each.track.box)) > 2]
        ):
            if not is_mono(image):
                self._painted.add(each.track.id)
                descriptions.append(
                    Description(
                        each.track.id,
                        {"colour": _colour_votes(colour_evidence(each, image, "colour"))},
                        _LEAST_QUALITY / 2,
                    )
                )
        return descriptions

    def _places(self, glimpses: Sequence[Glimpse]) -> list[Description]:
        shown = with_images(glimpses)
        if shown and shown[0][0].overlay.sweep.indoors:  # One picture tells the room.
            votes = {"place": self._phrases.ask("room", self._encoder.embed([shown[0][1]])[0])}
            return [Description(each.track.id, votes) for each, _ in shown]
        descriptions = []
        embeddings = self._encoder.embed([crop(image, each.rect, 0.7) for each, image in shown])
        for (each, _), embedding in zip(shown, embeddings, strict=True):
            question = "vehicle place" if each.track.label in VEHICLES else "person place"
            descriptions.append(Description(each.track.id, {"place": self._phrases.ask(question, embedding)}))
        return descriptions
