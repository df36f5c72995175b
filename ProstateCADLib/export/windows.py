"""The grey-scale windows of the three images, as (low, high), wherever they are shown."""

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.analysis import Analysis
from ProstateCADLib.grids import Array, bounding_box

Window = tuple[float, float]

ADC_WINDOW: Window = (300, 2400)
"""In 1e-6 mm²/s. Fixed, so that a grey means the same in every patient."""


def t2w_window(analysis: Analysis) -> Window:
    """From the gland and the fat around it: the gland alone can be so dark that the capsule would burn out."""
    nearby = sitk.GetArrayViewFromImage(analysis.t2w)[bounding_box(sitk.GetArrayViewFromImage(analysis.zones))]
    return 0, 1.1 * float(np.percentile(nearby, 99))


def high_b_window(analysis: Analysis) -> Window:
    """Ordinary gland stays dark grey, so that a study without a bright spot does not seem to have one."""
    gland = sitk.GetArrayViewFromImage(analysis.zones) > 0
    median, peak = np.percentile(sitk.GetArrayViewFromImage(analysis.high_b)[gland], [50, 99.9]).tolist()
    return 0.25 * median, max(2.5 * median, peak)


def to_greys(values: Array, window: Window) -> Array:
    low, high = window
    return np.asarray(np.clip((values - low) * (255 / (high - low or 1)), 0, 255).astype(np.uint8))
