"""The shape of every metric's answer."""

from typing import TypeAlias

#: Each figure by name: a number, or the reason why there is none. Counts are ints.
Figures: TypeAlias = dict[str, float | str]
#: Groups of figures by name.
Sections: TypeAlias = dict[str, Figures]

IOU_THRESHOLDS = (0.25, 0.5)
