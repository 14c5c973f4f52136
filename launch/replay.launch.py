"""Plays a bag to the node, shows it in RViz, and can record the results for `cap3d eval`.

It also takes the arguments of captioner.launch.py. It ends with the bag, or else when RViz is closed.
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

ARGUMENTS = {
    "bag": (None, "The bag to play."),
    "rate": ("1.0", "1 is real time."),
    "loop": ("false", "Start again at the end."),
    "record": ("", "A new bag folder for the node's objects and markers."),
    "linger": ("3.0", "Seconds that the node gets to finish after the bag's end."),
    "rviz": ("true", "Open RViz."),
    "use_sim_time": ("true", "Follow the bag's clock."),
}


def processes(context):
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}

    def after_playing(event, context):
        if context.is_shutdown or (event.returncode == 0 and IfCondition(given["rviz"]).evaluate(context)):
            return None
        return TimerAction(period=0.0 if event.returncode else float(given["linger"]), actions=[Shutdown()])

    # Unlike `ros2 bag play`, it waits until the node has loaded its models.
    play = ["cap3d", "replay", str(Path(given["bag"]).expanduser()), "--rate", given["rate"]]
    play += ["--loop"] if IfCondition(given["loop"]).evaluate(context) else []
    actions = [ExecuteProcess(cmd=play, output="screen", on_exit=after_playing)]
    if given["record"]:
        record = ["ros2", "bag", "record", "-o", str(Path(given["record"]).expanduser())]
        topics = ["-e", "/cap3d/(objects|markers)$"]
        actions.append(ExecuteProcess(cmd=record + topics, output="screen", on_exit=Shutdown()))
    return actions


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    captioner = PythonLaunchDescriptionSource(str(Path(__file__).with_name("captioner.launch.py")))
    return LaunchDescription([*arguments, IncludeLaunchDescription(captioner), OpaqueFunction(function=processes)])
