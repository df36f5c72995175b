"""From a labelled cohort to a voxel detector, with figures from patients that each model never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.models.card import Card
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.training.examples import Example, read_example
from ProstateCADLib.prediction.training.scoring import Outcome, figures, operating_point, outcome_of
from ProstateCADLib.prediction.training.trees import trees_to_onnx
from ProstateCADLib.prediction.voxel import GRAPH, calibrated
from ProstateCADLib.progress import Progress, portion, silent
from ProstateCADLib.study.cohort import Case

# Each case gives at most so many voxels, so that no large lesion or gland dominates.
CANCER_VOXELS, OTHER_VOXELS = 250, 900
CALIBRATION_STRIDE = 7
FOLDS, LEAVE_ONE_OUT_UP_TO = 5, 30
LEAST_PATIENTS_WITH_CANCER = 3


@dataclass(frozen=True)
class Fitted:
    trees: HistGradientBoostingClassifier
    slope: float
    intercept: float
    threshold: float

    def probability(self, example: Example) -> Array:
        return calibrated(example.features, _log_odds(self.trees, example), self.slope, self.intercept)

    def outcome(self, example: Example) -> Outcome:
        return outcome_of(example, self.probability(example))


def train_detector(cases: Sequence[Case], progress: Progress = silent) -> Model:
    """Train on the cases that are neither disputed nor held out. The held-out ones are only scored."""
    usable = [case for case in cases if not case.disputed]
    examples = []
    for index, case in enumerate(usable):
        progress(0.5 * index / len(usable), "Preparing the cases")
        examples.append(read_example(case))
    return train_on(examples, portion(progress, 0.5, 1))


def train_on(examples: Sequence[Example], progress: Progress = silent) -> Model:
    training = [example for example in examples if not example.case.held_out]
    held_out = [example for example in examples if example.case.held_out]
    with_cancer = {example.case.patient for example in training if example.cancer.any()}
    if len(with_cancer) < LEAST_PATIENTS_WITH_CANCER:
        raise InputError(
            f"Training needs at least {LEAST_PATIENTS_WITH_CANCER} patients with significant cancer, and the cohort "
            f"has {len(with_cancer)}. Check that each lesion's value is its grade group: 2 and above is significant."
        )
    with threadpool_limits(1):  # trees this small lose more to threads than they gain
        measured = {"cross_validation": _cross_validate(training, progress)}
        fitted = fit(training)
    if held_out:
        measured["held_out"] = figures([fitted.outcome(e) for e in held_out], [fitted.threshold] * len(held_out))
    card = Card(
        name="voxel",
        method="voxel",
        inputs=["t2w", "adc", "hbv"],
        preprocessing={"features": list(training[0].features.names)},
        thresholds={"lesion": round(fitted.threshold, 4)},
        calibration={"slope": fitted.slope, "intercept": fitted.intercept},
        field_strengths_t=sorted({round(e.field_strength_t, 1) for e in training if e.field_strength_t}),
        training={"patients": len({e.case.patient for e in training}), "patients_with_cancer": len(with_cancer)},
        figures=measured,
    )
    return Model(card, {GRAPH: trees_to_onnx(fitted.trees)})


def fit(examples: Sequence[Example]) -> Fitted:
    """The trees, with a calibration and threshold taken from maps of patients that inner folds left out."""
    unseen: list[tuple[Example, Array]] = []
    for seen, left_out in patient_folds(examples, FOLDS):
        trees = _grow_trees(seen)
        unseen += [(example, _log_odds(trees, example)) for example in left_out]
    scores = np.concatenate([log_odds[e.features.context.inside][::CALIBRATION_STRIDE] for e, log_odds in unseen])
    truth = np.concatenate([example.cancer[::CALIBRATION_STRIDE] for example, _ in unseen])
    platt = LogisticRegression().fit(scores[:, None], truth)
    slope, intercept = float(platt.coef_.item()), float(platt.intercept_.item())
    outcomes = [outcome_of(e, calibrated(e.features, log_odds, slope, intercept)) for e, log_odds in unseen]
    return Fitted(_grow_trees(examples), slope, intercept, operating_point(outcomes))


def patient_folds(examples: Sequence[Example], count: int) -> list[tuple[list[Example], list[Example]]]:
    """Pairs of training and test cases. Patients are dealt out in turn, those with cancer first."""
    with_cancer = {example.case.patient for example in examples if example.cancer.any()}
    patients = sorted({example.case.patient for example in examples}, key=lambda name: (name not in with_cancer, name))
    fold_of = {patient: turn % count for turn, patient in enumerate(patients)}
    return [
        (
            [e for e in examples if fold_of[e.case.patient] != fold],
            [e for e in examples if fold_of[e.case.patient] == fold],
        )
        for fold in range(min(count, len(patients)))
    ]


def _cross_validate(examples: Sequence[Example], progress: Progress) -> dict[str, Any]:
    patients = len({example.case.patient for example in examples})
    folds = patient_folds(examples, patients if patients <= LEAVE_ONE_OUT_UP_TO else FOLDS)
    outcomes, thresholds = list[Outcome](), list[float]()
    for index, (seen, left_out) in enumerate(folds):
        progress(index / (len(folds) + 1), "Cross-validating")
        fitted = fit(seen)
        outcomes += map(fitted.outcome, left_out)
        thresholds += [fitted.threshold] * len(left_out)
    return {"folds_by_patient": len(folds), **figures(outcomes, thresholds)}


def _grow_trees(examples: Sequence[Example]) -> HistGradientBoostingClassifier:
    random = np.random.default_rng(0)
    rows, truth = [], []
    for example in examples:
        for wanted, most in ((example.cancer, CANCER_VOXELS), (~example.cancer, OTHER_VOXELS)):
            chosen = random.permutation(np.flatnonzero(wanted))[:most]
            rows.append(example.features.rows[chosen])
            truth.append(example.cancer[chosen])
    trees = HistGradientBoostingClassifier(
        max_depth=3, max_iter=100, min_samples_leaf=200, max_features=0.5, early_stopping=False, random_state=0
    )
    return trees.fit(np.concatenate(rows), np.concatenate(truth))


def _log_odds(trees: HistGradientBoostingClassifier, example: Example) -> Array:
    return example.features.smooth_map(trees.decision_function(example.features.rows))
