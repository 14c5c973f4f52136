"""The kinds of road user that LiDAR can tell apart."""

from dataclasses import dataclass
from functools import cache

from cap3d_core.scene import CYCLES, VEHICLES


@dataclass(frozen=True, eq=False)
class Shape:
    #: Its classes. The first is the guess when no camera has said which.
    labels: tuple[str, ...]
    #: The usual length, width and height.
    size: tuple[float, float, float]
    #: The completion network's resolution for it.
    cell_m: float
    #: The log-odds that points which half look like it are one. Much is shaped like a person, and little like a car.
    prior: float
    #: The lengths that the network learns it from.
    lengths_m: tuple[float, float] = (0.0, 30.0)


CAR = Shape(VEHICLES, (4.5, 1.85, 1.65), 0.28, -3.1, (0.0, 6.5))
LORRY = Shape(("truck", "bus", "trailer", "construction_vehicle"), (8.5, 2.6, 3.2), 0.55, -3.8, (5.5, 30.0))
PERSON = Shape(("pedestrian",), (0.7, 0.65, 1.72), 0.125, -3.2)
CYCLE = Shape(CYCLES[::-1], (1.85, 0.7, 1.5), 0.16, -3.2)
CONE = Shape(("traffic_cone",), (0.4, 0.4, 0.8), 0.1, -2.8)
BARRIER = Shape(("barrier",), (2.2, 0.55, 1.0), 0.2, -2.5)
#: The detector has no class for these, so CLIP judges them.
ROADSIDE = CONE.labels + BARRIER.labels
#: The network's weights depend on this order.
SHAPES = (CAR, LORRY, PERSON, CYCLE, CONE, BARRIER)


@cache
def shapes_of(label: str) -> tuple[Shape, ...]:
    """The shapes that a class can have; none if it is no road user."""
    return tuple(shape for shape in SHAPES if label in shape.labels)


@cache
def kin_of(label: str) -> int:
    """A number that is the same for the road users that a detector mixes up, such as cars and trucks."""
    return next((index for index, shape in enumerate(SHAPES) if label in shape.labels), -1)


def shape_of(label: str, length_m: float) -> Shape | None:
    return LORRY if label in VEHICLES and length_m > 6.0 else next(iter(shapes_of(label)), None)
