"""Where, among the points that no track explains, there may be a new road user."""

import math

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.zeroshot.clusters import cell_means, cluster
from cap3d_core.engines.zeroshot.completion import Seed
from cap3d_core.engines.zeroshot.shapes import BARRIER, CAR, CONE, CYCLE, LORRY, PERSON
from cap3d_core.engines.zeroshot.sweep import Sweep

#: A second gets this many seeds of things that move, and a third as many of things that do not. It bounds the time.
_SEEDS_PER_S = 240
#: A first cloud gets the seeds of this long.
_FIRST_S = 2.5
#: Barriers and cones further away than this get too few returns.
_ROADSIDE_M = 35.0


def _from_clusters(xy: Array, heights: Array, sensor: Array) -> list[Seed]:
    """The clusters that are of a size to be a vehicle, a person, a cycle or a cone."""
    member = cluster(xy, 0.35)
    order = np.argsort(member, kind="stable")
    starts = np.flatnonzero(np.diff(member[order], prepend=-1))
    low, high = np.minimum.reduceat(xy[order], starts), np.maximum.reduceat(xy[order], starts)
    top_m, counts = np.maximum.reduceat(heights[order], starts), np.diff(starts, append=len(order))
    middles, extent_m = (low + high) / 2, np.linalg.norm(high - low, axis=1)
    distance_m = np.linalg.norm(middles - sensor, axis=1)
    enough = counts >= np.where(extent_m < 1.3, 24, 120) / np.maximum(distance_m, 1)
    fits = {
        CAR: (extent_m > 0.6) & (extent_m < 8) & (top_m > 0.6) & ((top_m < 2.4) | (extent_m > 1.8)) & (counts > 2),
        LORRY: (extent_m > 2.0) & (extent_m < 16) & (top_m > 2.3) & (counts > 20),
        PERSON: (extent_m < 1.6) & (top_m > 0.9) & (top_m < 2.3) & (counts > 1),
        CYCLE: (extent_m > 0.3) & (extent_m < 2.6) & (top_m > 0.8) & (top_m < 2.1) & (counts > 5),
        CONE: (extent_m < 0.7) & (top_m > 0.3) & (top_m < 1.15) & (distance_m < _ROADSIDE_M),
    }
    return [Seed(x, y, shape) for shape, fit in fits.items() for x, y in middles[fit & enough].tolist()]


def _along_barriers(xy: Array, heights: Array, sensor: Array) -> list[Seed]:
    """Barriers stand in rows and against other things, so every stretch with nothing tall in it is a seed."""
    near = np.flatnonzero(np.square(xy - sensor).sum(axis=1) < _ROADSIDE_M**2)
    xy, heights = xy[near], heights[near]
    squares = np.floor(xy / 0.5) @ (1.0, 1e5)
    low_lying = (heights > 0.4) & ~np.isin(squares, squares[heights > 1.5])
    return [Seed(x, y, BARRIER) for x, y in cell_means(xy[low_lying], 1.4)[0].tolist()]


def new_seeds(sweep: Sweep, unexplained: Array, elapsed_s: float) -> list[Seed]:
    """Each cloud takes its own sample, so that all have their turn within a few."""
    if not len(unexplained):
        return []
    points = sweep.points[unexplained, :2], sweep.heights[unexplained], sweep.origin[:2]
    seeds, random = _from_clusters(*points) + _along_barriers(*points), np.random.default_rng(len(unexplained))
    chosen = []
    most = math.ceil(_SEEDS_PER_S * min(elapsed_s, _FIRST_S))
    for fixed, share in ((False, most), (True, most // 3)):
        own = [seed for seed in seeds if (seed.shape in (BARRIER, CONE)) == fixed]
        chosen += [own[index] for index in random.permutation(len(own))[:share]]
    return chosen
