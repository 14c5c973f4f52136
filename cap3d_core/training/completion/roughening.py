"""Real clouds are less tidy than simulated ones. This makes up some of the difference, anew each time."""

import math

import numpy as np
from numba import njit
from numpy.random import Generator

from cap3d_core.arrays import Array
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.geometry.box import Box
from cap3d_core.sensors.frame import Frame

_RANGE_M = 56.0
_SECTORS = 120
_GROVES = 16


def _sectors(xy: Array) -> Array:
    return ((np.arctan2(xy[:, 1], xy[:, 0]) / math.tau + 0.5) * (_SECTORS - 0.01)).astype(int)


def _reshape_objects(sweep: Sweep, rows: Array, random: Generator) -> None:
    """Stretch some objects with their points: small cars, long lorries, children and people who sit."""
    for row in rows[random.random(len(rows)) < 0.35]:
        length_m, height_m, box = row[3], row[5], Box.from_row(row)
        longer = (
            random.uniform(0.85, 1.6)
            if length_m > 7
            else random.uniform(0.72, 1.15)
            if length_m > 3
            else random.uniform(0.85, 1.3)
        )
        taller = random.uniform(0.62, 1.05) if length_m < 1.2 else random.uniform(0.9, 1.15)
        scale, foot = np.array([longer, random.uniform(0.9, 1.1), taller]), np.array([0, 0, height_m / 2])
        own = sweep.inside(box, 0.1)
        sweep.points[own] = box.pose.apply((box.pose.inverse().apply(sweep.points[own]) + foot) * scale - foot)
        row[2] += (taller - 1) * height_m / 2
        row[3:6] *= scale


def _draw_bushes(sweep: Sweep, rows: Array, random: Generator) -> Array:
    """(B, 8) ellipsoids clear of the objects: centre, radii, yaw, and how far a ray gets into them."""
    counts = random.integers(1, 7, _GROVES)
    middles = np.repeat(
        random.uniform(9, _RANGE_M, _GROVES) * np.exp(1j * random.uniform(0, math.tau, _GROVES)), counts
    )
    xy = np.column_stack([middles.real, middles.imag]) + random.normal(0, 2, (len(middles), 2))
    radii = np.exp(random.normal(0, 0.35, (len(xy), 1)) + random.normal(0, 0.3, (len(xy), 3))) * (1.4, 1.0, 0.85)
    depth_m = np.exp(random.uniform(-3.2, -0.2, len(xy)))
    mounds = random.random(len(xy)) < 0.08
    radii[mounds, :2], depth_m[mounds] = radii[mounds, :2] * 3.5, 0.03
    z = sweep.ground.at(xy) + radii[:, 2] * np.where(mounds, 0, random.uniform(0, 0.8, len(xy)))
    gaps_m = np.linalg.norm(xy[:, None] - rows[:, :2], axis=-1) - rows[:, 3] / 2
    clear = gaps_m.min(axis=1, initial=np.inf) > 0.8 * radii[:, :2].max(axis=1)
    clear &= np.linalg.norm(xy, axis=1) > 3 + radii[:, :2].max(axis=1)
    return np.column_stack([xy, z, radii, random.uniform(0, math.pi, len(xy)), depth_m])[clear]


@njit(cache=True, fastmath=True)
def _stop_rays(rays: Array, bushes: Array, luck: Array) -> None:
    """Shorten the (N, 3) rays from the sensor that enter a bush. `luck` is (N,) exponential draws."""
    for x, y, z, rx, ry, rz, yaw, depth_m in bushes:
        cos, sin = math.cos(yaw), math.sin(yaw)
        cu, cv, cw = (x * cos + y * sin) / rx, (y * cos - x * sin) / ry, z / rz
        for n in range(len(rays)):
            u, v, w = (
                (rays[n, 0] * cos + rays[n, 1] * sin) / rx,
                (rays[n, 1] * cos - rays[n, 0] * sin) / ry,
                rays[n, 2] / rz,
            )
            a, b = u * u + v * v + w * w, u * cu + v * cv + w * cw
            room = b * b - a * (cu * cu + cv * cv + cw * cw - 1)
            if b > 0 and room > 0:
                length_m = math.sqrt(rays[n, 0] ** 2 + rays[n, 1] ** 2 + rays[n, 2] ** 2)
                stop = (b - math.sqrt(room)) / a + depth_m * luck[n] / length_m
                if 0 < stop < min((b + math.sqrt(room)) / a, 1):
                    rays[n] *= stop


def _thin(rays: Array, random: Generator) -> Array:
    """Each sector loses its own share of returns, and some are hidden below a slope."""
    sector, distance_m = _sectors(rays), np.hypot(rays[:, 0], rays[:, 1])
    share = np.where(random.random(_SECTORS) < 0.2, random.uniform(0.05, 0.6, _SECTORS), 1) * min(
        random.uniform(0.4, 1.8), 1
    )
    slope = np.repeat(np.where(random.random(_SECTORS // 3) < 0.15, random.uniform(-0.06, -0.01, _SECTORS // 3), -9), 3)
    shadowed = (rays[:, 2] < slope[sector] * distance_m) & (distance_m > 14)
    return rays[(random.random(len(rays)) < share[sector]) & ~shadowed]


def roughen(points: Array, origin: Array, rows: Array, random: Generator) -> tuple[Sweep, Array]:
    """The changed cloud, and its (N, 7) boxes."""
    scale = random.uniform(0.88, 1.08) * np.array([1, random.choice([-1, 1]), random.uniform(0.95, 1.1)])
    origin, rows = (origin * scale).astype(np.float32), rows * [*scale, *np.abs(scale), np.sign(scale[1])]
    tidy = Sweep(Frame(0, "", points * scale.astype(np.float32), origin=origin), _RANGE_M + 20)
    _reshape_objects(tidy, rows, random)

    rays, bushes = _thin(tidy.points - origin, random), _draw_bushes(tidy, rows, random)
    bushes[:, :3] -= origin
    _stop_rays(rays, bushes, random.standard_exponential(len(rays)))
    rays += random.standard_normal(rays.shape, np.float32) * np.float32(random.uniform(0, 0.03))
    sweep = Sweep(Frame(0, "", rays + origin, origin=origin), _RANGE_M)
    # Real ground is harder to find than simulated ground.
    error_m = np.repeat(random.normal(0, 0.08, _SECTORS // 10), 10)[_sectors(sweep.points)]
    sweep.heights += np.where(sweep.heights > 0.1, error_m, 0).astype(np.float32)
    return sweep, rows
