"""From 2D spots to 3D road users: of all the boxes that the points behind the spots suggest, keep those that fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.engines.interface import Detection, TrackState
from cap3d_core.engines.zeroshot.clusters import cell_means
from cap3d_core.engines.zeroshot.completion import Candidate, Completer, Seed
from cap3d_core.engines.zeroshot.detector import Spot, areas, rect_iou, shared_pixels
from cap3d_core.engines.zeroshot.following import is_solid, seed_of
from cap3d_core.engines.zeroshot.naming import ROADSIDE
from cap3d_core.engines.zeroshot.overlay import Overlay
from cap3d_core.engines.zeroshot.shapes import CAR, LORRY, shapes_of
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.geometry.box import rows_of
from cap3d_core.geometry.iou import footprint_overlaps, iou_3d, shared_areas
from cap3d_core.scene import VEHICLES

_SEEDS_PER_SPOT = 5
_LEAST_LIKENESS = 0.004
_LEAST_FIT = 0.25
#: The best score of a vehicle that the detector has never told from the one in front.
_HIDDEN_SCORE = 0.45


@dataclass(frozen=True, eq=False)
class Search:
    """What the detector found in one region of one view."""

    overlay: Overlay
    region: Array
    spots: list[Spot]

    def rect_of(self, candidate: Candidate | TrackState) -> Array:
        """Its bounds within the region; empty if it is outside."""
        bounds = self.overlay.view.bounds(candidate.box)
        return np.zeros(4) if bounds is None else bounds.clip(np.tile(self.region[:2], 2), np.tile(self.region[2:], 2))


def _seeds(search: Search, spot: Spot) -> list[Seed]:
    """Places behind a spot where its class would look about as tall as the spot is."""
    overlay, (left, top, right, bottom) = search.overlay, spot.rect
    inside = overlay.within(spot.rect + np.array([-1, -1, 1, 1]) * 0.05 * (right - left))
    heights, seeds = overlay.sweep.heights[overlay.indices[inside]], []
    cut_off = top < search.region[1] + 3 or bottom > search.region[3] - 3
    for shape in shapes_of(spot.label):
        share = (bottom - top) * overlay.depths[inside] / overlay.view.lens.fy / shape.size[2]
        # A spot is shorter than its object where the lower part is hidden, and taller where the roof is in view.
        possible = (share > (0.1 if cut_off else 0.35)) & (share < 2.0) & (heights < 1.6 * shape.size[2])
        xy = overlay.sweep.points[overlay.indices[inside[possible]], :2]
        seeds += [Seed(x, y, shape) for x, y in cell_means(xy, 7 * shape.cell_m)[0][:_SEEDS_PER_SPOT].tolist()]
    return seeds


def _fits(search: Search, spots: Sequence[Spot], candidates: Sequence[Candidate]) -> Array:
    """(spots, candidates): from 0 to 1, how well each box accounts for each spot."""
    found, shown = np.array([spot.rect for spot in spots]), np.array([search.rect_of(each) for each in candidates])
    # A box on an occluder is too large for the spot, and one on the background is too small. A half-hidden object
    # also has a box larger than its spot, but their tops agree.
    covered = shared_pixels(found, shown) / areas(found)[:, None]
    tops = np.abs(np.subtract.outer(found[:, 1], shown[:, 1])) / np.maximum(shown[:, 3] - shown[:, 1], 1)
    overlap = rect_iou(found, shown)
    fit = np.maximum(overlap, np.sqrt(overlap) * covered * np.exp(-3 * tops) * 0.85)
    return fit * [[each.shape in shapes_of(spot.label) for each in candidates] for spot in spots]


def _label(spot: Spot, candidate: Candidate) -> str:
    """Detectors call many vans and large cars trucks; the size decides."""
    length_m, _, height_m = candidate.box.size
    return "car" if candidate.shape is CAR and length_m < 5.6 and height_m < 2.1 else spot.label


def lift_road_users(
    sweep: Sweep, searches: Sequence[Search], tracks: Sequence[TrackState], completer: Completer
) -> list[Detection]:
    """Detections for the spots that are road users. Each object is found once, however many cameras see it."""
    spots = [[spot for spot in search.spots if shapes_of(spot.label)] for search in searches]
    seeds = [seed for search, own in zip(searches, spots, strict=True) for spot in own for seed in _seeds(search, spot)]
    seeds = list({(s.shape, s.x // (4 * s.shape.cell_m), s.y // (4 * s.shape.cell_m)): s for s in seeds}.values())
    candidates = [each for each in completer.settle(sweep, seeds, _LEAST_LIKENESS) if is_solid(sweep, each)]
    if not candidates:
        return []

    pairs = []
    likeness = np.array([each.likeness for each in candidates])
    for search, own in zip(searches, spots, strict=True):
        if own:
            fits = _fits(search, own, candidates)
            scores = (
                np.sqrt([spot.score for spot in own])[:, None]
                * np.minimum(fits / 0.75, 1 + 0.1 * fits)
                / 1.1
                * likeness**0.3
            )
            pairs += [(float(scores[i, j]), own[i], j) for i, j in np.argwhere(fits > _LEAST_FIT)]

    rows = rows_of(each.box for each in candidates)
    clash = footprint_overlaps(rows) > 0.3
    same = iou_3d(rows, rows) > 0.25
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


def overlooked(searches: Sequence[Search], tracks: Sequence[TrackState], found: Sequence[Detection]) -> list[Detection]:
    """What the searches say of the tracks that they did not find.

    A detector often sees one vehicle where a second stands behind it, and then LiDAR is believed. Where it sees
    nothing of the kind, that counts against the track, the more so the plainer the view.
    """
    matched = shared_areas(rows_of(track.box for track in tracks), rows_of(each.box for each in found)).any(axis=1)
    verdicts = []
    for track in (track for track, hit in zip(tracks, matched, strict=True) if not hit and track.label not in ROADSIDE):
        plainness = covered = 0.0
        for search in searches:
            if not areas(rect := search.rect_of(track)):
                continue
            large = min(math.sqrt(areas(rect) / areas(search.region)) / 0.05, 1)
            plainness = max(plainness, large * search.overlay.visibility(track.box, rect))
            alike = [spot.rect for spot in search.spots if spot.label in VEHICLES and spot.score > 0.5]
            if alike and track.label in VEHICLES:
                covered = max(covered, min(shared_pixels(rect[None], np.array(alike)).sum() / areas(rect), 1))
        if covered > 0.5 and track.score < _HIDDEN_SCORE:
            score = min(track.score * 1.7, _HIDDEN_SCORE)
            verdicts.append(Detection(track.label, score, track.box, math.inf, 0.5, track.id))
        elif covered < 0.5 and plainness > 0.1:
            verdicts.append(Detection(track.label, 0.0, track.box, math.inf, 0.5 * plainness**2, track.id))
    return verdicts
