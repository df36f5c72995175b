"""The accuracy of the zone network on real data: python -m Testing.benchmarks.segmentation_accuracy [MODEL]"""

import sys

import numpy as np

from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.grids import to_array
from ProstateCADLib.models.model import load_model
from ProstateCADLib.segmentation.zones import segment_zones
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
    gland = (to_array(read_mask(labels / "gland.nii.gz", t2w)) > 0) & scanned(t2w)
    file = labels / "zones.nii.gz"
    return zone_scores(found, gland, to_array(read_mask(file, t2w)) * scanned(t2w) if file.exists() else None)


def zone_scores(found, gland, drawn):
    return dice(found > 0, gland), *(np.nan if drawn is None else dice(found == z, drawn == z) for z in (1, 2))


def show(name, scores):
    scores = np.array(scores)
    resampled = np.nanmean(np.random.default_rng(0).choice(scores, (2000, len(scores))), axis=1)
    lows, highs = np.percentile(resampled, (2.5, 97.5), axis=0)
    print(f"{name} ({len(scores)}), worst gland {scores[:, 0].min():.3f}")
    for part, mean, low, high in zip(("gland", "PZ", "TZ"), np.nanmean(scores, 0), lows, highs, strict=True):
        print(f"  {part:6}{mean:.3f} ({low:.3f} to {high:.3f})")


def zones(model=None):
    """Dice against PI-CAI's model-made outlines, on cases that the network never saw."""
    model = model and load_model(model)
    groups = {
        "whole studies": [(DATA / "studies" / f"{f.name}.zip", f) for f in sorted((DATA / "studies/labels").iterdir())],
        "tight crops": [(case.folder, case.folder) for case in read_cohort(DATA / "lesions")],
    }
    for name, cases in groups.items():
        show(name, [zone_dice(study, labels, model) for study, labels in cases])


if __name__ == "__main__":
    zones(*sys.argv[1:])
