"""The model format and the shipped models."""
