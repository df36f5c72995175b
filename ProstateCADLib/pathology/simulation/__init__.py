"""Slide pairs of known composition, for trying the chain and for tests. They are no patient's tissue."""
