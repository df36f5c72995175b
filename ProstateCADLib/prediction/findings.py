"""What a detector found."""

from dataclasses import dataclass

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Box:
    """An attention box, square to the T2W's slices."""

    centre_lps_mm: Vector
    size_mm: Vector
    axes_lps: tuple[Vector, Vector, Vector]
    """The unit vector along each entry of `size_mm`."""


@dataclass(frozen=True)
class Lesion:
    """The entries with a default are None or empty in a result of format 1."""

    score: float
    """The peak of the probability map in the lesion."""
    centre_lps_mm: Vector
    zone: str
    """"PZ" or "TZ"."""
    sector: str
    """The PI-RADS v2.1 sector, such as "right mid PZpl"."""
    diameter_mm: float
    """The longest within one slice."""
    volume_ml: float
    adc_mean: float | None
    """In 1e-6 mm²/s; None where the ADC is missing throughout."""
    box: Box | None
    """Only the first four lesions have one."""
    short_diameter_mm: float | None = None
    """Across the longest, in its slice."""
    length_mm: float | None = None
    """Across the slices."""
    capsule_contact_mm: float | None = None
    """The longest stretch of the gland's outline that it touches in one slice."""
    drivers: tuple[str, ...] = ()
    """What raised the score most, in a radiologist's words."""
    suggested_pirads: int | None = None
    """By `suggestion.suggest_category`. It is never a reader's category."""
    predicted_grade: str | None = None
    """"none", "low" or "high", from a detector that grades."""
