"""The colours of every picture and marker, as RGB bytes. They are light, to stand out on a dark ground."""

from typing import TypeAlias
from zlib import crc32

Colour: TypeAlias = tuple[int, int, int]

BACKGROUND: Colour = (9, 12, 18)
PANEL: Colour = (19, 24, 34)
RULE: Colour = (46, 55, 72)
MUTED: Colour = (141, 153, 174)
TEXT: Colour = (234, 239, 247)

_CYAN, _AMBER, _PINK, _GREEN = (56, 208, 255), (255, 200, 61), (255, 110, 180), (94, 232, 140)
_VIOLET, _ORANGE, _LIME, _BLUE = (190, 145, 255), (255, 138, 76), (208, 240, 80), (118, 156, 255)
_TEAL, _RED = (64, 228, 205), (255, 100, 100)
#: The two sides of a miss.
TRUTH, FOUND = _GREEN, _PINK
#: The easiest to tell apart come first.
ACCENTS: tuple[Colour, ...] = (_CYAN, _AMBER, _PINK, _GREEN, _VIOLET, _ORANGE, _LIME, _BLUE, _TEAL, _RED)

_ROAD_COLOURS = {
    "car": _CYAN,
    "truck": _VIOLET,
    "construction_vehicle": _LIME,
    "bus": _TEAL,
    "trailer": _BLUE,
    "barrier": _AMBER,
    "motorcycle": _RED,
    "bicycle": _PINK,
    "pedestrian": _GREEN,
    "traffic_cone": _ORANGE,
}


def colour_of(label: str) -> Colour:
    """A class's colour, the same in every run. Each road class has its own; other classes may share one."""
    return _ROAD_COLOURS.get(label) or ACCENTS[crc32(label.encode(errors="replace")) % len(ACCENTS)]
