"""One self-contained HTML page: a timeline, the cameras, the top view and a searchable list of objects."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.evaluation.misses import Miss
from cap3d_core.render.canvas import size_of
from cap3d_core.render.catalogue import Catalogue, describe
from cap3d_core.render.marks import Mark, marks_of
from cap3d_core.render.mistakes import describe_miss
from cap3d_core.render.mosaic import Mosaic
from cap3d_core.render.output import HOLD_MS, Output
from cap3d_core.render.page import embedded, shortened, write_page
from cap3d_core.render.sightings import Sighting, best_sightings, sightings_of
from cap3d_core.render.top_view import TopView, draw_ground, footprint
from cap3d_core.scene import Scene
from cap3d_core.sensors.frame import Frame
from cap3d_core.sensors.jumps import is_jump

MAX_FRAMES, MAX_OBJECTS, MAX_MISSES = 120, 2000, 30
_CAMERA_ROOM, _GROUND_SIZE = (1280, 660), (560, 660)


def _polygon(pixels: Array) -> list[int]:
    """x, y, x, y and so on."""
    return np.rint(np.clip(pixels, -1e6, 1e6)).astype(int).ravel().tolist()


class ReportWriter(Output):
    """Its memory and its file are bounded: whenever it holds too many frames, it drops every other one."""

    def __init__(self, path: Path, title: str) -> None:
        super().__init__(path)
        self._title = title
        self._mosaic, self._top_view, self._catalogue = Mosaic(), TopView(_GROUND_SIZE), Catalogue(MAX_OBJECTS)
        self._frames: list[dict[str, Any]] = []
        self._count, self._stride = 0, 1
        self._stamp_ns: int | None = None
        #: The frame at which time last jumped. Track ids may start again there.
        self._cut = 0
        #: Time on the page's player, in which a jump takes as long as it does in a video.
        self._clock_ms = 0.0
        #: What an evaluation adds to the page.
        self.sections: dict[str, Any] = {}

    def write(self, frame: Frame, scene: Scene) -> None:
        index = self._count
        self._count += 1
        if self._stamp_ns is None or is_jump(self._stamp_ns, frame.stamp_ns):
            self._cut, self._clock_ms = index, self._clock_ms + HOLD_MS
        else:
            self._clock_ms += (frame.stamp_ns - self._stamp_ns) / 1e6
        self._stamp_ns = frame.stamp_ns

        marks = marks_of(scene)
        sightings = sightings_of(frame, marks)
        keys = {mark: f"{index}#{mark.name}" if mark.item.id is None else f"{self._cut}:{mark.name}" for mark in marks}
        best = best_sightings(sightings)
        for mark, key in keys.items():
            self._catalogue.add(key, index, mark, best.get(mark))
        self._catalogue.trim(index)

        extent = self._top_view.extent(frame, marks)
        if index % self._stride == 0 and len(self._frames) >= MAX_FRAMES:
            self._frames, self._stride = self._frames[::2], 2 * self._stride
        if index % self._stride == 0:
            objects = {
                mark: describe(mark) | {"key": key, "ground": _polygon(footprint(mark, extent)), "cameras": []}
                for mark, key in keys.items()
            }
            record = {"index": index, "stamp": str(frame.stamp_ns), "clock": round(self._clock_ms)}
            record |= {"ground": _picture(draw_ground(frame, marks, extent)), "objects": list(objects.values())}
            self._frames.append(record | {"cameras": self._draw_cameras(frame, sightings, objects)})

    def _draw_cameras(
        self, frame: Frame, sightings: Sequence[Sighting], objects: Mapping[Mark, dict[str, Any]]
    ) -> dict[str, Any] | None:
        """The mosaic, if there is a camera. Each object is given its outlines in it."""
        self._mosaic.meet(frame)
        if self._mosaic.size_within(_CAMERA_ROOM) is None:
            return None
        picture = self._mosaic.picture(frame, sightings, _CAMERA_ROOM)
        tiles = self._mosaic.tiles(size_of(picture))
        for sighting in sightings:
            tile, lens = tiles[sighting.view.name], sighting.view.lens
            outline = sighting.outline / (lens.width, lens.height) * tile.size + (tile.x, tile.y)
            if len(outline):
                objects[sighting.mark]["cameras"].append(_polygon(outline))
        return _picture(picture)

    def _finish(self) -> bool:
        if not self._frames and not self.sections:
            return False
        objects = {"objects": self._catalogue.records(), "objectsThinned": self._catalogue.thinned}
        frames = {"frames": self._frames, "frameCount": self._count, "stride": self._stride, "holdMs": HOLD_MS}
        write_page(self._part, self._title, frames | objects | self.sections)
        return True


def _picture(rgb: Array) -> dict[str, Any]:
    return {"url": embedded(rgb), "size": size_of(rgb)}


def _figure(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return "n/a"
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 1000 else f"{value:.4g}"


def _bare_frame(stamp_ns: int, frame_id: str = "") -> Frame:
    return Frame(stamp_ns, frame_id, np.empty((0, 3), np.float32))


def write_eval_report(
    path: Path,
    title: str,
    metrics: Mapping[str, Mapping[str, float | None]],
    misses: Sequence[Miss],
    scenes: Iterable[tuple[Frame | None, Scene]],
) -> None:
    """The report of the predicted `scenes`, with a table for each group of metrics, and the first of the misses."""
    worst = [describe_miss(miss, _bare_frame(miss.stamp_ns)) for miss in misses[:MAX_MISSES]]
    tables = [
        {"name": shortened(group), "rows": [(shortened(name), _figure(value)) for name, value in rows.items()]}
        for group, rows in metrics.items()
    ]
    with ReportWriter(path, title) as report:
        report.sections = {"metrics": tables, "misses": worst}
        for index, (sensed, scene) in enumerate(scenes):
            frame = sensed or _bare_frame(scene.stamp_ns, scene.frame_id)
            report.write(frame, scene)
            for rank, miss in enumerate(misses[:MAX_MISSES]):
                if miss.stamp_ns == scene.stamp_ns and "frame" not in worst[rank]:
                    worst[rank] = describe_miss(miss, frame) | {"frame": index}
