"""Engines turn a frame into detections."""
