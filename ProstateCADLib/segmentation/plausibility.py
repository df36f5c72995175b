"""Could this mask be a prostate? A failed mask is an error; a doubtful one asks for review."""

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import spacing_zyx, to_array, voxel_volume_ml

POSSIBLE_ML, USUAL_ML = (6, 500), (15, 200)
POSSIBLE_ELONGATION, USUAL_ELONGATION = 3.5, 2.3
POSSIBLE_CONFIDENCE, USUAL_CONFIDENCE = 0.6, 0.8


def check_plausible(labels: sitk.Image, confidence: float | None, failure: str) -> tuple[str, ...]:
    """Warnings about a doubtful mask. An impossible one raises `failure`, with the cause put in its braces."""
    voxels = np.argwhere(to_array(labels) > 0)
    volume_ml = len(voxels) * voxel_volume_ml(labels)
    if len(voxels) == 0:
        raise InputError(failure.format("there is no gland to outline"))
    # Each voxel's own extent is added, so that a single slice has a thickness.
    spread = np.cov((voxels * spacing_zyx(labels)).T, bias=True) + np.diag(spacing_zyx(labels) ** 2 / 12)
    shortest, _, longest = np.sqrt(np.linalg.eigvalsh(spread))
    elongation = longest / shortest
    sure = 1.0 if confidence is None else confidence
    checks = {
        f"the outline holds {volume_ml:.0f} mL": [low <= volume_ml <= high for low, high in (POSSIBLE_ML, USUAL_ML)],
        f"the outline is {elongation:.1f} times as long as it is thick": [
            elongation <= most for most in (POSSIBLE_ELONGATION, USUAL_ELONGATION)
        ],
        "the network is unsure of the outline": [sure >= least for least in (POSSIBLE_CONFIDENCE, USUAL_CONFIDENCE)],
    }
    if impossible := [cause for cause, (possible, _) in checks.items() if not possible]:
        raise InputError(failure.format(impossible[0]))
    if unusual := [cause for cause, (_, usual) in checks.items() if not usual]:
        return (f"Review the gland before relying on the result: {' and '.join(unusual)}.",)
    return ()
