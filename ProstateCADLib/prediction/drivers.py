"""Why a lesion scored as it did: each group of features is made ordinary in turn, and the lesion scored again."""

import numpy as np

from ProstateCADLib.grids import Array
from ProstateCADLib.prediction.columns import PATCH, POSITION
from ProstateCADLib.prediction.methods.tabular import Tabular
from ProstateCADLib.prediction.view import GlandView

MOST_DRIVERS = 3
LEAST_SHARE = 0.15
"""Of the strongest driver's effect."""
_LEVELS = {
    "adc": ("low ADC", "high ADC"),
    "high_b": ("dark on high b-value", "bright on high b-value"),
    "t2w": ("dark on T2W", "bright on T2W"),
    "t2": ("short T2", "long T2"),
    "ktrans": ("low Ktrans", "high Ktrans"),
    "kep": ("slow wash-out", "fast wash-out"),
    "augc90": ("weak early enhancement", "strong early enhancement"),
}
_NOUNS = {"adc": "ADC", "high_b": "high b-value signal", "t2w": "T2W signal", "t2": "T2", "ktrans": "Ktrans"}
_NOUNS |= {"kep": "wash-out rate", "augc90": "early enhancement"}
_AGAINST = {"contrast": "around it", "asymmetry": "on the other side"}
_INTENSITIES = {"Mean", "Median", "Minimum", "Maximum", "10Percentile", "90Percentile", "RootMeanSquared"}
_INTENSITIES |= {"Energy", "TotalEnergy", "JointAverage", "SumAverage", "Autocorrelation"}


def drivers_of(method: Tabular, view: GlandView, rows: Array) -> tuple[str, ...]:
    """For the lesion at these rows, strongest first."""
    if not method.features:
        return ()
    table = view.columns(method.features)
    values, ordinary = table[rows], np.median(np.nan_to_num(table[::5]), axis=0)
    groups: dict[tuple[str, str], list[int]] = {}
    for place, name in enumerate(method.features):
        groups.setdefault(_group(name), []).append(place)
    score, effects = method.log_odds(view, rows, values).mean(), {}
    for group, places in groups.items():
        without = values.copy()
        without[:, places] = ordinary[places]
        effects[group] = score - method.log_odds(view, rows, without).mean()
    strongest = sorted(effects, key=lambda group: -effects[group])[:MOST_DRIVERS]
    least = max(LEAST_SHARE * effects[strongest[0]], 1e-3)
    return tuple(_words(*group, view, rows) for group in strongest if effects[group] >= least)


def _group(feature: str) -> tuple[str, str]:
    """The image, and what about it."""
    if feature in POSITION:
        return "", "position"
    name = feature.removeprefix(PATCH).removeprefix("qmri_")
    image = next(image for image in _LEVELS if f"{name}_".startswith(f"{image}_"))
    kind = name.removeprefix(image).removeprefix("_")
    if kind in ("", "fine", "middle") or (kind.startswith("original") and kind.rpartition("_")[2] in _INTENSITIES):
        return image, "level"
    return image, kind if kind in _AGAINST else "texture"


def _words(image: str, kind: str, view: GlandView, rows: Array) -> str:
    if kind == "position":
        return "where it lies in the gland"
    if kind == "texture":
        return f"texture of the {_NOUNS[image]}"
    # The direction is read from the image, so that the words are true whatever the model has learnt.
    column = view.columns([f"{image}_{'fine' if kind == 'level' else kind}"])[:, 0]
    is_high = bool(column[rows].mean() > (np.median(column) if kind == "level" else 0))
    if kind == "level":
        return _LEVELS[image][is_high]
    return f"{_NOUNS[image]} {'higher' if is_high else 'lower'} than {_AGAINST[kind]}"
