"""The ROS-free core of cap3d: sensors -> engine -> tracking -> outputs."""
