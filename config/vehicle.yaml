# The node on a road vehicle. Topics and frames are discovered; `cap3d inspect BAG` writes a file that names them.
/**:
  ros__parameters:
    scene: street
