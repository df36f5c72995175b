"""Overlap of two masks."""

import numpy as np

from ProstateCADLib.grids import Array


def dice(first: Array, second: Array) -> float:
    """The Dice coefficient of two boolean arrays of one shape. Two empty masks agree, and score 1."""
    if first.shape != second.shape:
        raise ValueError(f"Masks of shapes {first.shape} and {second.shape} are not on one grid.")
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(np.logical_and(first, second)) / total) if total else 1.0
