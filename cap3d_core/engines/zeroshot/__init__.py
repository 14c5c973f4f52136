"""The default engine: 2D detections lifted with LiDAR, and CLIP for what things look like."""
