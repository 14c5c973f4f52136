"""The launch files, on the real launch system. They start the real node, but stop short of loading its models."""

import sys
from pathlib import Path

import bag_builder as bags
import pytest
from ament_index_python.packages import get_package_share_directory
from rcl_interfaces.srv import GetParameters
from ros_harness import Process

from cap3d_core.sensors import topics

# Not `launch`: our folder of that name can be imported too.
pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS install")

_ROS2_LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

arguments = [each.split(":=") for each in sys.argv[2:]]
include = IncludeLaunchDescription(PythonLaunchDescriptionSource(sys.argv[1]), launch_arguments=arguments)
service = LaunchService(noninteractive=True)
service.include_launch_description(LaunchDescription([include]))
sys.exit(service.run())
"""


def launch(name, *arguments):
    file = Path(get_package_share_directory("cap3d"), "launch", f"{name}.launch.py")
    return Process(sys.executable, "-c", _ROS2_LAUNCH, file, "autostart:=false", *arguments)


@pytest.mark.parametrize(("name", "scene"), [("vehicle", "street"), ("indoor", "room")])
def test_the_profile_the_users_file_and_the_arguments_all_reach_the_node(peer, tmp_path, name, scene):
    (tmp_path / "my rig.yaml").write_text("/**:\n  ros__parameters:\n    min_score: 0.5\n    realtime: false\n")
    with launch(name, "namespace:=robot", f"params_file:={tmp_path / 'my rig.yaml'}") as process:
        names = ["scene", "min_score", "realtime", "autostart"]
        values = peer.call("/robot/cap3d/get_parameters", GetParameters, names=names).values
        assert (values[0].string_value, values[1].double_value) == (scene, 0.5)
        assert [each.bool_value for each in values[2:]] == [False, False]
        assert process.stop() == 0
        assert "process has finished cleanly" in process.output


def test_a_missing_parameter_file_stops_the_launch(ros):
    with launch("vehicle", "params_file:=nothing.yaml") as process:
        assert process.wait() == 1
        assert "there is no parameter file nothing.yaml" in process.output


def test_replay_plays_the_bag_and_then_ends(peer, tmp_path):
    bag = bags.write_bag(tmp_path / "my bag", bags.recording(3))
    with launch("replay", f"bag:={bag}", "rviz:=false", "linger:=0.1") as process:
        assert peer.call("/cap3d/get_parameters", GetParameters, names=["use_sim_time"]).values[0].bool_value
        clouds = peer.listen(bags.LIDAR, topics.CLOUD)
        peer.until(lambda: len(clouds) == 3 and process.has_ended)
        assert process.wait() == 0
        assert "died" not in process.output
