"""Carrying a section's cancer onto its T2W slice (Leng 2020, section 2.4.2)."""
