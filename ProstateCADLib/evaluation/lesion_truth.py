"""The true lesions of a case, and the anatomy that goes with them."""

from pathlib import Path

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.cases import Side, beside
from ProstateCADLib.evaluation.columns import SIGNIFICANT_GRADE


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


def anatomy_file(truth: Side, case: str, prediction: Path | None, *words: str) -> Path | None:
    """The gland or zones beside the truth or, failing that, beside the prediction."""
    own = truth.path / case / "lesions.nii.gz" if case in truth.cohort and not truth.files[case] else truth.file(case)
    return beside(own, *words) or beside(prediction, *words)
