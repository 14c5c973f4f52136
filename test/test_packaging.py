"""What pyproject.toml promises, against the source."""

import re
from pathlib import Path

from cap3d_core.errors import EXTRAS

ROOT = Path(__file__).parents[1]
PYPROJECT = (ROOT / "pyproject.toml").read_text(encoding="utf-8")  # As text: Python 3.10 has no tomllib.


def test_errors_give_each_extras_requirement():
    table = PYPROJECT.partition("[project.optional-dependencies]")[2].partition("\n\n")[0]
    declared = dict(re.findall(r'^(\w+) = \["(.*)"\]$', table, re.MULTILINE))
    del declared["dev"]
    assert declared == EXTRAS


def test_the_wheel_takes_every_data_file():
    suffixes = {path.suffix for path in (ROOT / "cap3d_core").rglob("*") if "__pycache__" not in path.parts}
    assert suffixes - {"", ".py", ".typed"} == set(re.findall(r'"\*\*/\*(\.\w+)"', PYPROJECT))
