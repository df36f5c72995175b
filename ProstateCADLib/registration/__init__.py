"""Alignment of one image or series to another."""
