"""A run's figures, for the terminal and for TensorBoard."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from torch.utils.tensorboard import SummaryWriter

log = logging.getLogger(__name__)


class Means:
    """Running means by name."""

    def __init__(self) -> None:
        self._values: dict[str, list[float]] = defaultdict(list)

    def add(self, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._values[name].append(value)

    def take(self) -> dict[str, float]:
        """The means since the last call."""
        values, self._values = self._values, defaultdict(list)
        return {name: fmean(each) for name, each in values.items()}


class Report:
    """One stage's. With no folder, as in every process but the leader, it is silent."""

    def __init__(self, folder: Path | None, stage: str, first_step: int, steps: int) -> None:
        self._stage, self._steps = stage, steps
        # The purge hides what a killed run recorded after its last checkpoint.
        self._events = SummaryWriter(str(folder / stage), purge_step=first_step + 1) if folder else None

    def record(self, kind: str, step: int, figures: Mapping[str, float]) -> None:
        if self._events:
            for name, value in figures.items():
                self._events.add_scalar(f"{kind}/{name}", value, step)

    def show(self, kind: str, step: int, figures: Mapping[str, float]) -> None:
        if self._events:
            text = ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
            log.info("%s %d/%d, %s: %s", self._stage, step, self._steps, kind, text)

    def close(self) -> None:
        if self._events:
            self._events.close()
