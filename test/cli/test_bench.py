import pytest

from cap3d_core.cli.commands import bench
from cap3d_core.errors import Cap3dError


def test_every_benchmark_script_is_run_by_some_name():
    named = {run[0] for runs in bench._BENCHMARKS.values() for run in runs}
    assert named == {path.name for path in bench._SCRIPTS.glob("*.py")}


def test_a_benchmark_runs_on_the_given_bag(data, capfd):
    bench.bench(["bags"], data / "nuscenes_a")
    assert "rosbags" in capfd.readouterr().out


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(Cap3dError, match="use zeroshot, long, node"):
        bench.bench(["zero"])
