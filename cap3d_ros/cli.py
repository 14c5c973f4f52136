"""The `cap3d` executable: the core's commands, and those that need ROS."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cap3d_core.cli.app import build_app, run
from cap3d_core.errors import Cap3dError


def replay(
    bag: Annotated[Path, typer.Argument(help="A ROS 2 bag's folder, or an .mcap, .db3 or .bag file.")],
    rate: Annotated[float, typer.Option(min=0.001, max=1000, help="1 is real time, 0.5 half as fast.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    wait: Annotated[bool, typer.Option(help="Start when the point cloud has a subscriber.")] = True,
    clock: Annotated[bool, typer.Option(help="Publish the bag's time on /clock.")] = True,
) -> None:
    """Publish a bag on ROS topics, with /clock."""
    if not find_spec("rclpy"):
        raise Cap3dError("replay needs ROS 2: source its setup.bash, or run scripts/setup and source scripts/env")
    import rclpy

    from cap3d_core.data.bag import Bag
    from cap3d_core.progress import with_progress
    from cap3d_ros.context import start_ros
    from cap3d_ros.replay import Player

    with Bag(bag) as recording:
        start_ros([])
        try:
            player = Player(rclpy.create_node("cap3d_replay", start_parameter_services=False), recording, clock)
            if wait:
                player.wait_for_subscribers()
            count = sum(recording.counts[topic] for topic in player.publishers)
            for _ in with_progress(player.play_bag(rate, loop), "Replaying", None if loop else count):
                pass
            player.finish()
        except KeyboardInterrupt:
            pass  # It is how a loop ends.
        finally:
            rclpy.shutdown()


def main() -> None:
    app = build_app()
    app.command()(replay)
    # `run` sets up the core's logger; ours speaks through it.
    logging.getLogger("cap3d_ros").parent = logging.getLogger("cap3d_core")
    run(app)
