"""The one sample type that every dataset gives to `caption`, `train` and `eval`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from cap3d_core.scene import Scene
from cap3d_core.sensors.frame import Frame


@dataclass(frozen=True, eq=False)
class Sample:
    """Labels are at hand, and sensor data is read on demand, so that `eval` never opens a cloud."""

    #: Unique in its dataset; errors cite it.
    name: str
    #: Neighbouring samples with the same sequence follow each other in time.
    sequence: str
    #: Its stamp is the frame's, and unique in the dataset.
    truth: Scene
    load: Callable[[], Frame] = field(repr=False)
