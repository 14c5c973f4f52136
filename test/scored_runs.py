"""Made-up results and truth for the evaluation's tests and benchmark: imperfect boxes, and varied captions."""

import math
import random
from dataclasses import replace

from cap3d_core.data.results import encode_scene
from cap3d_core.geometry.box import Box
from cap3d_core.language.facts import COLOURS, PLACES, RELATIONS, Facts, direction_of, motion_of
from cap3d_core.language.sentences import sentence
from cap3d_core.scene import CaptionedObject, Scene

START_NS = 1_700_000_000_000_000_000
STEP_NS = 500_000_000
_VEHICLE = ("vehicle.moving", "vehicle.parked", "vehicle.stopped", "")
_CYCLE = ("cycle.with_rider", "cycle.without_rider")
#: Size, attributes and how common.
_CLASSES = {
    "car": ((4.6, 1.9, 1.7), _VEHICLE, 8),
    "truck": ((7.0, 2.5, 2.8), _VEHICLE, 2),
    "construction_vehicle": ((6.4, 2.8, 3.2), _VEHICLE, 1),
    "bus": ((11.0, 2.9, 3.5), _VEHICLE, 1),
    "trailer": ((12.0, 2.9, 3.9), _VEHICLE, 1),
    "barrier": ((0.5, 2.5, 1.0), ("",), 2),
    "motorcycle": ((2.1, 0.8, 1.5), _CYCLE, 1),
    "bicycle": ((1.7, 0.6, 1.3), _CYCLE, 1),
    "pedestrian": ((0.7, 0.7, 1.8), ("pedestrian.moving", "pedestrian.standing"), 4),
    "traffic_cone": ((0.4, 0.4, 1.1), ("",), 2),
}
_STREET_PLACES = list(PLACES)[:7]


def thing(x, y=0.0, label="car", size=(4.0, 2.0, 1.5), yaw=0.0, id=None, **fields):
    return CaptionedObject(id, label, Box((x, y, size[2] / 2), size, yaw), **fields)


def frames(*object_lists, **fields):
    return [Scene(START_NS + n * STEP_NS, "base_link", tuple(each), **fields) for n, each in enumerate(object_lists)]


def save(scenes, path):
    path.write_text("".join(encode_scene(scene) + "\n" for scene in scenes), encoding="utf-8")
    return path


def _label(rng):
    return rng.choices(list(_CLASSES), [each[2] for each in _CLASSES.values()])[0]


def _random_object(rng, id, reach_m):
    label = _label(rng)
    size, attributes, _ = _CLASSES[label]
    range_m, bearing, yaw = reach_m * math.sqrt(rng.uniform(0.01, 1)), rng.uniform(-3.14, 3.14), rng.uniform(-3, 3)
    speed = rng.choice((0, 0, 1.5, 8)) * rng.uniform(0.5, 1.5)
    facts = Facts(
        label,
        colour=rng.choice(COLOURS),
        lower_colour=rng.choice(COLOURS),
        motion=motion_of(label, speed),
        place=rng.choice(_STREET_PLACES),
        distance_m=max(round(range_m), 1),
        direction=direction_of(bearing),
        relation=rng.choice(("", *RELATIONS[:3])),
        anchor=Facts(_label(rng), colour=rng.choice(COLOURS)).name,
    )
    x, y, size = range_m * math.cos(bearing), range_m * math.sin(bearing), [s * rng.uniform(0.85, 1.15) for s in size]
    velocity = (speed * math.cos(yaw), speed * math.sin(yaw))
    return thing(x, y, label, tuple(size), yaw, id, velocity=velocity, attribute=rng.choice(attributes)), facts


def _as_reported(rng, item, facts):
    spread_m = rng.choice((0.02, 0.05, 0.3)) * item.box.size[0]
    box = Box(
        tuple(value + rng.gauss(0, spread_m * k) for value, k in zip(item.box.center, (1, 1, 0.1), strict=True)),
        tuple(value * rng.uniform(0.8, 1.2) for value in item.box.size),
        item.box.yaw + rng.gauss(0, 0.1) + math.pi * (rng.random() < 0.1),
    )
    other, other_facts = _random_object(rng, None, 30)
    parts = ("label", "colour", "motion", "place", "distance_m", "direction", "relation", "anchor")
    facts = replace(facts, **{part: getattr(other_facts, part) for part in parts if rng.random() < 0.15})
    return CaptionedObject(
        item.id + 1000 * (rng.random() < 0.02),
        facts.label,
        box,
        score=round(rng.uniform(0.05, 1), 2),
        velocity=tuple(value + rng.gauss(0, 0.3) for value in item.velocity),
        caption=sentence(facts),
        attribute=item.attribute if rng.random() < 0.8 else other.attribute,
    )


def street_run(frame_count, per_frame=40, seed=0, reach_m=55.0, references=2, blind_share=0.05):
    """(results, truth), with missed objects, false boxes, repeated boxes, tied scores and unknown values."""
    rng = random.Random(seed)
    results, truth = [], []
    for _ in range(frame_count):
        found, labelled = [], []
        for id in range(per_frame):
            item, facts = _random_object(rng, id, reach_m)
            found += [_as_reported(rng, item, facts) for _ in range(rng.choices((0, 1, 2), (1, 17, 1))[0])]
            if rng.random() < 0.05:
                found.append(_as_reported(rng, *_random_object(rng, 500 + id, reach_m)))
            wordings = (facts, replace(facts, relation="", place=""))[: rng.randint(1, references)]
            points = 0 if rng.random() < blind_share else rng.randint(1, 500)
            velocity = item.velocity if rng.random() < 0.9 else None
            labelled.append(replace(item, captions=tuple(map(sentence, wordings)), points=points, velocity=velocity))
        results.append(found)
        truth.append(labelled)
    return frames(*results), frames(*truth)
