"""Trains the zeroshot engine's completion network on simulated streets: `python -m cap3d_core.training.completion`."""
