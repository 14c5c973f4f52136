"""The step that every cloud gets, on LiDAR alone: measure each track again, and notice what is new."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cap3d_core.engines.interface import Detection, TrackState
from cap3d_core.engines.zeroshot.completion import Candidate, Completer, Seed
from cap3d_core.engines.zeroshot.discovery import new_seeds
from cap3d_core.engines.zeroshot.shapes import BARRIER, CONE, shape_of, shapes_of
from cap3d_core.engines.zeroshot.sweep import Sweep
from cap3d_core.geometry.box import rows_of
from cap3d_core.geometry.iou import footprint_overlaps, keep_distinct
from cap3d_core.sensors.frame import View

#: LiDAR is sure of where things are but not of what, so it counts for little beside a camera.
WEIGHT = 0.08
_FOLLOWED_LIKENESS, _NEW_LIKENESS = 0.15, 0.5
_ALONE = 1.4


def _detection(candidate: Candidate, label: str, track_id: int | None = None) -> Detection:
    score = candidate.shape.trust * candidate.likeness**2
    return Detection(label, score, candidate.box, candidate.sigma_m, WEIGHT, track_id)


def trusted_out_of_sight(detections: Sequence[Detection], views: Sequence[View]) -> list[Detection]:
    """Where there is a camera to ask, LiDAR's word alone is too little to report an object. Elsewhere it has to do."""
    centres = np.array([each.box.center for each in detections]).reshape(-1, 3)
    in_sight = sum((view.project(centres)[1] for view in views), np.zeros(len(centres)))
    return [
        each if seen or not shapes_of(each.label) else replace(each, score=each.score * _ALONE)
        for each, seen in zip(detections, in_sight, strict=True)
    ]


def seed_of(track: TrackState) -> Seed | None:
    shape = shape_of(track.label, track.box.size[0])
    return Seed(*track.box.center[:2], shape, track.box.yaw) if shape else None


def is_solid(sweep: Sweep, candidate: Candidate) -> bool:
    """Whether it holds any return, and is not the vehicle that carries the sensors."""
    box = candidate.box
    if box.range_m < 15 and replace(box, size=(*box.size[:2], 20.0)).contains(sweep.sensors, 0.2).any():
        return False
    return len(sweep.inside(box, 0.15)) > 0


def _missing(sweep: Sweep, track: TrackState) -> Detection:
    """A track without points counts as gone as far as the LiDAR can see through its place."""
    weight = WEIGHT + max(1 - 2 * sweep.hidden_height(track.box), 0)
    return Detection(track.label, 0.0, track.box, math.inf, weight, track.id)


def follow(sweep: Sweep, tracks: Sequence[TrackState], completer: Completer) -> list[Detection]:
    seeds = {} if sweep.indoors else {track.id: seed for track in tracks if (seed := seed_of(track))}
    candidates = dict(zip(seeds, completer.complete(sweep, list(seeds.values())), strict=True))
    detections, unexplained = [], sweep.raised & (sweep.heights < 2.6)
    for track in tracks:
        if (found := candidates.get(track.id)) is None:
            # Whatever is no road user keeps its box for as long as there are points in it.
            there = Detection(track.label, track.score, track.box, 1.0, WEIGHT, track.id)
            detections.append(there if len(sweep.inside(track.box, 0.05)) else _missing(sweep, track))
            continue
        gate_m = 3 * math.hypot(min(track.sigma_m, 1.0), found.sigma_m) + 0.3 * found.box.size[0]
        near = math.dist(found.box.center[:2], track.box.center[:2]) < gate_m
        if near and found.likeness > _FOLLOWED_LIKENESS and is_solid(sweep, found):
            detections.append(_detection(found, track.label, track.id))
            unexplained[sweep.inside(found.box, 0.3)] = False
        else:
            detections.append(_missing(sweep, track))
    if sweep.indoors:
        return detections

    new = completer.settle(
        sweep, new_seeds(sweep, np.flatnonzero(unexplained), thorough=not tracks), _FOLLOWED_LIKENESS
    )
    new = [
        each
        for each in new
        if each.likeness > _NEW_LIKENESS / (2 if each.shape in (BARRIER, CONE) else 1) and is_solid(sweep, each)
    ]
    known = [candidates[each.track_id] for each in detections if each.track_id in candidates and each.score]
    both = known + sorted(new, key=lambda each: -each.likeness * each.shape.trust)
    distinct = keep_distinct(footprint_overlaps(rows_of(each.box for each in both)) > 0.3)
    return detections + [_detection(both[i], both[i].shape.labels[0]) for i in distinct if i >= len(known)]
