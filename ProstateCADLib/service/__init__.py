"""Unattended work: batch runs and the DICOM node."""
