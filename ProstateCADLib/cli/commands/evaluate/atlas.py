"""The atlas methods on a labelled cohort, leaving one patient out: Dice, repeatability of volume and paired tests.

Cases with the same `patient` in the cohort's cases.csv are repeat scans, and are never atlases for each other.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ProstateCADLib.cli.commands.evaluate.segmentation import segmentation_report
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.cli.reporting import Sheet, add_report_options, check_output, report
from ProstateCADLib.segmentation.atlas import ATLAS_METHODS

if TYPE_CHECKING:
    from ProstateCADLib.evaluation.atlas import AtlasExperiment


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cohort", type=Path, metavar="COHORT", help="studies, each with a zones or gland label")
    parser.add_argument(
        "--within", metavar="COLUMN", help="take atlases only from cases with the same value here, such as site or day"
    )
    parser.add_argument(
        "--method", action="append", choices=ATLAS_METHODS, help="evaluate this one; may be repeated (default: all)"
    )
    add_report_options(parser)


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.evaluation.atlas import evaluate_atlas

    check_output(options)
    methods = options.method or list(ATLAS_METHODS)
    with progress_bar() as progress:
        experiment = evaluate_atlas(options.cohort, methods=methods, within=options.within, progress=progress)
    content = segmentation_report(experiment.result)
    content.headline = {"gland_dice": experiment.mean_dice()}
    if options.within:
        content.sheets.insert(1, Sheet("groups", f"Mean gland Dice by {options.within}", _by_group(experiment)))
    folds = [{"case": fold.case, "group": fold.group, "atlases": "; ".join(fold.atlases)} for fold in experiment.folds]
    content.sheets.append(Sheet("folds", "", folds, printed=False))
    report(options, content)


def _by_group(experiment: "AtlasExperiment") -> list[dict[str, Any]]:
    rows = []
    for group in dict.fromkeys(fold.group for fold in experiment.folds):
        cases = {fold.case for fold in experiment.folds if fold.group == group}
        rows.append({"group": group, "cases": len(cases)} | experiment.mean_dice(cases))
    return rows
