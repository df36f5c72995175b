"""From a labelled cohort to a detector, with figures from patients that each model never saw."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from ProstateCADLib.errors import InputError
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.methods.boosted_forest import nominal_t
from ProstateCADLib.prediction.training.cache import Cache
from ProstateCADLib.prediction.training.examples import (
    LEAST_PATIENTS_WITH_CANCER,
    Example,
    patient_folds,
    patients_with_cancer,
)
from ProstateCADLib.prediction.training.figures import curves_picture, figures
from ProstateCADLib.prediction.training.fitting import FOLDS, fit
from ProstateCADLib.prediction.training.learners import learner_for
from ProstateCADLib.prediction.training.learners.base import Learner
from ProstateCADLib.prediction.training.learners.wrapped import OwnNetwork
from ProstateCADLib.prediction.training.outcomes import Outcome, outcome_of
from ProstateCADLib.prediction.training.preparation import Preparation, prepare
from ProstateCADLib.progress import Progress, portion, silent
from ProstateCADLib.study.cohort import Case

LEAVE_ONE_OUT_UP_TO = 30


def train_detector(
    cases: Sequence[Case],
    progress: Progress = silent,
    *,
    method: str = "voxel",
    minutes: float | None = None,
    members: Sequence[str] = (),
    network: OwnNetwork | None = None,
    ungraded: bool = False,
    maps: bool = True,
    zones_model: Model | None = None,
    cache: Path | None = None,
) -> Model:
    """Train on the cases that are neither disputed nor held out. The held-out ones are only scored.

    `minutes` is the time for all searches of settings or, for `unet`, all training. Work found in the folder `cache`
    is not done again.
    """
    learner = learner_for(method, members, network)
    with tempfile.TemporaryDirectory(prefix="prostatecad-", ignore_cleanup_errors=True) as passing:
        store, usable = Cache(cache or Path(passing)), [case for case in cases if not case.disputed]
        step = portion(progress, 0, 0.4)
        prepared = prepare(usable, learner, store, step, ungraded=ungraded, maps=maps, zones_model=zones_model)
        model = train_on(prepared, learner, store, minutes, portion(progress, 0.4, 1))
    if left_out := len(usable) - len(prepared.examples):
        model.card.training["cases_left_out_as_ungraded"] = left_out
    return model


def train_on(
    prepared: Preparation, learner: Learner, cache: Cache, minutes: float | None = None, progress: Progress = silent
) -> Model:
    training = [example for example in prepared.examples if not example.case.held_out]
    held_out = [example for example in prepared.examples if example.case.held_out]
    patients, with_cancer = {example.case.patient for example in training}, patients_with_cancer(training)
    if len(with_cancer) < LEAST_PATIENTS_WITH_CANCER:
        raise InputError(
            f"Training needs at least {LEAST_PATIENTS_WITH_CANCER} patients with significant cancer, and the cohort "
            f"has {len(with_cancer)}. Check that each lesion's value is its grade group: 2 and above is significant. "
            "To learn from lesions that have no grade, pass --ungraded."
        )
    leaves_one_out = len(patients) <= LEAVE_ONE_OUT_UP_TO and not learner.is_slow
    folds = patient_folds(training, len(patients) if leaves_one_out else FOLDS)
    seconds = 60 * (learner.minutes if minutes is None else minutes) / (len(folds) + 1)
    outcomes = list[Outcome]()

    def share(done: int) -> Progress:
        text = f"Fold {done + 1} of {len(folds)}" if done < len(folds) else "The final model"
        return lambda fraction, _: progress((done + fraction) / (len(folds) + 1), text)

    with threadpool_limits(1, "openmp"):  # boosted trees this small lose more to threads than they gain
        for done, (seen, left_out) in enumerate(folds):
            work = partial(_fold, learner, seen, left_out, seconds, share(done))
            outcomes += cache.value((prepared.key, learner.key, seconds, done), work)
        model = fit(learner, training, seconds, share(len(folds)))
    measured = {"cross_validation": {"folds_by_patient": len(folds), **figures(outcomes)}}
    if held_out:
        measured["held_out"] = figures([outcome_of(example.case, example.load(), model) for example in held_out])
    card = replace(
        model.card,
        inputs=["t2w", "adc", "hbv", *learner.maps_used(model, prepared.maps)],
        field_strengths_t=sorted(filter(None, {nominal_t(example.field_strength_t) for example in training})),
        training={"patients": len(patients), "patients_with_cancer": len(with_cancer), **model.card.training},
        figures=measured,
    )
    picture = curves_picture(measured)
    return Model(card, model.graphs, {"curves.png": picture} if picture else {})


def _fold(
    learner: Learner, seen: Sequence[Example], left_out: Sequence[Example], seconds: float, progress: Progress
) -> list[Outcome]:
    model = fit(learner, seen, seconds, progress)
    return [outcome_of(example.case, example.load(), model) for example in left_out]
