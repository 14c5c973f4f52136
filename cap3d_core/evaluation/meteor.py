"""METEOR 1.5, by the Java program that comes with pycocoevalcap."""

import importlib.util
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cap3d_core.arrays import Array
from cap3d_core.errors import Cap3dError, MissingExtraError


def _command() -> list[str]:
    package = importlib.util.find_spec("pycocoevalcap")
    if package is None or not package.submodule_search_locations:
        raise MissingExtraError("METEOR", "meteor")
    if not (java := shutil.which("java")):
        raise Cap3dError("METEOR needs Java: install it, as with apt install default-jre-headless")
    jar = Path(next(iter(package.submodule_search_locations)), "meteor", "meteor-1.5.jar")
    return [java, "-Xmx2G", "-jar", str(jar)]


def score_meteor(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> tuple[float, Array]:
    """The corpus's score and (N,) each candidate's, from 0 to 1. A `Cap3dError` says why it cannot be had.

    The program is given files, because pycocoevalcap's own wrapper hangs when Java fails.
    """
    command = _command()
    if not candidates:
        return 0.0, np.zeros(0)
    # Every candidate needs the same number of references. Only its best one counts, so repeats change nothing.
    count = max(map(len, references))
    padded = [refs[min(index, len(refs) - 1)] for refs in references for index in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in (("candidates", candidates), ("references", padded)):
            Path(folder, name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        command += ["candidates", "references", "-l", "en", "-norm", "-r", str(count)]
        run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    scores = re.findall(r"^(?:Segment \d+|Final) score:\s+(\S+)", run.stdout, re.MULTILINE)
    if run.returncode or len(scores) != len(candidates) + 1:
        cause = (run.stderr or run.stdout).strip().partition("\n")[0]
        raise Cap3dError(f"METEOR failed ({cause}): check that java runs, and has 2 GB of memory")
    return float(scores[-1]), np.array(scores[:-1], float)
