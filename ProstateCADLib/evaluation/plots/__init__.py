"""Figures of the evaluations. Each function returns a matplotlib Figure, and needs no display."""
