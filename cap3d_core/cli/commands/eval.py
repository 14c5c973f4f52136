"""`cap3d eval`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from cap3d_core.errors import InputError, SettingsError


class Protocol(str, Enum):
    PAPER = "paper"
    INDOOR = "indoor"
    TOD3CAP_RELEASED = "tod3cap-released"


def _check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder: name a file to write")
        if path.resolve() in taken or path.suffix == ".jsonl":
            raise InputError(f"writing {path} could replace results, labels or another output: choose another name")
        taken.add(path.resolve())


def _save(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.part")
    try:
        part.write_text(text + "\n", encoding="utf-8")
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def eval(
    results: Annotated[Path, typer.Argument(help="A results file, or a recorded bag of the node's output.")],
    truth: Annotated[Path, typer.Argument(help="A truth file or a dataset.")],
    protocol: Annotated[
        Protocol,
        typer.Option(
            help="How captions are scored. paper: TOD3Cap's equation 4, with rotated IoU. indoor: as Vote2Cap-DETR. "
            "tod3cap-released: as the TOD3Cap authors' code, which ignores position."
        ),
    ] = Protocol.PAPER,
    json: Annotated[
        Path | None, typer.Option(help="Write the JSON here, and print only the table. With -, print only the JSON.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page with the metrics and worst misses.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="The recording for the report's pictures. Default: the one beside the truth.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="The part of a dataset to score, such as val.")] = None,
    captions: Annotated[
        Path | None, typer.Option(help="A dataset's caption file: TOD3Cap's, ScanRefer's or Nr3D's.")
    ] = None,
    meteor: Annotated[bool, typer.Option(help="Compute METEOR, which needs Java and is slow.")] = True,
) -> None:
    """Score results against ground truth: captions, boxes and tracks."""
    from cap3d_core.cli.progress import with_progress
    from cap3d_core.evaluation.evaluate import evaluate
    from cap3d_core.evaluation.inputs import read_results, read_truth, with_frames
    from cap3d_core.evaluation.table import format_table

    json_file = None if json == Path("-") else json
    _check_outputs([*filter(None, (json_file, report))], [*filter(None, (results, truth, data, captions))])
    if data and not report:
        raise SettingsError("--data only supplies the report's pictures: add --report, or leave it out")
    found, labels = read_results(results), read_truth(truth, split, captions)
    evaluation = evaluate(found, labels.scenes, protocol.value, meteor=meteor, sequences=labels.sequences)

    if json is None or json_file:
        print(format_table(evaluation))
    if json_file:
        _save(evaluation.to_json(), json_file)
    else:
        print(evaluation.to_json() if json else f"\n{evaluation.to_json()}")

    if report:
        from cap3d_core.render.report import write_eval_report

        scenes = with_progress(with_frames(found, labels.scenes, labels.frames(data)), "Report", len(labels.scenes))
        title = f"{results.name} against {truth.resolve().name}"
        write_eval_report(report, title, evaluation.metrics, evaluation.misses, scenes)
