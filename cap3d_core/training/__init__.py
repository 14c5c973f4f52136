"""One trainer for every network. See docs/training.md."""
