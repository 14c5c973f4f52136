# The node on an indoor robot. Topics and frames are discovered; `cap3d inspect BAG` writes a file that names them.
/**:
  ros__parameters:
    scene: room
    # An RGB-D camera's depth is mostly noise beyond this.
    max_range_m: 10.0
