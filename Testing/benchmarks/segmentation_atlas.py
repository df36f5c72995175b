"""The four atlas methods on the expert-labelled cohort, leaving one out within each site."""

import time

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.evaluation.atlas import evaluate_atlas
from ProstateCADLib.segmentation.atlas import ATLAS_METHODS
from Testing.resources import DATA

TUNED_ON = {f"isbi-{number:02}" for number in (1, 3, 5, 9, 11, 13, 15, 21, 23, 25, 29, 31)}
"""The registration's and the fusion's settings were chosen on these."""


def main():
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    start = time.process_time()
    experiment = evaluate_atlas(DATA / "gland", within="site")
    seconds = time.process_time() - start
    unseen = [fold for fold in experiment.folds if fold.case not in TUNED_ON]
    cases = {fold.case for fold in unseen}
    rows = {site: {fold.case for fold in unseen if fold.group == site} for site in sorted({f.group for f in unseen})}
    rows |= {"All that were not tuned on": cases, "Tuned on": TUNED_ON}

    def show(name, count, values):
        print(f"{name:38}{count:6}" + "".join(f"{value:9.3f}" for value in values))

    def dice(structure, method):
        scores = [one for one in experiment.result.scores if (one.structure, one.method) == (structure, method)]
        return [one.dice for one in scores if one.case in cases]

    print(f"{'Mean gland Dice':38}{'cases':>6}" + "".join(f"{method:>9}" for method in ATLAS_METHODS))
    for name, members in rows.items():
        show(name, len(members), experiment.mean_dice(members).values())
    summaries = {
        "Gland, half the 95% interval": ("gland", lambda values: 1.96 * np.std(values, ddof=1) / len(values) ** 0.5),
        "Gland, median": ("gland", np.median),
        "Gland, worst that was outlined": ("gland", lambda values: min(filter(None, values))),
        "Peripheral zone, mean": ("PZ", np.mean),
        "Transition zone, mean": ("TZ", np.mean),
    }
    for name, (structure, summary) in summaries.items():
        show(name, len(dice(structure, "atlas-a")), [summary(dice(structure, method)) for method in ATLAS_METHODS])
    print("Lowest by atlas-c:", np.sort(dice("gland", "atlas-c"))[:8].round(2))
    print(*experiment.result.notes, f"{seconds:.0f} CPU s", sep="\n")


if __name__ == "__main__":
    main()
