"""A question in, an answer and its evidence out. See docs/ask.md."""
