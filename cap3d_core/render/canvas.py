"""Anti-aliased shapes on (height, width, 3) RGB canvases. Everything draws in place, and is cut off at the edges."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cap3d_core.arrays import Array
from cap3d_core.render.palette import Colour

#: OpenCV takes fixed-point coordinates with this many fractional bits.
_SHIFT = 4
#: Coordinates are held within this, so that they fit OpenCV's integers.
_FAR_PX = 1e6


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def of(self, canvas: Array) -> Array:
        """The part of `canvas` under the rectangle: a view, so drawing on it draws on the canvas."""
        return canvas[max(self.y, 0) : max(self.bottom, 0), max(self.x, 0) : max(self.right, 0)]

    def split_across(self, width: int, gap: int) -> tuple[Rect, Rect]:
        """The left part, and what remains after a gap."""
        return self._replace(width=width), self._replace(x=self.x + width + gap, width=self.width - width - gap)

    def split_down(self, height: int, gap: int) -> tuple[Rect, Rect]:
        """The top part, and what remains after a gap."""
        return self._replace(height=height), self._replace(y=self.y + height + gap, height=self.height - height - gap)

    def overlaps(self, other: Rect) -> bool:
        return self.x < other.right and other.x < self.right and self.y < other.bottom and other.y < self.bottom


@dataclass(frozen=True, eq=False)
class Sprite:
    """A translucent picture, prepared so that pasting it is one multiplication and one addition."""

    #: (height, width, 3) colour times opacity, and how much of the canvas shows through.
    ink: Array
    clear: Array

    @classmethod
    def from_rgba(cls, rgb: ArrayLike, alpha: Array) -> Sprite:
        """From one colour or a picture, and (height, width) opacity in bytes."""
        opacity = np.repeat(alpha[..., None], 3, axis=2)
        return cls((opacity * (np.asarray(rgb, np.float32) / 255) + 0.5).astype(np.uint8), 255 - opacity)

    @property
    def size(self) -> tuple[int, int]:
        return self.ink.shape[1], self.ink.shape[0]

    def paste(self, canvas: Array, x: int, y: int) -> None:
        under = Rect(x, y, *self.size).of(canvas)
        if under.size:
            shown = Rect(max(-x, 0), max(-y, 0), *size_of(under))
            through = cv2.multiply(under, shown.of(self.clear), scale=1 / 255)
            cv2.add(through, shown.of(self.ink), dst=under)


def size_of(canvas: Array) -> tuple[int, int]:
    return canvas.shape[1], canvas.shape[0]


def bounds_of(pixels: Array) -> Array:
    """(left, top, right, bottom) of (P, 2) pixels."""
    return np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])


def fill(canvas: Array, colour: Colour) -> None:
    cv2.rectangle(canvas, (0, 0), size_of(canvas), colour, cv2.FILLED)


def blank(size: tuple[int, int], colour: Colour) -> Array:
    canvas = np.empty((size[1], size[0], 3), np.uint8)
    fill(canvas, colour)
    return canvas


def resized(image: Array, size: tuple[int, int]) -> Array:
    """Resample by way of twice the size: close to a true area average, and several times quicker."""
    if image.shape[1] > 2 * size[0]:
        return cv2.resize(cv2.resize(image, (2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size)


def _fixed(pixels: ArrayLike) -> Array:
    return np.rint(np.clip(np.asarray(pixels), -_FAR_PX, _FAR_PX) * (1 << _SHIFT)).astype(np.int32)


def stroke(canvas: Array, lines: ArrayLike, colour: Colour, bold: bool = False, closed: bool = False) -> None:
    """Draw (L, P, 2) lines of P pixels each."""
    # OpenCV's next thickness is over three pixels, which hides a far object: bold is three thin lines side by side.
    for offset in ((-0.4, -0.3), (0.4, -0.3), (0, 0.4)) if bold else ((0, 0),):
        cv2.polylines(canvas, list(_fixed(np.add(lines, offset))), closed, colour, 1, cv2.LINE_AA, _SHIFT)


def shade(canvas: Array, polygon: Array, colour: Colour, opacity: float = 1.0) -> None:
    """Fill a (P, 2) polygon."""
    if not len(polygon):
        return
    low = np.clip(polygon.min(axis=0) - 1, 0, size_of(canvas)).astype(int)
    high = np.clip(polygon.max(axis=0) + 2, 0, size_of(canvas)).astype(int)
    under = canvas[low[1] : high[1], low[0] : high[0]]
    if under.size:
        painted = under.copy()
        cv2.fillPoly(painted, [_fixed(polygon - low)], colour, cv2.LINE_AA, _SHIFT)
        cv2.addWeighted(painted, opacity, under, 1 - opacity, 0, dst=under)


def circle(canvas: Array, centre: Array, radius: float, colour: Colour, filled: bool = False) -> None:
    thickness = cv2.FILLED if filled else 1
    cv2.circle(canvas, _fixed(centre).tolist(), int(_fixed(radius)), colour, thickness, cv2.LINE_AA, _SHIFT)
