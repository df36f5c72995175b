"""Leng's Table 6.2 beside the same experiment on PI-CAI's lesion shapes: [REPEATS [UNIT_MM [scaled]]]."""

import sys

import numpy as np
from scipy import ndimage

from ProstateCADLib.evaluation.lesion_score.characterisation import LEVELS, Slice, quality_table
from ProstateCADLib.evaluation.lesion_score.score import Constants
from ProstateCADLib.grids import bounding_box
from Testing.resources import DATA

# Leng 2020, Table 6.2: specificity down and sensitivity across, each 0.5 to 0.9.
PUBLISHED_SCORES = np.array(
    [
        [0.11, 0.14, 0.17, 0.20, 0.21],
        [0.14, 0.18, 0.23, 0.25, 0.29],
        [0.18, 0.25, 0.29, 0.35, 0.41],
        [0.30, 0.36, 0.45, 0.51, 0.56],
        [0.50, 0.58, 0.66, 0.72, 0.78],
    ]
)
PUBLISHED_ACCURACY = np.array([[0.05, 0.12, 0.16], [0.14, 0.23, 0.29], [0.46, 0.71, 0.86]])


def real_slices(data, count):
    """The slice with most cancer in each of `count` exams drawn at random, from 1 mm to the thesis's 0.6 mm."""
    slices = []
    with np.load(data / "lesion-shapes.npz") as exams:
        for name in np.random.default_rng(0).choice(sorted(exams), count, replace=False):
            labels = exams[name]
            chosen = labels[np.argmax((labels & 4).sum(axis=(1, 2)))]
            chosen = np.pad(chosen[bounding_box(chosen)], 3)
            truth, gland = (ndimage.zoom((chosen & bits > 0).astype(float), 1 / 0.6, order=1) > 0.5 for bits in (4, 7))
            slices.append(Slice(truth, gland, np.array([0.6, 0.6])))
    return slices


def main(repeats=5, unit_mm=0.6, weights="published"):
    constants = Constants(unit_mm=float(unit_mm), scaled_weights=weights == "scaled")
    rows = quality_table(real_slices(DATA, 46), repeats=int(repeats), constants=constants)
    scores = np.reshape([row.summary_score for row in rows], (5, 5))
    print("Summary score, ours | published; sensitivity 0.5 to 0.9 across")
    for level, ours, theirs in zip(LEVELS, scores, PUBLISHED_SCORES, strict=True):
        print(f"specificity {level}:", *(f"{x:.2f}" for x in ours), "|", *(f"{x:.2f}" for x in theirs))
    gap, correlation = np.abs(scores - PUBLISHED_SCORES).mean(), np.corrcoef(scores.flat, PUBLISHED_SCORES.flat)[0, 1]
    print(f"mean gap {gap:.3f}, correlation {correlation:.3f}\n\nspec sens    TP    FN    FP  accuracy | published")
    for row, theirs in zip(np.reshape(rows, (5, 5))[::2, ::2].flat, PUBLISHED_ACCURACY.flat, strict=True):
        counts = f"{row.tp:5.1f} {row.fn:5.1f} {row.fp:5.1f}"
        print(f"{row.specificity:4} {row.sensitivity:4} {counts} {row.detection_accuracy:9.2f} | {theirs:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
