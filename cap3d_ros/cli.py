"""The `cap3d` executable: the core's commands, and those that need ROS."""

from cap3d_core.cli.app import build_app, run


def main() -> None:
    run(build_app())
