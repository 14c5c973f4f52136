"""The CPU's fast path. OpenVINO picks bfloat16 where the processor has it."""

import json
import logging
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path

from cap3d_core.arrays import Array
from cap3d_core.cache import cached_folder
from cap3d_core.engines.runtime.network import Definition

# OpenVINO reports its use as it is imported, unless this package is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

log = logging.getLogger(__name__)


def _export(key: str, define: Callable[[], Definition], folder: Path) -> None:
    import torch

    log.info("compiling %s for this processor; this happens once", key.split()[0])
    definition = define()
    shapes = [ov.PartialShape(list(shape)) for shape in definition.shapes]
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        model = ov.convert_model(definition.module.eval(), example_input=definition.example, input=shapes)
    ov.save_model(model, folder / "model.xml")
    (folder / "notes.json").write_text(json.dumps(definition.notes), encoding="utf-8")


class OpenVinoNetwork:
    def __init__(self, key: str, define: Callable[[], Definition], threads: int) -> None:
        folder = cached_folder("openvino", f"{key} {ov.__version__}", lambda new: _export(key, define, new))
        self.notes = json.loads((folder / "notes.json").read_bytes())
        # Pinned threads would fight the node's other work for the same cores.
        options = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False, "INFERENCE_NUM_THREADS": threads}
        self._request = ov.Core().compile_model(folder / "model.xml", "CPU", options).create_infer_request()
        self._lock = threading.Lock()

    def __call__(self, *inputs: Array) -> list[Array]:
        with self._lock:
            return list(self._request.infer(inputs).values())
