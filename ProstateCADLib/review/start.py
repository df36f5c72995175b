"""The review with which a reader begins."""

import hashlib

import SimpleITK as sitk

from ProstateCADLib.analysis import Analysis
from ProstateCADLib.grids import to_array
from ProstateCADLib.prediction.findings import Lesion
from ProstateCADLib.review.model import Finding, Mark, Review
from ProstateCADLib.review.outline import Grid, Outline


def fingerprint(t2w: sitk.Image) -> str:
    """The same for the same voxels in any number type, wherever they lie. Nothing of a patient can be read from it."""
    return hashlib.sha256(to_array(t2w).astype("<f4").tobytes()).hexdigest()[:32]


def blank_review(t2w: sitk.Image) -> Review:
    """For a reading without the model."""
    return Review(Grid.of(t2w), fingerprint(t2w))


def start_review(analysis: Analysis) -> Review:
    """Every lesion of the model, awaiting the reader's decision."""
    grid = Grid.of(analysis.t2w)
    marks = model_marks(analysis.summary.lesions, analysis.lesion_labels, grid)
    return Review(grid, fingerprint(analysis.t2w), pending_findings(marks))


def model_marks(lesions: tuple[Lesion, ...], labels: sitk.Image, grid: Grid) -> tuple[Mark, ...]:
    return tuple(Mark(lesion, Outline.of_mask(labels == number, grid)) for number, lesion in enumerate(lesions, 1))


def pending_findings(marks: tuple[Mark, ...], first_number: int = 1) -> tuple[Finding, ...]:
    return tuple(Finding(number, mark.lesion, mark.outline, mark) for number, mark in enumerate(marks, first_number))
