import math

import pytest

from cap3d_core.geometry.box import Box
from cap3d_core.language.facts import Facts, Motion, direction_of, motion_of
from cap3d_core.language.relations import relate
from cap3d_core.language.sentences import sentence


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (
            Facts(
                "truck",
                "",
                "white",
                motion=Motion.STILL,
                place="roadside",
                distance_m=16,
                direction="front left",
                relation="next to",
                anchor="pedestrian",
            ),
            "A white truck at the roadside is parked. "
            "It is about 16 m to the front left of the ego car, next to a pedestrian.",
        ),
        (
            Facts(
                "pedestrian", colour="orange", lower_colour="blue", motion=Motion.SLOW, distance_m=4, direction="front"
            ),
            "A pedestrian in an orange top and blue trousers is walking. They are about 4 m in front of the ego car.",
        ),
        (
            Facts("traffic_cone", colour="orange", distance_m=7, direction="back"),
            "An orange traffic cone is about 7 m to the back of the ego car.",
        ),
        (
            Facts("night_stand", place="bedroom", direction="left", ego="robot"),
            "A night stand is in the bedroom. It is to the left of the robot.",
        ),
        (Facts("car", detail="with a roof rack", motion=Motion.FAST), "A car with a roof rack is moving quickly."),
        (Facts("bus"), "A bus."),
    ],
)
def test_only_what_is_known_is_said(facts, expected):
    assert sentence(facts) == expected


def test_directions_go_anticlockwise():
    assert [direction_of(math.radians(d)) for d in (10, 50, -90, 179, -179)] == [
        "front",
        "front left",
        "right",
        "back",
        "back",
    ]


def test_motion_holds_near_its_threshold():
    assert motion_of("car", 0.9, Motion.STILL) is Motion.STILL
    assert motion_of("car", 0.7, Motion.SLOW) is Motion.SLOW
    assert motion_of("pedestrian", 1.3) is Motion.SLOW


def test_relations_are_in_the_anchors_own_axes():
    facts = [Facts("car"), Facts("bus", colour="red"), Facts("table"), Facts("cup"), Facts("dog")]
    boxes = [
        Box((10, 0, 1), (4, 2, 2)),
        Box((19, 0, 1), (10, 3, 3), math.pi),
        Box((0, 30, 0.4), (2, 1, 0.8)),
        Box((0.2, 30, 0.85), (0.1, 0.1, 0.1)),
        Box((0, -30, 0), (1, 1, 1)),
    ]
    car, bus, _, cup, dog = relate(facts, boxes)
    assert (car.relation, car.anchor, car.distance_m) == ("in front of", "red bus", 10)
    assert (bus.relation, cup.relation, cup.anchor, dog.relation) == ("in front of", "on top of", "table", "")
