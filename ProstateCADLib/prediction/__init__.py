"""Detectors: aligned images in, a probability map and lesions out."""
