"""The true lesions of a case, and the anatomy that goes with them."""

from pathlib import Path

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.cases import Side, beside, is_named
from ProstateCADLib.grids import Array
from ProstateCADLib.study.cohort import SIGNIFICANT_GRADE, UNEXAMINED, UNGRADED


def lesion_file(truth: Side, case: str) -> Path | None:
    """None for a cohort's case that has no lesions file and, by its table, no significant cancer."""
    if truth.single or truth.files[case]:
        return truth.file(case)
    grade = truth.cohort[case].isup
    if grade is None or grade >= SIGNIFICANT_GRADE:
        raise InputError(
            f"{truth.path / case} has no lesions file. Add one, or give the case an isup of 0 or 1 in cases.csv."
        )
    return None


def holds_grades(truth: Side) -> bool:
    """A cohort's lesions carry grades; those from `analyze` carry their numbers."""
    return all(_is_graded(file) for file in truth.files.values() if file)


def unknown_tissue(file: Path | None, labels: Array) -> Array:
    """Where a cohort's label says neither cancer nor benign."""
    return np.isin(labels, (UNGRADED, UNEXAMINED) if file and _is_graded(file) else ())


def _is_graded(file: Path) -> bool:
    return is_named(file, "lesions") and not file.with_name("result.json").exists()


def anatomy_file(truth: Side, case: str, prediction: Path | None, *words: str) -> Path | None:
    """The gland or zones beside the truth or, failing that, beside the prediction."""
    own = truth.path / case / "lesions.nii.gz" if case in truth.cohort and not truth.files[case] else truth.file(case)
    return beside(own, *words) or beside(prediction, *words)
