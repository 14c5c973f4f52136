# Everything that was found in one point cloud. The stamp is the cloud's.
std_msgs/Header header
CaptionedObject[] objects
