"""Times the whole `cap3d eval` command beside pycocoevalcap's CIDEr, BLEU and ROUGE-L alone, on the same captions.

usage: python benchmarks/evaluation.py [--objects N]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from cap3d_core.data.results import read_scenes
from cap3d_core.evaluation.comparison import Comparison
from cap3d_core.evaluation.protocols import plain_words

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))
from scored_runs import save, street_run

PER_FRAME = 40


def write_run(folder: Path, objects: int) -> list[Path]:
    """Every label is within range and has points, so that all are scored. Each has one reference, as in TOD3Cap."""
    run = street_run(objects // PER_FRAME, PER_FRAME, reach_m=29.9, references=1, blind_share=0)
    return [save(scenes, folder / name) for scenes, name in zip(run, ("results.jsonl", "truth.jsonl"), strict=True)]


def cpu_s(who: int) -> float:
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def time_command(paths: list[Path]) -> tuple[dict, float, float]:
    """The metrics, wall seconds and CPU seconds of a new process, from start-up to printing."""
    command = [Path(sys.executable).with_name("cap3d"), "eval", *paths, "--no-meteor", "--json", "-"]
    wall, cpu = time.perf_counter(), cpu_s(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output)["metrics"], time.perf_counter() - wall, cpu_s(resource.RUSAGE_CHILDREN) - cpu


def time_reference(paths: list[Path]) -> tuple[dict[str, float], float, float]:
    """The same for the scorers. Reading, matching and tokenising are done for them, and a missed object is empty."""
    run = Comparison(*map(read_scenes, paths))
    references = {i: [*map(plain_words, item.captions)] for i, item in enumerate(run.truth.items)}
    candidates = {i: [""] for i in references}
    for i, j in zip(run.overlapping.truth.tolist(), run.overlapping.found.tolist(), strict=True):
        candidates[i] = [plain_words(run.found.items[j].caption)]
    del run
    distinct, words = len({each[0] for each in references.values()}), [len(r[0].split()) for r in references.values()]
    print(f"{len(references)} objects; {distinct} distinct references of {np.mean(words):.1f} words on average")

    wall, cpu = time.perf_counter(), time.process_time()
    scores = {
        "CIDEr": Cider().compute_score(references, candidates)[1],
        "BLEU-4": Bleu(4).compute_score(references, candidates, verbose=0)[1][3],
        "ROUGE-L": Rouge().compute_score(references, candidates)[1],
    }
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {name: 100 * float(np.mean(each)) for name, each in scores.items()}, wall, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=200_000)
    objects = parser.parse_args().objects
    with tempfile.TemporaryDirectory() as folder:
        # The first run after installing compiles the kernels, which are then cached.
        time_command(write_run(Path(folder), PER_FRAME))
        paths = write_run(Path(folder), objects)
        metrics, wall, cpu = time_command(paths)
        expected, reference_wall, reference_cpu = time_reference(paths)

    difference = max(abs(metrics["captions@0.25"][name] - value) for name, value in expected.items())
    print(f"cap3d eval, whole command:    {wall:6.1f} s wall {cpu:6.1f} s CPU")
    print(f"pycocoevalcap, three scorers: {reference_wall:6.1f} s wall {reference_cpu:6.1f} s CPU")
    print(f"speed-up:                     {reference_wall / wall:6.1f} x wall {reference_cpu / cpu:6.1f} x CPU")
    print(f"{metrics['counts']['scored labels']} scored; the largest difference in a score is {difference:.1e}")


if __name__ == "__main__":
    main()
