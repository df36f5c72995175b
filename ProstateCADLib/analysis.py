"""Everything that the main job finds in one study."""

from collections.abc import Mapping
from dataclasses import dataclass

import SimpleITK as sitk

from ProstateCADLib.prediction.findings import Lesion
from ProstateCADLib.segmentation.measurements import GlandMeasurements
from ProstateCADLib.study.source import DicomSource
from ProstateCADLib.study.study import Choice


@dataclass(frozen=True)
class Summary:
    """The figures and words of an analysis: the content of result.json."""

    case_score: float
    lesions: tuple[Lesion, ...]
    """Best first. Lesion n, counted from 1, has value n in the label map."""
    suggested_pirads: int | None
    """The highest suggestion for any lesion. It is never a reader's category. None in a result of format 1."""
    lesion_threshold: float
    """The least score that makes a lesion. Colours turn from green to yellow here."""
    high_threshold: float
    """Colours turn from yellow to red here."""
    gland: GlandMeasurements
    psa_ng_ml: float | None
    psa_density_ng_ml_ml: float | None
    age_years: float | None
    choices: Mapping[str, Choice]
    quality: tuple[str, ...]
    """Warnings for the reader."""
    models: Mapping[str, str]
    """By step: the model's name and fingerprint."""
    timings_s: Mapping[str, float]
    synthetic: bool

    @property
    def gland_volume_ml(self) -> float:
        return self.gland.gland_volume_ml


@dataclass(frozen=True)
class Analysis:
    """All images lie on the T2W's own grid."""

    summary: Summary
    zones: sitk.Image
    """0 outside, 1 peripheral, 2 transition and central."""
    probability: sitk.Image
    lesion_labels: sitk.Image
    t2w: sitk.Image
    adc: sitk.Image
    """Aligned to the T2W, in 1e-6 mm²/s."""
    high_b: sitk.Image
    """Aligned to the T2W."""
    source: DicomSource | None = None
    """For DICOM input: the patient, the study and the T2W's instances."""
