"""The `cap3d` command."""
