"""Outlines of the gland and its zones."""
