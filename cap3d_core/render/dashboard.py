"""One picture of a video: the cameras, the captions beneath them, and the top view beside both."""

from collections import Counter
from collections.abc import Sequence

from cap3d_core.arrays import Array
from cap3d_core.render.canvas import Rect, blank
from cap3d_core.render.cards import Seating, card_places, draw_card, recoloured
from cap3d_core.render.marks import marks_of
from cap3d_core.render.mosaic import Mosaic
from cap3d_core.render.palette import BACKGROUND, MUTED, TEXT
from cap3d_core.render.sightings import best_sightings, sightings_of
from cap3d_core.render.text import lettering
from cap3d_core.render.timing import is_jump
from cap3d_core.render.top_view import TopView
from cap3d_core.scene import Scene
from cap3d_core.sensors.frame import Frame

SIZE = (1600, 900)
_MARGIN, _HEADER = 12, 46
_CAMERA_ROOM = (1128, 584)
#: The left column's width without cameras, and its least width with them.
_NARROW, _WIDE = 640, 984
_CLASSES_NAMED = 4


def _census(scene: Scene) -> str:
    """Such as "14 objects: car 11 · pedestrian 3"."""
    classes = Counter(item.label.replace("_", " ") for item in scene.objects).most_common()
    named = [f"{noun} {number}" for noun, number in classes[:_CLASSES_NAMED]] + ["…"] * (len(classes) > _CLASSES_NAMED)
    total = "1 object" if len(scene.objects) == 1 else f"{len(scene.objects)} objects"
    return f"{total}: {' · '.join(named)}" if named else total


class Dashboard:
    """Its panels are fixed by the cameras of the `opening` frames. A later camera joins the cameras' panel."""

    def __init__(self, opening: Sequence[Frame], title: str = "") -> None:
        self._title = title
        self._mosaic = Mosaic()
        for frame in opening:
            self._mosaic.meet(frame)
        self._plan()
        self._frames = 0
        self._stamp_ns: int | None = None
        self._start_ns = 0

    def _plan(self) -> None:
        tiles = self._mosaic.size_within(_CAMERA_ROOM)
        width, bottom = max(tiles[0], _WIDE) if tiles else _NARROW, SIZE[1] - _MARGIN
        self._cameras = Rect(_MARGIN, _HEADER, width, tiles[1]) if tiles else None
        top = self._cameras.bottom + 10 if self._cameras else _HEADER
        self._cards = card_places(Rect(_MARGIN, top, width, bottom - top))
        self._ground = Rect(width + 2 * _MARGIN, _HEADER, SIZE[0] - width - 3 * _MARGIN, bottom - _HEADER)
        self._top_view, self._seating = TopView(self._ground.size), Seating(len(self._cards))

    def draw(self, frame: Frame, scene: Scene) -> Array:
        """(height, width, 3) RGB bytes of `SIZE`."""
        if frame.views and self._cameras is None:
            self._mosaic.meet(frame)
            self._plan()
        if is_jump(self._stamp_ns, frame.stamp_ns):
            self._seating, self._start_ns = Seating(len(self._cards)), frame.stamp_ns
        self._stamp_ns = frame.stamp_ns
        self._frames += 1

        plain = marks_of(scene)
        seats = self._seating.assign(plain)
        restyled = recoloured(plain, seats)
        marks = list(restyled.values())
        sightings = sightings_of(frame, marks)

        canvas = blank(SIZE, BACKGROUND)
        self._draw_header(canvas, scene, (frame.stamp_ns - self._start_ns) / 1e9)
        if self._cameras:
            self._mosaic.draw(self._cameras.of(canvas), frame, sightings)
        self._ground.of(canvas)[:] = self._top_view.draw(frame, marks)
        best = best_sightings(sightings)
        for place, seat in zip(self._cards, seats, strict=True):
            draw_card(place.of(canvas), restyled[seat] if seat else None, best)
        return canvas

    def _draw_header(self, canvas: Array, scene: Scene, seconds: float) -> None:
        name, ground = lettering("cap3d", 22, TEXT, bold=True), self._ground
        name.paste(canvas, _MARGIN, 8)
        census = lettering(_census(scene), 15, MUTED)
        left = _MARGIN + name.size[0] + 16
        middle = Rect(left, 15, ground.x - _MARGIN - left, census.size[1]).of(canvas)
        census_x = max(middle.shape[1] - census.size[0], middle.shape[1] // 3)
        lettering(self._title, 15, TEXT).paste(middle[:, : census_x - 16], 0, 0)
        census.paste(middle, census_x, 0)
        lettering(f"Frame {self._frames}", 15, MUTED).paste(canvas, ground.x, 15)
        lettering(f"{seconds:.1f} s", 15, MUTED).paste(canvas, ground.x + 110, 15)
        lettering("Top view", 15, MUTED).paste(canvas, ground.right - 62, 15)


def draw_dashboard(frame: Frame, scene: Scene, title: str = "") -> Array:
    """A still, as the video would show it."""
    return Dashboard([frame], title).draw(frame, scene)
