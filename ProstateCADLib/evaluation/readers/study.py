"""The readings of a reader study, as arrays."""

from dataclasses import dataclass

import numpy as np

from ProstateCADLib.grids import Array

UNMARKED = -np.inf
"""The rating of what a reader did not mark: below every rating, and tied with everything else unmarked."""


@dataclass(frozen=True)
class Sites:
    """The places that a free-response study rates: every true lesion, and wherever a false mark was put."""

    case: Array
    is_lesion: Array
    weight: Array
    """Those of a case's lesions add up to 1."""
    zone: Array
    """Empty where it is not known."""
    located: Array
    """Whether two readers' marks on this site are known to be in one place."""
    rating: Array
    """Shaped (modalities, readers, sites)."""


@dataclass(frozen=True)
class ReaderStudy:
    """Arrays of readings are shaped (modalities, readers, cases)."""

    modalities: tuple[str, ...]
    readers: tuple[str, ...]
    cases: tuple[str, ...]
    truth: Array
    """For each case."""
    read: Array
    rating: Array
    """The highest in the reading."""
    sites: Sites | None = None
    experience: tuple[str, ...] | None = None
    """For each reader."""
    time: Array | None = None
    """In the table's own unit; NaN where it was not recorded."""
    biopsy: Array | None = None
    """1 where the reader would biopsy, 0 where not, and NaN where it was not recorded."""
    notes: tuple[str, ...] = ()

    @property
    def took_part(self) -> Array:
        """Shaped (modalities, readers)."""
        return np.asarray(self.read.any(axis=2))

    def reader_groups(self) -> dict[str, Array]:
        """All readers, and those of each level of experience, as masks."""
        levels = {level: np.array(self.experience) == level for level in self.experience or () if level}
        return {"all": np.ones(len(self.readers), bool)} | (levels if len(levels) > 1 else {})
