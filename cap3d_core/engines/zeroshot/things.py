"""Boxes for whatever is no road user, from the shape of its points alone."""

import math
from dataclasses import dataclass

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.zeroshot.clusters import cluster
from cap3d_core.engines.zeroshot.detector import Spot, rect_iou
from cap3d_core.engines.zeroshot.overlay import Overlay
from cap3d_core.geometry.box import Box

_MOST_POINTS = 3000
_ANGLES = np.radians(np.arange(0, 90, 3))


@dataclass(frozen=True)
class Thing:
    #: The range of its longest side.
    least_m: float = 0.05
    most_m: float = 3.0
    #: Its shorter side over the ground is at least this, though a sensor sees only the front.
    depth_m: float = 0.05
    on_floor: bool = False


_SMALL, _ANIMAL = Thing(0.03, 0.6), Thing(0.25, 1.4, 0.2, on_floor=True)
_ANYWHERE = {
    "bench": Thing(0.8, 3.5, 0.45, on_floor=True),
    "dog": _ANIMAL,
    "cat": _ANIMAL,
    "suitcase": Thing(0.3, 1.2, 0.2),
}
STREET_THINGS = _ANYWHERE | {
    "fire_hydrant": Thing(0.35, 1.3, 0.3, on_floor=True),
    "stop_sign": Thing(0.4, 1.3),
    "parking_meter": Thing(0.3, 1.8, 0.25, on_floor=True),
    **dict.fromkeys(("horse", "cow", "sheep"), Thing(0.7, 3.2, 0.5, on_floor=True)),
}
ROOM_THINGS = _ANYWHERE | {
    "pedestrian": Thing(0.6, 2.2, 0.4, on_floor=True),
    "bicycle": Thing(0.9, 2.1, 0.4, on_floor=True),
    "bed": Thing(0.9, 3.2, 0.9, on_floor=True),
    "sofa": Thing(0.8, 4.0, 0.8, on_floor=True),
    "chair": Thing(0.35, 1.4, 0.5, on_floor=True),
    "table": Thing(0.4, 4.0, 0.5, on_floor=True),
    "desk": Thing(0.6, 3.0, 0.6, on_floor=True),
    "toilet": Thing(0.35, 1.1, 0.4, on_floor=True),
    "refrigerator": Thing(0.6, 2.3, 0.6, on_floor=True),
    "oven": Thing(0.4, 1.4, 0.5),
    "microwave": Thing(0.25, 0.9, 0.3),
    "sink": Thing(0.25, 1.5, 0.3),
    "tv": Thing(0.3, 2.0, 0.08),
    "potted_plant": Thing(0.15, 2.2, 0.15),
    "backpack": Thing(0.25, 0.8, 0.2),
    **dict.fromkeys(("laptop", "keyboard", "bottle", "cup", "bowl", "vase", "clock", "teddy_bear"), _SMALL),
}


def heading_of(xy: Array) -> float:
    """The angle, within a quarter turn, at which most of the (N, 2) points lie along straight lines."""
    turned = (xy @ (1, 1j))[None] * np.exp(-1j * _ANGLES)[:, None]  # (angles, N)
    sharpness = np.zeros(len(_ANGLES))
    for along in (turned.real, turned.imag):
        bins = ((along - along.min()) / 0.05).astype(int)
        width = bins.max() + 1
        counts = np.bincount((bins + width * np.arange(len(_ANGLES))[:, None]).ravel(), minlength=width * len(_ANGLES))
        sharpness += np.square(counts.reshape(-1, width)).sum(axis=1)
    return float(_ANGLES[sharpness.argmax()])


def fit_box(points: Array, sensor: Array, floor_m: float, thing: Thing) -> Box:
    """The box around (N, 3) points, grown away from the sensor to the thing's usual depth."""
    yaw = heading_of(points[:, :2])
    turn = np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])
    low, high = np.quantile(points @ turn, [0.005, 0.995], axis=0)
    eye = sensor @ turn
    for axis in (0, 1):
        lacking_m = max(thing.depth_m - (high[axis] - low[axis]), 0)
        beyond = 1.0 if eye[axis] < low[axis] else 0.0 if eye[axis] > high[axis] else 0.5
        low[axis], high[axis] = low[axis] - (1 - beyond) * lacking_m, high[axis] + beyond * lacking_m
    low[2] = min(floor_m if thing.on_floor else low[2], high[2] - 0.03)
    length_m, width_m, height_m = high - low
    if width_m > length_m:
        length_m, width_m, yaw = width_m, length_m, yaw - math.pi / 2
    return Box.from_row([*(turn @ (low + high) / 2), length_m, width_m, height_m, yaw])


def lift_thing(overlay: Overlay, spot: Spot, thing: Thing, free: Array) -> tuple[Box, float] | None:
    """The box of the cluster that best fills a spot, and how well it does. `free` marks the points that may be used."""
    sweep, inside = overlay.sweep, overlay.within(spot.rect)
    inside = inside[free[overlay.indices[inside]]]
    inside = inside[:: len(inside) // _MOST_POINTS + 1]
    if len(inside) < 4:
        return None
    points, pixels, depths = sweep.points[overlay.indices[inside]], overlay.pixels[inside], overlay.depths[inside]
    # The gap between neighbouring points, were they spread evenly over the spot.
    spacing_m = (
        math.sqrt(np.prod(spot.rect[2:] - spot.rect[:2]) / len(inside)) * np.median(depths) / overlay.view.lens.fx
    )
    member = cluster(points, max(2 * float(spacing_m), 0.04))
    fits = []
    for number in np.argsort(-np.bincount(member), kind="stable")[:3]:
        own = member == number
        if own.sum() >= 4:
            box = fit_box(points[own], sweep.origin, float(sweep.ground.at(points[own]).mean()), thing)
            span = np.concatenate([pixels[own].min(axis=0), pixels[own].max(axis=0)])
            if thing.least_m <= max(box.size) <= thing.most_m:
                fits.append((box, math.sqrt(rect_iou(span[None], spot.rect[None])[0, 0] * own.mean())))
    return max(fits, key=lambda fit: fit[1], default=None)
