"""The report's list of objects: one entry a track, with its best close-up and a caption from a good view."""

from dataclasses import dataclass
from typing import Any

from cap3d_core.render.marks import Mark
from cap3d_core.render.page import embedded, shortened
from cap3d_core.render.sightings import Sighting, close_up

_CROP_SIZE = (144, 108)
#: A view is worth a new close-up if it is this much better, and a new caption unless it is this much worse.
#: So the caption is the latest from a good view, by when the track has settled its motion and colour.
_MARGIN = 1.3


@dataclass
class _Entry:
    mark: Mark
    #: The frame that `mark` is from.
    frame: int
    first: int
    last: int
    crop: str | None = None
    crop_quality: float = 0.0


def describe(mark: Mark) -> dict[str, Any]:
    """What the page shows of any object."""
    return {
        "id": mark.name,
        "label": shortened(mark.item.label.replace("_", " ")),
        "caption": shortened(mark.item.caption),
        "colour": "#{:02x}{:02x}{:02x}".format(*mark.colour),
    }


class Catalogue:
    """Holds at most `limit` entries; past that, the objects that were seen most briefly give way."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._entries: dict[str, _Entry] = {}
        self.thinned = False

    def add(self, key: str, frame: int, mark: Mark, sighting: Sighting | None) -> None:
        entry = self._entries.setdefault(key, _Entry(mark, frame, frame, frame))
        entry.last = frame
        quality = sighting.quality if sighting else 0.0
        if quality * _MARGIN >= entry.crop_quality:
            entry.mark, entry.frame = mark, frame
        if sighting and quality > entry.crop_quality * _MARGIN and (crop := embedded(close_up(sighting, _CROP_SIZE))):
            entry.crop, entry.crop_quality = crop, quality

    def trim(self, frame: int) -> None:
        """Call after each frame. Objects still in sight stay, since their tracks may yet be long."""
        if len(self._entries) <= self._limit:
            return

        def worth(key: str) -> tuple[bool, int, float]:
            entry = self._entries[key]
            return entry.last == frame, entry.last - entry.first, entry.crop_quality

        # Dropping a tenth more than is needed saves sorting on every frame.
        for key in sorted(self._entries, key=worth)[: len(self._entries) - self._limit * 9 // 10]:
            del self._entries[key]
        self.thinned = True

    def records(self) -> list[dict[str, Any]]:
        """The best seen first."""
        return [
            describe(entry.mark)
            | {"key": key, "crop": entry.crop, "frame": entry.frame, "first": entry.first, "last": entry.last}
            for key, entry in sorted(self._entries.items(), key=lambda pair: -pair[1].crop_quality)
        ]
