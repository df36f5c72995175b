"""The concentration of contrast agent in arterial plasma: Parker's population curve, or the user's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.maps.settings import HAEMATOCRIT, PARKER_DOSE_MMOL_KG
from ProstateCADLib.tables import Table, name_key, read_table

SAMPLE_LIMITS = (5, 10_000)
PEAK_LIMITS_MMOL_L = (0.1, 100.0)
_SECONDS_IN = {"s": 1, "sec": 1, "seconds": 1, "min": 60, "minutes": 60, "ms": 0.001}
_HEADINGS = {
    "time": ["t", *(f"{name}_{unit}" for name in ("time", "t") for unit in _SECONDS_IN)],
    "plasma": ["plasma_mmol_l", "plasma_mm", "cp"],
    "blood": ["blood_mmol_l", "blood_mm", "cb"],
}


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


def read_input_function(path: str | Path, haematocrit: float = HAEMATOCRIT) -> InputFunction:
    """From a table with the columns `time_s` or `time_min`, and `plasma` or `blood` in mmol/L."""
    table = read_table(path, ["time"], aliases=_HEADINGS)
    column = next((name for name in ("plasma", "blood") if name in table), None)
    if column is None:
        raise InputError(f"{path} has no column 'plasma' or 'blood'. Name the concentration in mmol/L as one of these.")
    if not SAMPLE_LIMITS[0] <= len(table) <= SAMPLE_LIMITS[1]:
        raise InputError(f"{path} has {len(table)} rows. Give {SAMPLE_LIMITS[0]} to {SAMPLE_LIMITS[1]:,} samples.")
    times_s, levels = _times_s(table), np.array(table.numbers(column))
    order = np.argsort(times_s, kind="stable")
    if (repeats := order[1:][np.diff(times_s[order]) == 0]).size:
        raise table.error(int(repeats[0]), "time", "occurs twice. Keep one row for each time.")
    if not PEAK_LIMITS_MMOL_L[0] <= levels.max() <= PEAK_LIMITS_MMOL_L[1]:
        raise InputError(f"{path}: the curve peaks at {levels.max():g}, unlike a bolus in mmol/L. Convert it to that.")
    return InputFunction(times_s[order], levels[order] / (1 if column == "plasma" else 1 - haematocrit))


def _times_s(table: Table) -> Array:
    times = np.array(table.numbers("time"))
    unit = name_key(table.heading("time")).removeprefix("time").removeprefix("t")
    # Without a unit, only seconds give a span between one minute and one hour.
    if unit not in _SECONDS_IN and (unit or not 60 < np.ptp(times) <= 3600):
        raise InputError(f"{table.path}: the unit of '{table.heading('time')}' is unclear. Name it time_s or time_min.")
    return np.asarray(times * _SECONDS_IN.get(unit, 1))
