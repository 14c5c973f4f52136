"""Poses, boxes, cameras and overlaps. Metres and radians, on REP 103 axes."""
