"""Labelled data of every kind, as one sample type. See docs/datasets.md."""

from pathlib import Path

from cap3d_core.data.datasets import folder
from cap3d_core.data.datasets.dataset import Dataset
from cap3d_core.errors import InputError


def is_dataset(path: Path) -> bool:
    return folder.recognises(path)


def open_dataset(path: Path, split: str | None = None, captions: Path | None = None) -> Dataset:
    """The dataset in a folder, whose kind is told from its files. `split` is as in `Dataset.select`."""
    if not is_dataset(path):
        raise InputError(f"{path} is not a dataset: docs/datasets.md gives the layouts that are read")
    labels, clips = folder.read_labels(path), folder.read_clips(path)
    if not clips:
        raise InputError(f"{path} has no finished sequence: run the command that writes it again")
    dataset = Dataset.from_clips(labels, clips)
    return dataset.select(split) if split else dataset
