"""Bags, datasets and results files."""
