"""What is known of each object of a scene, and how that is said."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from cap3d_core.geometry.box import Box
from cap3d_core.language.facts import PLACES, Facts, Motion, motion_of
from cap3d_core.language.reading import read_sentence
from cap3d_core.language.relations import placed
from cap3d_core.language.sentences import PACES, to_the
from cap3d_core.scene import CaptionedObject, Scene

_IRREGULAR = {"person": "people", "man": "men", "woman": "women", "child": "children", "sheep": "sheep"}


@dataclass(frozen=True, eq=False)
class Seen:
    #: Its place among the scene's objects.
    index: int
    item: CaptionedObject
    caption: str
    facts: Facts

    @property
    def box(self) -> Box:
        return self.item.box

    @property
    def tag(self) -> str:
        return f"the untracked {self.facts.name}" if self.item.id is None else f"#{self.item.id}"

    @property
    def moving(self) -> bool | None:
        return None if self.facts.motion is None else self.facts.motion is not Motion.STILL

    @property
    def speed(self) -> float | None:
        """Metres a second. What is left of it in something still is noise."""
        return 0.0 if self.moving is False else self.item.speed

    @property
    def where(self) -> str:
        return f"{self.facts.distance_m} m {to_the(self.facts.direction)}"


def _seen(index: int, item: CaptionedObject) -> Seen:
    """Looks, place and motion are the caption's. Class and position are the box's, which a network may misword."""
    said = read_sentence(item.text)
    facts = replace(
        said,
        label=item.label,
        kind=said.kind if said.label == item.label else "",
        motion=said.motion or (None if item.speed is None else motion_of(item.label, item.speed)),
    )
    return Seen(index, item, item.text, placed(facts, item.box))


def seen_in(scene: Scene) -> list[Seen]:
    """The nearest first."""
    return sorted((_seen(*each) for each in enumerate(scene.objects)), key=lambda one: one.box.range_m)


def plural(noun: str) -> str:
    head, space, last = noun.rpartition(" ")
    if last in _IRREGULAR:
        return head + space + _IRREGULAR[last]
    if noun.endswith(("s", "x", "ch", "sh")):
        return f"{noun}es"
    if noun.endswith("lf"):
        return f"{noun[:-1]}ves"
    return f"{noun[:-1]}ies" if noun.endswith("y") and noun[-2:-1] not in "aeiou" else f"{noun}s"


def _clothes(facts: Facts) -> str:
    worn = ((facts.colour, "top"), (facts.lower_colour, "trousers")) if facts.label == "pedestrian" else ()
    return " and ".join(f"{colour} {garment}" for colour, garment in worn if colour)


#: What can be asked of an object, in words. Empty means not observed.
PARTS: dict[str, Callable[[Seen], str]] = {
    "class": lambda one: one.facts.label.replace("_", " "),
    "kind": lambda one: one.facts.kind,
    "name": lambda one: one.facts.name,
    "colour": lambda one: one.facts.colour,
    "clothes": lambda one: _clothes(one.facts),
    "motion": lambda one: PACES[one.facts.motion] if one.facts.motion else "",
    "status": lambda one: {True: "moving", False: "not moving", None: ""}[one.moving],
    "place": lambda one: one.facts.place,
    "position": lambda one: ", ".join(filter(None, [one.where, PLACES.get(one.facts.place)])),
    "direction": lambda one: one.facts.direction,
    "distance": lambda one: f"{one.box.range_m:.1f} m",
    "speed": lambda one: "" if one.speed is None else f"{one.speed:.1f} m/s",
    "size": lambda one: "{:.1f} x {:.1f} x {:.1f} m".format(*one.box.size),
    "length": lambda one: f"{one.box.size[0]:.1f} m",
    "width": lambda one: f"{one.box.size[1]:.1f} m",
    "height": lambda one: f"{one.box.size[2]:.1f} m",
}
#: The parts that can be ranked and compared. None means not observed.
MEASURES: dict[str, Callable[[Seen], float | None]] = {
    "distance": lambda one: one.box.range_m,
    "speed": lambda one: one.speed,
    "size": lambda one: math.prod(one.box.size),
    "length": lambda one: one.box.size[0],
    "width": lambda one: one.box.size[1],
    "height": lambda one: one.box.size[2],
}
