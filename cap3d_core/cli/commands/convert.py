"""`cap3d convert`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from cap3d_core.errors import InputError, SettingsError
from cap3d_core.progress import with_progress


def convert(
    dataset: Annotated[Path, typer.Argument(help="nuScenes' root folder, or any other dataset.")],
    out: Annotated[Path, typer.Option(help="The new bag. Its labels go beside it, in OUT.truth.jsonl.")],
    scene: Annotated[str | None, typer.Option(help="Such as scene-0103. Needed if there are several.")] = None,
    captions: Annotated[Path | None, typer.Option(help="The caption file, if it is not in the dataset.")] = None,
) -> None:
    """Turn one scene of a dataset into a ROS 2 bag and a truth file."""
    from cap3d_core.data.bag_writer import BagWriter
    from cap3d_core.data.datasets import open_dataset
    from cap3d_core.data.results import ResultsWriter

    truth = Path(f"{out}.truth.jsonl")
    for path in (out, truth):
        if path.exists():
            raise InputError(f"{path} exists already, and would be replaced: remove it or choose another --out")
    samples = open_dataset(dataset, scene, captions)
    if len(names := samples.sequences) > 1:
        choices = " or ".join(f"--scene {name}" for name in names[:3])
        raise SettingsError(f"a bag holds one scene, and there are {len(names)}: name one, as in {choices}")

    out.parent.mkdir(parents=True, exist_ok=True)
    # Both are moved into place at the end, so that a failure leaves no half of a scene.
    with TemporaryDirectory(prefix=".cap3d_convert_", dir=out.parent) as scratch:
        labels = ResultsWriter(Path(scratch, truth.name))
        with BagWriter(Path(scratch, out.name)) as bag:
            for sample in with_progress(samples, "Converting", len(samples)):
                bag.write_frame(sample.load())
                labels.write(sample.truth)
        Path(scratch, truth.name).replace(truth)
        Path(scratch, out.name).rename(out)
    typer.echo(f"Wrote {len(samples)} frames of {names[0]} to {out}, and their labels to {truth}")
