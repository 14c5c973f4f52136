"""Tracks and their captions over time, for every engine."""
