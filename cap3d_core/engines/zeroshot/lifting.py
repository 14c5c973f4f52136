"""From 2D spots to 3D road users: of all the boxes that the points behind the spots suggest, keep those that fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.interface import Detection, TrackState
from cap3d_core.engines.zeroshot.clusters import cell_means
from cap3d_core.engines.zeroshot.completion import Candidate, Completer, Seed
from cap3d_core.engines.zeroshot.detector import Spot, areas, rect_iou, shared_pixels
from cap3d_core.engines.zeroshot.following import is_solid, seed_of
from cap3d_core.engines.zeroshot.overlay import Overlay
from cap3d_core.engines.zeroshot.shapes import CAR, CYCLE, LORRY, PERSON, Shape, shapes_of
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.geometry.box import Box, rows_of
from cap3d_core.geometry.iou import footprint_overlaps, iou_3d

_SEEDS_PER_SPOT = 5
_LEAST_LIKENESS = 0.001
_LEAST_FIT = 0.25


@dataclass(frozen=True, eq=False)
class Search:
    """What the detector found in one region of one view."""

    overlay: Overlay
    region: Array
    spots: list[Spot]

    def rect_of(self, candidate: Candidate | TrackState) -> Array:
        """Its bounds within the region; empty if it is outside."""
        box = candidate.box
        if box.size[0] < 1.3 < 1.3 * box.size[2]:  # A person fills only the middle of their box.
            box = replace(box, size=(0.7 * box.size[0], 0.7 * box.size[1], box.size[2]))
        bounds = self.overlay.view.bounds(box)
        left, top, right, bottom = self.region
        return np.zeros(4) if bounds is None else bounds.clip((left, top, left, top), (right, bottom, right, bottom))


def _shapes(spot: Spot) -> list[Shape]:
    return shapes_of(spot.label) + [CYCLE] * (spot.label == "pedestrian" and spot.score > 0.5)


def _seeds(search: Search, spot: Spot) -> list[Seed]:
    """Places behind a spot where its class would look about as tall as the spot is."""
    overlay, (left, top, right, bottom) = search.overlay, spot.rect
    inside = overlay.within(spot.rect + np.array([-1, -1, 1, 1]) * 0.05 * (right - left))
    heights, seeds = overlay.sweep.heights[overlay.indices[inside]], []
    cut_off = top < search.region[1] + 3 or bottom > search.region[3] - 3
    for shape in _shapes(spot):
        share = (bottom - top) * overlay.depths[inside] / overlay.view.lens.fy / shape.size[2]
        # A spot is shorter than its object where the lower part is hidden, and taller where the roof is in view.
        possible = (share > (0.1 if cut_off else 0.35)) & (share < 2.0) & (heights < 1.6 * shape.size[2])
        xy = overlay.sweep.points[overlay.indices[inside[possible]], :2]
        seeds += [Seed(x, y, shape) for x, y in cell_means(xy, 7 * shape.cell_m)[0][:_SEEDS_PER_SPOT].tolist()]
    return seeds


def _plain_person(search: Search, spot: Spot) -> Candidate | None:
    """A box at the points in the middle of a spot, for people who sit or stand in a crowd, whom the network misses."""
    overlay, (left, top, right, bottom) = search.overlay, spot.rect
    inside = overlay.within(
        np.array([0.8 * left + 0.2 * right, top, 0.2 * left + 0.8 * right, 0.3 * top + 0.7 * bottom])
    )
    if len(inside) < 5:
        return None
    own = overlay.indices[inside[np.abs(overlay.depths[inside] - np.quantile(overlay.depths[inside], 0.4)) < 0.4]]
    if len(own) < 0.4 * len(inside) or not 0.95 < (height_m := float(overlay.sweep.heights[own].max()) + 0.1) < 2.1:
        return None
    x, y, _ = overlay.sweep.points[own].mean(axis=0)
    floor_m = overlay.sweep.ground.at(np.array([[x, y]]))[0]
    return Candidate(PERSON, Box.from_row([x, y, floor_m + height_m / 2, *PERSON.size[:2], height_m, 0]), 0.3, 0.3)


def _fits(search: Search, spots: Sequence[Spot], candidates: Sequence[Candidate]) -> Array:
    """(spots, candidates): from 0 to 1, how well each box accounts for each spot."""
    found, shown = np.array([spot.rect for spot in spots]), np.array([search.rect_of(each) for each in candidates])
    # A box on an occluder is too large for the spot, and one on the background is too small. A half-hidden object
    # also has a box larger than its spot, but their tops agree.
    covered = shared_pixels(found, shown) / areas(found)[:, None]
    tops = np.abs(np.subtract.outer(found[:, 1], shown[:, 1])) / np.maximum(shown[:, 3] - shown[:, 1], 1)
    overlap = rect_iou(found, shown)
    fit = np.maximum(overlap, np.sqrt(overlap) * covered * np.exp(-3 * tops) * 0.85)
    return fit * [[each.shape in _shapes(spot) for each in candidates] for spot in spots]


def _scores(spots: Sequence[Spot], candidates: Sequence[Candidate], fits: Array) -> Array:
    """(spots, candidates): how likely each pair is to be one real object."""
    sureness = np.array([[spot.score] for spot in spots])
    likeness = np.tile([each.likeness for each in candidates], (len(spots), 1))
    # Detectors often see a rider and not the bicycle. That takes points which are plainly of a rider.
    riders = np.outer([spot.label == "pedestrian" for spot in spots], [each.shape is CYCLE for each in candidates])
    likeness[riders] = (likeness**6 * [each.box.size[2] > 1.35 for each in candidates])[riders]
    # A sure spot with a box that fits is believed, though a crowd or a cut-off cloud makes the points look odd.
    likeness[~riders] = np.maximum(likeness, 0.3 * (sureness > 0.85) * np.minimum(fits / 0.7, 1) ** 2)[~riders]
    return np.sqrt(sureness) * np.minimum(fits / 0.75, 1 + 0.1 * fits) / 1.1 * likeness**0.3


def _label(spot: Spot, candidate: Candidate) -> str:
    """Detectors call many vans and large cars trucks; the size decides."""
    length_m, _, height_m = candidate.box.size
    small = candidate.shape is CAR and length_m < 5.6 and height_m < 2.1
    return spot.label if spot.label in candidate.shape.labels and not small else candidate.shape.labels[0]


def lift_road_users(
    sweep: Sweep, searches: Sequence[Search], tracks: Sequence[TrackState], completer: Completer
) -> list[Detection]:
    """Detections for the spots that are road users. Each object is found once, however many cameras see it."""
    spots = [[spot for spot in search.spots if shapes_of(spot.label)] for search in searches]
    seeds = [seed for search, own in zip(searches, spots, strict=True) for spot in own for seed in _seeds(search, spot)]
    seeds = list({(s.shape, s.x // (4 * s.shape.cell_m), s.y // (4 * s.shape.cell_m)): s for s in seeds}.values())
    people = [(search, spot) for search in searches for spot in search.spots if spot.label == "pedestrian"]
    plain = [_plain_person(search, spot) for search, spot in people if spot.score > 0.9]
    candidates = [
        each for each in (*completer.settle(sweep, seeds, _LEAST_LIKENESS), *plain) if each and is_solid(sweep, each)
    ]
    if not candidates:
        return []

    pairs = []
    for search, own in zip(searches, spots, strict=True):
        if own:
            fits = _fits(search, own, candidates)
            scores = _scores(own, candidates, fits)
            pairs += [(float(scores[i, j]), own[i], j) for i, j in np.argwhere((fits > _LEAST_FIT) & (scores > 0.1))]

    rows = rows_of(each.box for each in candidates)
    # People's boxes are roomy, and overlap when they walk together.
    on_foot = [each.shape is PERSON for each in candidates]
    slack = 0.2 * np.outer(on_foot, on_foot)
    clash, same = footprint_overlaps(rows) > 0.3 + slack, iou_3d(rows, rows) > 0.25 + slack
    known = iou_3d(rows, rows_of(track.box for track in tracks))
    used: set[Spot] = set()
    chosen: list[int] = []
    detections = []
    for score, spot, j in sorted(pairs, key=lambda pair: -pair[0]):
        if spot in used:
            continue
        if same[j, chosen].any():  # Another camera or a double spot has it already.
            used.add(spot)
        elif not clash[j, chosen].any():
            used.add(spot)
            chosen.append(j)
            each, label = candidates[j], _label(spot, candidates[j])
            track = tracks[known[j].argmax()] if len(tracks) and known[j].max() > 0.4 else None
            if (
                track
                and (seed := seed_of(track))
                and (seed.shape is each.shape or {seed.shape, each.shape} == {CAR, LORRY})
            ):
                # The same points have placed this track already.
                detections.append(Detection(label, score, each.box, math.inf, track_id=track.id))
            else:
                detections.append(Detection(label, score, each.box, each.sigma_m))
    return detections
