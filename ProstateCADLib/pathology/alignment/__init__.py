"""Rigid registration of an IHC slide to the H&E slide of a neighbouring section."""
