"""Recordings are labelled clip by clip. That bounds memory, and a run that is killed loses one clip at most."""

import logging
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from cap3d_core.data.datasets import is_dataset, open_dataset
from cap3d_core.data.datasets.folder import DatasetWriter
from cap3d_core.data.results import read_scenes
from cap3d_core.data.sources import open_source
from cap3d_core.errors import InputError
from cap3d_core.labelling.labellers import Labeller
from cap3d_core.pipeline import continues
from cap3d_core.scene import Scene
from cap3d_core.sensors.frame import Frame
from cap3d_core.settings import Settings

log = logging.getLogger(__name__)

CLIP_FRAMES = 300
#: Each clip has its own range of track ids.
_IDS_PER_CLIP = 10_000

Shot = tuple[Frame, Scene | None]


@dataclass(frozen=True)
class Recording:
    """A bag or a dataset, and its boxes if they are given. It can be read more than once."""

    path: Path
    settings: Settings
    boxes: Mapping[int, Scene] | None = None

    @classmethod
    def open(cls, path: Path, settings: Settings, boxes: Path | None) -> "Recording":
        return cls(path, settings, {scene.stamp_ns: scene for scene in read_scenes(boxes)} if boxes else None)

    @property
    def has_boxes(self) -> bool:
        return self.boxes is not None or is_dataset(self.path)

    def _shots(self) -> Iterator[tuple[str, Shot]]:
        if self.boxes is None and is_dataset(self.path):
            samples = open_dataset(self.path, find_captions=False)
            yield from ((sample.sequence, (sample.load(), sample.truth)) for sample in samples)
            return
        matched = False
        for sequence, frame in open_source(self.path, self.settings):
            given = None if self.boxes is None else self.boxes.get(frame.stamp_ns)
            if given and given.frame_id != frame.frame_id:
                raise InputError(
                    f"the boxes are in {given.frame_id}, and the frames in {frame.frame_id}: set base_frame"
                )
            if self.boxes is None or given:
                matched = True
                yield sequence, (frame, given)
        if not matched:
            raise InputError(f"no box has the stamp of a cloud in {self.path}: give the boxes that belong to it")

    def _numbered(self) -> Iterator[tuple[str, Shot]]:
        index, name, length, last = -1, "", 0, None
        for sequence, shot in self._shots():
            if not last or length == CLIP_FRAMES or sequence != last[0] or not continues(last[1], shot[0]):
                # The first cloud tells recordings of the same name apart.
                index, length = index + 1, 0
                name = f"{sequence}_{index:05d}_{zlib.crc32(shot[0].points.tobytes()):08x}"
            length, last = length + 1, (sequence, shot[0])
            yield name, shot

    def clips(self) -> Iterator[tuple[str, Iterable[Shot]]]:
        """Each clip's name, and its frames, which are read as they are asked for."""
        for name, group in groupby(self._numbered(), key=lambda pair: pair[0]):
            yield name, (shot for _, shot in group)


def label_recording(recording: Recording, labeller: Labeller, dataset: DatasetWriter) -> Iterator[None]:
    """Yields once for each frame. Two readers run a clip apart, so that no frame is held in memory."""
    finished = dataset.finished()
    for (name, first_pass), (_, second_pass) in zip(recording.clips(), recording.clips(), strict=True):
        if name in finished:
            log.info("%s is in the dataset already, and stays as it is", name)
            yield from (None for _ in first_pass)
            continue
        labeller.start(1 + len(finished) * _IDS_PER_CLIP)
        for frame, given in first_pass:
            labeller.watch(frame, given)
            yield
        for frame, given in second_pass:
            dataset.write(name, frame, labeller.label(frame, given))
        dataset.finish(name)
        finished.add(name)
