"""The accuracy of the shipped models on real data: python -m Testing.benchmarks.accuracy zones|detector [MODEL]"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.evaluation.roc import auc
from ProstateCADLib.grids import image_like, resample, to_array
from ProstateCADLib.maps.diffusion import diffusion_maps
from ProstateCADLib.models.model import load_model
from ProstateCADLib.prediction.inputs import align_inputs
from ProstateCADLib.prediction.training.examples import example_of, significant_cancer
from ProstateCADLib.prediction.training.recipe import fit, patient_folds
from ProstateCADLib.prediction.training.scoring import figures, outcome_of
from ProstateCADLib.segmentation.zones import given_zones, segment_zones
from ProstateCADLib.study.cohort import read_cohort
from ProstateCADLib.study.masks import read_mask
from ProstateCADLib.study.reader import read_study
from Testing.resources import DATA

# The labels of ProstateX-0001 were drawn on one of its two T2W series.
LABELLED_SERIES = {"ProstateX-0001": {"t2w": "6"}}


def scanned(t2w):
    return to_array(t2w).any(axis=(1, 2), keepdims=True)


def zone_dice(study, labels, model):
    t2w = read_study(study, roles=("t2w",), overrides=LABELLED_SERIES.get(labels.name, {})).t2w
    found = to_array(segment_zones(t2w, model=model).labels)
    gland = dice(found > 0, (to_array(read_mask(labels / "gland.nii.gz", t2w)) > 0) & scanned(t2w))
    if not (labels / "zones.nii.gz").exists():
        return gland, np.nan, np.nan
    drawn = to_array(read_mask(labels / "zones.nii.gz", t2w)) * scanned(t2w)
    return gland, dice(found == 1, drawn == 1), dice(found == 2, drawn == 2)


def zones(model=None):
    """Dice against PI-CAI's model-made outlines, on cases that the network never saw."""
    model = model and load_model(model)
    groups = {
        "whole studies": [(DATA / "studies" / f"{f.name}.zip", f) for f in sorted((DATA / "studies/labels").iterdir())],
        "tight crops": [(case.folder, case.folder) for case in read_cohort(DATA / "lesions")],
    }
    for name, cases in groups.items():
        scores = np.array([zone_dice(study, labels, model) for study, labels in cases])
        resampled = np.nanmean(np.random.default_rng(0).choice(scores, (2000, len(scores))), axis=1)
        lows, highs = np.percentile(resampled, (2.5, 97.5), axis=0)
        print(f"{name} ({len(cases)}), worst gland {scores[:, 0].min():.3f}")
        for part, mean, low, high in zip(("gland", "PZ", "TZ"), np.nanmean(scores, 0), lows, highs, strict=True):
            print(f"  {part:6}{mean:.3f} ({low:.3f} to {high:.3f})")


def detector():
    """Leaving one patient out, given the labelled gland. `prostatecad train` prints the fully automatic figures."""
    examples, references = [], {}
    for case in (case for case in read_cohort(DATA / "lesions") if not case.disputed):
        study = read_study(case.folder)
        gland = (to_array(read_mask(case.label_file("gland"), study.t2w)) > 0) & scanned(study.t2w)
        outline = given_zones(image_like(gland.astype(np.uint8) * 2, study.t2w), study.t2w)
        cancer = significant_cancer(case, study.t2w)
        examples.append(example_of(case, align_inputs(study, diffusion_maps(study), outline), cancer, None))
        references[case.name] = gland, cancer
    outcomes, thresholds, truth, scores = [], [], [], []
    for seen, (example,) in patient_folds(examples, len(examples)):
        with threadpool_limits(1):
            fitted = fit(seen)
            probability = fitted.probability(example)
        outcomes.append(outcome_of(example, probability))
        thresholds.append(fitted.threshold)
        gland, cancer = references[example.case.name]
        truth.append(to_array(cancer)[gland] > 0)
        scores.append(to_array(resample(image_like(probability, example.features.context.grid), cancer))[gland])
    print(*(f"{name}: {value}" for name, value in figures(outcomes, thresholds).items()), sep="\n")
    print(f"voxel AUC within the labelled gland: {auc(np.concatenate(truth), np.concatenate(scores)).value:.3f}")


if __name__ == "__main__":
    {"zones": zones, "detector": detector}[sys.argv[1]](*sys.argv[2:])
