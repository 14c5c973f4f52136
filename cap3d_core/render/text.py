"""Text in the font that Pillow ships. Words and lines are cached: a video repeats nearly all of them."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cap3d_core.arrays import Array
from cap3d_core.language.sentences import printable
from cap3d_core.render.canvas import Rect, Sprite, size_of
from cap3d_core.render.palette import Colour

#: Glyphs are drawn this much larger and then shrunk, since hinting spoils their spacing at small sizes.
_OVERSAMPLE = 4
#: No panel is wider than this many characters, so the rest of a text is not drawn.
_MAX_CHARACTERS = 400
#: A distance is one word, so that no line starts with its unit.
_WORD = re.compile(r"\d+ m\b\S*|\S+")


def line_height(size: int) -> int:
    return round(1.3 * size)


def _space(size: int) -> int:
    return round(0.27 * size)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@lru_cache(maxsize=2048)
def _word(word: str, size: int, bold: bool) -> Array:
    """(line height, width) opacity."""
    font, weight = _font(size * _OVERSAMPLE), size // 12 if bold else 0
    width = int(font.getlength(word) + 2 * weight) // _OVERSAMPLE + 1
    large = Image.new("L", (width * _OVERSAMPLE, line_height(size) * _OVERSAMPLE))
    ImageDraw.Draw(large).text((weight, size * _OVERSAMPLE), word, 255, font, anchor="ls", stroke_width=weight)
    return np.asarray(large.reduce(_OVERSAMPLE))


def _words(text: str) -> list[str]:
    return _WORD.findall(printable(text[:_MAX_CHARACTERS]))


def _line(text: str, size: int, bold: bool) -> Array:
    gap = np.zeros((line_height(size), _space(size)), np.uint8)
    parts = [part for word in _words(text) for part in (gap, _word(word, size, bold))]
    return np.hstack(parts[1:] or [gap])


@lru_cache(maxsize=512)
def lettering(text: str, size: int, colour: Colour, bold: bool = False) -> Sprite:
    """One line of text."""
    return Sprite.from_rgba(colour, _line(text, size, bold))


@lru_cache(maxsize=512)
def chip(text: str, size: int, ink: Colour, paper: Colour, opacity: float = 1.0) -> Sprite:
    """Bold text on a rounded label."""
    letters = np.pad(_line(text, size, True), ((1, 1), (size // 3, size // 3)))[..., None] / 255
    width, height = (side * _OVERSAMPLE for side in size_of(letters))
    shape = Image.new("L", (width, height))
    ImageDraw.Draw(shape).rounded_rectangle((0, 0, width - 1, height - 1), height // 4, round(255 * opacity))
    alpha = np.maximum(np.asarray(shape.reduce(_OVERSAMPLE)), 255 * letters[..., 0]).astype(np.uint8)
    return Sprite.from_rgba(letters * ink + (1 - letters) * paper, alpha)


@lru_cache(maxsize=256)
def wrap(text: str, size: int, width: int) -> tuple[str, ...]:
    """Break text between words into lines of at most `width` pixels. A longer word has a line to itself."""
    lines: list[str] = []
    room = 0
    for word in _words(text):
        needed = _word(word, size, False).shape[1]
        if needed > room:
            lines.append(word)
            room = width
        else:
            lines[-1] += f" {word}"
        room -= needed + _space(size)
    return tuple(lines)


class Labeller:
    """Places labels on a canvas so that none covers another. Those placed first get the best spots."""

    def __init__(self, canvas: Array) -> None:
        self._canvas = canvas
        self._labels: list[Rect] = []
        self._kept_clear: list[Rect] = []

    def keep_clear(self, bounds: Array) -> None:
        """Cover (left, top, right, bottom) only with a label that has nowhere else to go."""
        left, top, right, bottom = map(round, bounds.tolist())
        self._kept_clear.append(Rect(left, top, right - left, bottom - top))

    def place(self, label: Sprite, spots: Iterable[tuple[float, float]], insist: bool = False) -> Rect | None:
        """Paste `label` with its top left at the first free spot, moved onto the canvas; None if there is none."""
        spare_x, spare_y = (room - side for room, side in zip(size_of(self._canvas), label.size, strict=True))
        if min(spare_x, spare_y) < 0:
            return None
        rects = [Rect(round(min(max(x, 0), spare_x)), round(min(max(y, 0), spare_y)), *label.size) for x, y in spots]
        for taken in [self._labels + self._kept_clear] + [self._labels] * insist:
            for rect in rects:
                if not any(map(rect.overlaps, taken)):
                    label.paste(self._canvas, rect.x, rect.y)
                    self._labels.append(rect)
                    return rect
        return None

    def place_beside(self, label: Sprite, bounds: Array, insist: bool = False) -> Rect | None:
        """Place `label` against (left, top, right, bottom): above it if there is room, or else below or beside it.

        A label that insists may also go a little further off, or over what is kept clear.
        """
        (left, top, right, bottom), (width, height) = bounds.tolist(), label.size
        above, level, below = top - height - 2, (top + bottom - height) / 2, bottom + 3
        before, middle, after = left - width - 2, (left + right - width) / 2, right + 3
        spots = [(middle, above), (middle, below), (after, level), (before, level)]
        if insist:
            spots += [(x, y) for y in (above, below, above - height, below + height) for x in (middle, after, before)]
        return self.place(label, spots, insist)
