"""ROS 2 nodes and message building. Perception lives in `cap3d_core`."""
