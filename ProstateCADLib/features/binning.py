"""Intensities to grey levels."""

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.features.settings import DEFAULT_BIN_COUNT, MAX_GREY_LEVELS, RadiomicsSettings
from ProstateCADLib.grids import Array

_FLOAT32_ROUNDING = 4e-7


def grey_levels(intensities: Array, inside: Array, settings: RadiomicsSettings) -> Array:
    """Levels from 1 up where `inside` holds, and 0 elsewhere."""
    values = intensities[inside].astype(float)
    levels = np.zeros(intensities.shape, np.int16)
    levels[inside] = np.searchsorted(_lower_edges(values.min(), values.max(), settings), values, side="right")
    return levels


def is_flat(levels: Array) -> bool:
    return not np.any((levels > 0) & (levels < levels.max()))


def one_level_warning(subject: str, image_name: str) -> str:
    return (
        f"{subject} has one grey level in the {image_name} image, so its texture features say nothing. "
        "Unless it is truly uniform, use narrower bins or a bin count."
    )


def _lower_edges(low: float, high: float, settings: RadiomicsSettings) -> Array:
    if settings.bin_count is not None:
        if low == high:
            low, high = low - 0.5, high + 0.5
        return np.linspace(low, high, settings.bin_count + 1)[:-1]
    if (width := settings.bin_width) is not None:
        if (high - low) / width >= MAX_GREY_LEVELS:
            raise InputError(
                f"A bin width of {width:g} cuts intensities from {low:g} to {high:g} into more than "
                f"{MAX_GREY_LEVELS} grey levels. Use wider bins or a bin count."
            )
        return np.arange(low - low % width, high + 2 * width, width)
    if low == high:
        return np.array([low])
    # A value that lies on an edge must not change bins when a change of unit rounds it down.
    return np.linspace(low, high, DEFAULT_BIN_COUNT + 1)[:-1] - _FLOAT32_ROUNDING * max(abs(low), abs(high))
