"""The concentration of contrast agent in arterial plasma: Parker's population curve, or the user's."""

from dataclasses import dataclass

import numpy as np

from ProstateCADLib.grids import Array

HAEMATOCRIT = 0.42
PARKER_DOSE_MMOL_KG = 0.1


@dataclass(frozen=True)
class InputFunction:
    """Straight between its samples, zero before the first and level after the last."""

    times_s: Array
    plasma_mmol_l: Array

    def at(self, times_s: Array) -> Array:
        return np.asarray(np.interp(times_s, self.times_s, self.plasma_mmol_l, left=0))

    def delayed(self, delay_s: float) -> "InputFunction":
        return InputFunction(self.times_s + delay_s, self.plasma_mmol_l)

    @property
    def onset_s(self) -> float:
        """When the bolus arrives: the last sample before the peak that is at most 5% of it."""
        peak = int(self.plasma_mmol_l.argmax())
        low = np.flatnonzero(self.plasma_mmol_l[:peak] <= 0.05 * self.plasma_mmol_l[peak])
        return float(self.times_s[low[-1] if low.size else 0])


def parker_blood_mmol_l(times_s: Array) -> Array:
    """The whole-blood curve of Parker et al. (Magn Reson Med 2006) for 0.1 mmol/kg; zero before time 0."""
    minutes = np.maximum(times_s, 0) / 60
    blood = 1.050 * np.exp(-0.1685 * minutes) / (1 + np.exp(-38.078 * (minutes - 0.483)))
    for area, centre, width in ((0.809, 0.17046, 0.0563), (0.330, 0.365, 0.132)):
        blood += area / (width * np.sqrt(2 * np.pi)) * np.exp(-(((minutes - centre) / width) ** 2) / 2)
    return np.where(times_s < 0, 0, blood)


def parker(haematocrit: float = HAEMATOCRIT, dose_mmol_kg: float = PARKER_DOSE_MMOL_KG) -> InputFunction:
    """Parker's curve in plasma over an hour, sampled closely where it bends."""
    times_s = np.concatenate([np.arange(0, 50, 0.25), np.arange(50, 3600, 5)])
    return InputFunction(times_s, parker_blood_mmol_l(times_s) * dose_mmol_kg / PARKER_DOSE_MMOL_KG / (1 - haematocrit))
