"""The zone network against expert outlines that it never saw.

python -m Testing.benchmarks.segmentation_experts split COHORT   # makes a cohort with a fifth of each site held out
prostatecad train COHORT -o MODEL --method zones …
python -m Testing.benchmarks.segmentation_experts score COHORT MODEL
"""

import csv
import sys
from collections import Counter
from pathlib import Path

from ProstateCADLib.grids import to_array
from ProstateCADLib.models.model import load_model
from ProstateCADLib.segmentation.atlas.cohort import label_file, read_t2w
from ProstateCADLib.segmentation.zones import segment_zones
from ProstateCADLib.study.cohort import read_cohort
from ProstateCADLib.study.masks import read_mask
from Testing.benchmarks.segmentation_accuracy import show, zone_scores
from Testing.resources import DATA


def split(cohort):
    Path(cohort).mkdir()
    seen, rows = Counter(), ["case,split"]
    for row in csv.DictReader((DATA / "gland" / "cases.csv").read_text().splitlines()):
        Path(cohort, row["case"]).symlink_to(DATA.resolve() / "gland" / row["case"])
        rows.append(f"{row['case']},{'test' if seen[row['site']] % 5 == 1 else 'train'}")
        seen[row["site"]] += 1
    Path(cohort, "cases.csv").write_text("\n".join(rows))


def score(cohort, model):
    model, scores = load_model(model), []
    for case in (case for case in read_cohort(cohort) if case.held_out):
        t2w = read_t2w(case)
        found, drawn = to_array(segment_zones(t2w, model=model).labels), to_array(read_mask(label_file(case), t2w))
        scores.append(zone_scores(found, drawn > 0, drawn if case.label_file("zones") else None))
        print(f"{case.folder.name:12}", *(f"{value:.3f}" for value in scores[-1]))
    show("held out", scores)


if __name__ == "__main__":
    {"split": split, "score": score}[sys.argv[1]](*sys.argv[2:])
