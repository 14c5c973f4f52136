"""A phrase in, ranked objects out. See docs/find.md."""
