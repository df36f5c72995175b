"""Draws the T2W's edges and gland over each real study's ADC, before and after registration: give a PNG's name."""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from ProstateCADLib.grids import resample, to_array
from ProstateCADLib.registration.study_alignment import align_diffusion
from Testing.registration.real import real_studies
from Testing.resources import DATA

REACH_MM = 36


def draw(path):
    studies = real_studies(DATA)
    figure = Figure(figsize=(2.6 * len(studies), 10.8), layout="constrained")
    for column, (number, (study, gland)) in zip(figure.subplots(4, len(studies)).T, studies.items(), strict=True):
        mask, reach = to_array(gland) > 0, round(REACH_MM / study.t2w.GetSpacing()[0])
        z, y, x = np.argwhere(mask).mean(axis=0).round().astype(int)
        view = np.s_[z, y - reach : y + reach, x - reach : x + reach]
        panels = {f"{number} T2W": study.t2w, "scanner": resample(study.adc, study.t2w)}
        for method in ("affine", "bspline"):
            result = align_diffusion(study, gland, method=method)
            panels[f"{method}, {result.movement_mm:.1f} mm"] = resample(study.adc, study.t2w, result.transform)
            print(number, method, f"{result.movement_mm:.2f} mm", result.warning or "")
        t2w = ndimage.gaussian_filter(to_array(study.t2w)[view], 2)
        for axes, (title, image) in zip(column, panels.items(), strict=True):
            axes.imshow(to_array(image)[view], cmap="gray")
            axes.contour(t2w, [np.percentile(t2w[mask[view]], 65)], colors="orange", linewidths=0.5)
            axes.contour(mask[view], [0.5], colors="cyan", linewidths=0.6)
            axes.set_title(title)
            axes.axis("off")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    draw(sys.argv[1])
