"""Voxel and region features."""
