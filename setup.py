"""Lets older pip and setuptools install the package; the metadata is in pyproject.toml."""

from setuptools import setup

setup()
