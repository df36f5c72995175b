"""One whole fit: features, settings, calibration and thresholds, all from the cases given and no others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from ProstateCADLib.errors import InputError
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.detectors import calibrated, method_of
from ProstateCADLib.prediction.methods.tabular import Scores
from ProstateCADLib.prediction.training.examples import Example, patient_folds
from ProstateCADLib.prediction.training.learners.base import Learner
from ProstateCADLib.prediction.training.scoring import boxes_of, regions_of, thresholds
from ProstateCADLib.progress import Progress, portion, silent

FOLDS = 5
CALIBRATION_VOXELS = 400_000
LEAST_SLOPE = 0.01
"""Where a model has learnt nothing, a negative slope would turn its noise into skill."""


def fit(learner: Learner, examples: Sequence[Example], seconds: float, progress: Progress = silent) -> Model:
    """Calibration and thresholds come from maps of patients that inner folds left out."""
    settings = learner.tune(examples, seconds, portion(progress, 0, 0.2))
    folds = patient_folds(examples, FOLDS)[: 1 if learner.is_slow else FOLDS]
    unseen: list[tuple[Example, Scores]] = []
    for done, (seen, left_out) in enumerate(folds):
        step = portion(progress, 0.2 + 0.7 * done / len(folds), 0.2 + 0.7 * (done + 1) / len(folds))
        step(0, "Calibrating")
        model = learner.fit(seen, settings, step)
        method = method_of(model)
        unseen += [(example, method.score(example.load().view)) for example in left_out]
    calibration, boxes = _platt(unseen), []
    for example, scores in unseen:
        labelled = example.load()
        boxes.append(boxes_of(labelled, regions_of(labelled, calibrated(scores.log_odds, **calibration), scores)))
    if not learner.is_slow:
        model = learner.fit(examples, settings, portion(progress, 0.9, 1))
    training = {"settings": settings.reported} if settings.reported else {}
    return replace(
        model, card=replace(model.card, thresholds=thresholds(boxes), calibration=calibration, training=training)
    )


def _platt(unseen: Sequence[tuple[Example, Scores]]) -> dict[str, float]:
    stride = max(7, sum(len(scores.log_odds) for _, scores in unseen) // CALIBRATION_VOXELS) | 1
    log_odds, truth = [], []
    for example, scores in unseen:
        labelled = example.load()
        log_odds.append(scores.log_odds[labelled.sure][::stride].copy())
        truth.append(labelled.cancer[labelled.sure][::stride].copy())
    scored, cancer = np.concatenate(log_odds).astype(float), np.concatenate(truth)
    if not cancer.any() or not np.isfinite(scored).all():
        raise InputError(
            "The model cannot be calibrated: it gives no numbers, or too little cancer lies in the glands."
        )
    platt = LogisticRegression().fit(scored[:, None], cancer)
    slope, intercept = float(platt.coef_.item()), float(platt.intercept_.item())
    if slope < LEAST_SLOPE:
        slope, intercept = LEAST_SLOPE, intercept + (slope - LEAST_SLOPE) * float(scored.mean())
    return {"slope": round(slope, 6), "intercept": round(intercept, 6)}
