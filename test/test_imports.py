"""Data flows one way, and so do imports."""

import ast
import subprocess
import sys
from pathlib import Path

import cap3d_core

CORE = Path(cap3d_core.__file__).parent
#: A part may import only from parts in earlier layers.
LAYERS = [
    "arrays errors progress worker",
    "files geometry",
    "cache scene sensors",
    "sample settings language",
    "engines",
    "tracking",
    "pipeline",
    "data render evaluation",
    "labelling training finding asking",
    "cli",
]
ROS = ("rclpy", "cap3d_ros", "sensor_msgs", "sensor_msgs_py", "visualization_msgs", "tf_transformations", "tf2_ros")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_the_core_never_imports_ros():
    assert not [(path, name) for path in CORE.rglob("*.py") for name in imports_of(path) if name.split(".")[0] in ROS]


def test_parts_import_only_from_below():
    depth = {part: index for index, layer in enumerate(LAYERS) for part in layer.split()}
    upwards = [
        (str(path.relative_to(CORE)), name)
        for path in CORE.rglob("*.py")
        for name in imports_of(path)
        if name.startswith("cap3d_core.")
        and depth[name.split(".")[1]] > depth[path.relative_to(CORE).parts[0].removesuffix(".py")]
    ]
    assert not upwards


def test_help_loads_nothing_heavy():
    code = (
        "import sys, cap3d_ros.cli as c; c.build_app(); print(*{'numpy', 'torch', 'rclpy', 'cv2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
