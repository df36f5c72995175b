"""The network's gland volume over two real scans, simulated rescans, and slices of 1 to 5 mm. Takes a MODEL, if any."""

import sys

import numpy as np

from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.grids import resample_labels, to_array
from ProstateCADLib.models.model import load_model
from ProstateCADLib.segmentation.zones import segment_zones
from ProstateCADLib.study.reader import read_study
from Testing.resources import DATA
from Testing.segmentation.rescans import rescanned, with_slices

OTHERS = ("0000", "0002", "0004", "0007", "0218")
RESCANS = 4
THICKNESSES_MM = (1, 2, 4, 5)


def required_t2w(study, **overrides):
    return read_study(DATA / "studies" / f"ProstateX-{study}.zip", roles=("t2w",), overrides=overrides).t2w


def main(model=None):
    def show_cv(name, outlines):
        volumes = [zones.gland_volume_ml for zones in outlines]
        cv = np.std(volumes, ddof=1) / np.mean(volumes)
        print(f"{name:26}{cv:7.3f}  " + " ".join(f"{volume:6.1f}" for volume in volumes), flush=True)
        return cv

    print(f"{'scans':26}{'CV':>7}  volumes (mL)")
    show_cv("0001, series 6 and 10", [segment_zones(required_t2w("0001", t2w=n), model=model) for n in ("6", "10")])
    cvs, by_thickness = [], {thickness: [] for thickness in THICKNESSES_MM}
    for study in OTHERS:
        t2w = required_t2w(study)
        first = segment_zones(t2w, model=model)
        again = [segment_zones(rescanned(t2w, [int(study), seed]), model=model) for seed in range(RESCANS)]
        cvs.append(show_cv(f"{study} and {RESCANS} rescans", [first, *again]))
        for thickness, rows in by_thickness.items():
            zones = segment_zones(with_slices(t2w, thickness), model=model)
            overlap = dice(to_array(resample_labels(zones.gland, t2w)) > 0, to_array(first.gland) > 0)
            rows.append((overlap, zones.gland_volume_ml / first.gland_volume_ml - 1))
    print(f"{'mean over rescans':26}{np.mean(cvs):7.3f}\n\nAgainst the outline on the acquired slices")
    print(f"{'slice':8}{'mean Dice':>10}{'worst':>8}{'mean volume':>13}{'worst':>8}")
    for thickness, rows in by_thickness.items():
        overlaps, changes = np.transpose(rows)
        worst = max(changes, key=abs)
        print(f"{thickness} mm    {overlaps.mean():10.3f}{overlaps.min():8.3f}{changes.mean():+13.1%}{worst:+8.1%}")


if __name__ == "__main__":
    main(*map(load_model, sys.argv[1:]))
