"""What a worker does with one case."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.analysis import Analysis
from ProstateCADLib.errors import InputError
from ProstateCADLib.features.settings import RadiomicsSettings
from ProstateCADLib.grids import image_like, to_array
from ProstateCADLib.progress import Progress
from ProstateCADLib.study.cohort import Case

LesionFeatures = list[dict[str, float | str | None]]
"""For each lesion, its further cells in lesions.csv."""
FEATURE_WARNINGS = "feature_warnings"

_DRAWING = threading.Lock()  # a Dask worker may have several threads, and the PDF library shares its fonts


@dataclass(frozen=True)
class Options:
    model: str | Path | None = None
    zones_model: Path | None = None
    own_zones: bool = False
    features: RadiomicsSettings | None = None


Analyser = Callable[[Case, Options, Path, Progress], LesionFeatures]
"""Writes a case's results to a new folder."""


def analyze_case(case: Case, options: Options, folder: Path, progress: Progress) -> LesionFeatures:
    from ProstateCADLib.export.results import write_results
    from ProstateCADLib.pipeline import analyze

    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)  # the cases run side by side instead
    analysis = analyze(
        case.folder,
        overrides=case.overrides,
        zones=case.label_file("zones") if options.own_zones else None,
        model=options.model,
        zones_model=options.zones_model,
        psa_ng_ml=case.psa_ng_ml,
        age_years=case.age_years,
        progress=progress,
    )
    with _DRAWING:
        write_results(analysis, folder)
    return lesion_features(analysis, options.features) if options.features else []


def lesion_features(analysis: Analysis, settings: RadiomicsSettings) -> LesionFeatures:
    """On the T2W, the ADC and the high b image. A lesion that cannot be measured gets the reason instead."""
    from ProstateCADLib.features.sets import leng_region_features

    images = {"t2w": analysis.t2w, "adc": _with_nan(analysis.adc), "high_b": _with_nan(analysis.high_b)}
    rows: LesionFeatures = []
    for label in range(1, len(analysis.summary.lesions) + 1):
        try:
            (found,) = leng_region_features(
                images, analysis.lesion_labels, settings.changed(label=label), per_slice=False
            )
        except InputError as error:
            rows.append({FEATURE_WARNINGS: str(error)})
        else:
            values = {name: value if math.isfinite(value) else None for name, value in found.values.items()}
            rows.append({FEATURE_WARNINGS: " ".join(found.warnings), **values})
    return rows


def _with_nan(image: sitk.Image) -> sitk.Image:
    """In the aligned diffusion images zero means missing, and must not be measured as restricted."""
    values = to_array(image)
    return image_like(np.where(values == 0, np.float32(np.nan), values), image)
