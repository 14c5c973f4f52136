"""The node on an indoor robot, with an RGB-D camera or a small LiDAR. It takes the arguments of captioner.launch.py."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource


def generate_launch_description():
    captioner = PythonLaunchDescriptionSource(str(Path(__file__).with_name("captioner.launch.py")))
    return LaunchDescription([IncludeLaunchDescription(captioner, launch_arguments=[("profile", "indoor")])])
