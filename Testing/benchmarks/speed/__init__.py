"""A file for each feature. docs/performance.md gives their methods."""
