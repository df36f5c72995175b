"""Measures of accuracy and the statistics that compare them."""
