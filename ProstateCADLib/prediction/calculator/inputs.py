"""What a calculator can take: Ellmann's measurements, and the reader's PI-RADS category."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ProstateCADLib.errors import InputError
from ProstateCADLib.tables import cells, name_key

Values = Mapping[str, float | str | None]
"""By input name. None and NaN are missing; `zone` is a word such as PZ or TZ."""

_ZONES = dict.fromkeys(("pz", "peripheral", "peripheralzone"), 1.0) | dict.fromkeys(
    ("tz", "transition", "transitionzone", "cz", "central", "centralzone", "cg", "centralgland", "as", "afs", "afms"),
    0.0,
)


@dataclass(frozen=True)
class Input:
    label: str
    option: str
    """On the command line, and as a heading."""
    unit: str
    lowest: float
    highest: float
    """A value beyond these limits is a slip, or is in another unit."""
    headings: tuple[str, ...] = ()
    skewed: bool = False
    """Logistic regression takes its logarithm."""
    dce: bool = False

    def shown(self, value: float) -> str:
        if self.option == "zone":
            return "peripheral" if value else "transition or central"
        return f"{value:.4g} {self.unit}".strip()


INPUTS = {
    "pirads": Input("PI-RADS", "pirads", "", 1, 5, ("lesion PIRADS", "PI-RADS score", "PI-RADS category")),
    "adc": Input("ADC", "adc", "×10⁻⁶ mm²/s", 50, 5000, ("adc mean", "mean adc")),
    "long_diameter_mm": Input("long diameter", "long-diameter", "mm", 0, 200, ("diameter mm", "diameter"), skewed=True),
    "psa_ng_ml": Input("PSA", "psa", "ng/mL", 0, 20_000, ("total psa", "serum psa"), skewed=True),
    "t2w_to_muscle": Input("T2W signal over muscle", "t2w-ratio", "", 0, 50, ("t2w si", "t2 si", "t2w", "t2fs si")),
    "age_years": Input("age", "age", "years", 1, 120, ("patient age",)),
    "prostate_volume_ml": Input(
        "prostate volume", "volume", "mL", 2, 2000, ("gland volume ml", "gland volume"), skewed=True
    ),
    "iauc60_mmol_l_x_min": Input("iAUC", "iauc", "mmol/L·min", -20, 20, ("iauc60",), dce=True),
    "peak_mmol_l": Input("peak enhancement", "peak", "mmol/L", -20, 20, ("pei",), dce=True),
    "wash_in_mmol_l_min": Input("wash-in", "wash-in", "mmol/L/min", -100, 100, dce=True),
    "wash_out_mmol_l_min": Input("wash-out", "wash-out", "mmol/L/min", -100, 100, dce=True),
    "time_to_peak_min": Input("time to peak", "time-to-peak", "min", 0, 15, ("ttp",), dce=True),
    "arrival_time_min": Input("arrival time", "arrival-time", "min", 0, 15, ("at",), dce=True),
    "short_diameter_mm": Input("short diameter", "short-diameter", "mm", 0, 200, skewed=True),
    "zone": Input("zone", "zone", "", 0, 1, ("location",)),
}
"""After PI-RADS, in about the order of importance that Ellmann found. Names are those of `LesionMeasurements`."""


def input_name(spelling: str) -> str:
    """The key in `INPUTS` for a name, option or heading."""
    for name, known in INPUTS.items():
        if name_key(spelling) in map(name_key, (name, known.label, known.option, *known.headings)):
            return name
    raise InputError(f"'{spelling}' is not an input of the calculator. Choose among: {', '.join(INPUTS)}.")


def as_number(name: str, value: float | str | None) -> float:
    """NaN for a missing value. ValueError says what is wrong, in words that go on from the value."""
    known = INPUTS[name]
    if value is None or cells.is_missing(str(value).strip()):
        return math.nan
    if name == "zone":
        if name_key(str(value)) not in _ZONES:
            raise ValueError("is not a zone. Write PZ for the peripheral zone, and TZ, CZ or CG for the rest.")
        return _ZONES[name_key(str(value))]
    if isinstance(value, str):
        value = value.strip()
        number = cells.parse_number(value)
        if number is None or ("," in value and cells.is_ambiguous(value)):
            raise ValueError("is not a plain number. Write it as in 1234.5, without a unit.")
        value = number
    if name == "pirads" and value not in range(1, 6):
        raise ValueError("is not a PI-RADS category. Write 1, 2, 3, 4 or 5.")
    if not known.lowest <= value <= known.highest:
        raise ValueError(
            f"is not possible. Give the {known.label} from {known.lowest:g} to {known.shown(known.highest)}."
        )
    return float(value)


def checked_values(values: Values) -> dict[str, float]:
    """The values that are not missing, as numbers, in the order of `INPUTS`."""
    numbers = {}
    for spelling, value in values.items():
        name = input_name(spelling)
        try:
            if not math.isnan(number := as_number(name, value)):
                numbers[name] = number
        except ValueError as problem:
            raise InputError(f"The {INPUTS[name].label} '{value}' {problem}") from problem
    return {name: numbers[name] for name in INPUTS if name in numbers}


def listed(names: Iterable[str]) -> str:
    *first, last = (INPUTS[name].label for name in names)
    return f"{', '.join(first)} and {last}" if first else last
