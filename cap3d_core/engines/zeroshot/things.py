"""Boxes for whatever is no road user, from the shape of its points alone."""

import math

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.zeroshot.clusters import cluster
from cap3d_core.engines.zeroshot.detector import Spot, areas, rect_iou
from cap3d_core.engines.zeroshot.overlay import Overlay
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.engines.zeroshot.vocabulary import Thing
from cap3d_core.geometry.box import Box

_LEAST_POINTS, _MOST_POINTS = 4, 3000
_ANGLES = np.radians(np.arange(0, 90, 3))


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


def fit_box(sweep: Sweep, points: Array, thing: Thing) -> Box:
    """The box around (N, 3) points, grown away from the sensor to the thing's usual depth."""
    yaw = heading_of(points[:: len(points) // 500 + 1, :2])
    turn = np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])
    low, high = np.quantile(points @ turn, [0.005, 0.995], axis=0)
    eye, floor_m = sweep.origin @ turn, float(sweep.ground.at(points).mean())
    for axis in (0, 1):
        lacking_m = max(thing.depth_m - (high[axis] - low[axis]), 0)
        beyond = 1.0 if eye[axis] < low[axis] else 0.0 if eye[axis] > high[axis] else 0.5
        low[axis], high[axis] = low[axis] - (1 - beyond) * lacking_m, high[axis] + beyond * lacking_m
    low[2] = min(floor_m if thing.on_floor else low[2], high[2] - 0.03)
    length_m, width_m, height_m = high - low
    if width_m > length_m:
        length_m, width_m, yaw = width_m, length_m, yaw - math.pi / 2
    return Box.from_row([*(turn @ (low + high) / 2), length_m, width_m, height_m, yaw])


def cluster_behind(overlay: Overlay, spot: Spot, free: Array) -> tuple[Array, float] | None:
    """The (N, 3) cluster of `free` points that best fills a spot, and how well it does, from 0 to 1."""
    inside = overlay.within(spot.rect)
    inside = inside[free[overlay.indices[inside]]]
    inside = inside[:: len(inside) // _MOST_POINTS + 1]
    if len(inside) < _LEAST_POINTS:
        return None
    points, pixels, depths = (
        overlay.sweep.points[overlay.indices[inside]],
        overlay.pixels[inside],
        overlay.depths[inside],
    )
    # The gap between neighbouring points, were they spread evenly over the spot.
    spacing_m = math.sqrt(areas(spot.rect) / len(inside)) * float(np.median(depths)) / overlay.view.lens.fx
    member = cluster(points, max(2 * spacing_m, 0.04))
    fits = []
    for number in np.argsort(-np.bincount(member), kind="stable")[:3]:
        if (own := member == number).sum() >= _LEAST_POINTS:
            span = np.concatenate([pixels[own].min(axis=0), pixels[own].max(axis=0)])
            fits.append((points[own], math.sqrt(rect_iou(span[None], spot.rect[None])[0, 0] * own.mean())))
    return max(fits, key=lambda fit: fit[1], default=None)
