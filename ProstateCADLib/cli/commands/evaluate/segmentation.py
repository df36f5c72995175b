"""Dice, surface distances and volume error; repeatability of volume; paired tests between methods.

Each side is a label map, a folder of them, a cohort or a folder of `analyze` outputs. Cases are paired by name.
Labels 1 and 2 are the peripheral and transition zones, and any label is the gland.
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ProstateCADLib.cli.commands.evaluate._arguments import add_case_options
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.cli.reporting import Report, Sheet, add_report_options, check_output, report

if TYPE_CHECKING:
    from ProstateCADLib.evaluation.segmentation import SegmentationResult

MEASURES = ("dice", "hausdorff95_mm", "mean_surface_distance_mm", "hausdorff_mm")
VOLUMES = ("volume_ml", "volume_error_ml", "absolute_volume_error_percent")
RANGES = {"dice": (0, 1), "volume_error_ml": ()}
PLOTTED = {"dice": "Dice", "hausdorff95_mm": "95% Hausdorff distance (mm)", "volume_ml": "volume (mL)"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", type=Path, metavar="TRUTH", help="the reference, or the only method with --repeats")
    parser.add_argument("predictions", type=Path, nargs="*", metavar="PREDICTION", help="one for each method")
    parser.add_argument(
        "--repeats", type=Path, metavar="TABLE", help="case and patient (default: the cohort's cases.csv)"
    )
    add_case_options(parser)
    add_report_options(parser)


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.evaluation.segmentation import REFERENCE, evaluate_segmentation

    check_output(options)
    names = [path.resolve().name for path in options.predictions]
    if len({REFERENCE, *names}) <= len(names):
        names = [f"{number}: {path}" for number, path in enumerate(options.predictions, 1)]
    with progress_bar() as progress:
        result = evaluate_segmentation(
            options.truth,
            dict(zip(names, options.predictions, strict=True)),
            repeats=options.repeats,
            common=options.common,
            workers=options.workers,
            progress=progress,
        )
    report(options, segmentation_report(result))


def segmentation_report(result: "SegmentationResult") -> Report:
    from ProstateCADLib.evaluation.plots.distributions import box_plots
    from ProstateCADLib.evaluation.segmentation import EXCELLENT_CV

    accuracy = [row for row in _means(result.scores, MEASURES) if row["dice"]]
    repeatability = _means(result.repeatability, ["volume_cv"], unit="patients")
    for row in repeatability:
        row["excellent"] = row["volume_cv"].value <= EXCELLENT_CV
    tests = [{"structure": structure, **vars(test)} for structure, found in result.tests.items() for test in found]
    first = {row["structure"]: row["dice"].value for row in accuracy if row["method"] == accuracy[0]["method"]}
    sheets = [
        Sheet("accuracy", "Accuracy, mean (95% interval)", accuracy),
        Sheet("volumes", "Volume, mean (95% interval)", _means(result.scores, VOLUMES)),
        Sheet("repeatability", f"Volume CV over repeat scans; at most {EXCELLENT_CV} is excellent", repeatability),
        Sheet("paired_tests", "Paired t-tests by patient, adjusted by Benjamini-Hochberg", tests),
        Sheet("cases", "", result.scores, printed=False),
        Sheet("patients", "", result.repeatability, printed=False),
    ]
    boxes: dict[str, dict[str, list[float]]] = {}
    plotted: list[tuple[Sequence[Any], str, str]] = [
        *((result.scores, *pair) for pair in PLOTTED.items()),
        (result.repeatability, "volume_cv", "volume CV"),
    ]
    for rows, measure, title in plotted:
        for one in rows:
            if (value := getattr(one, measure)) is not None:
                boxes.setdefault(f"{one.structure}: {title}", {}).setdefault(one.method, []).append(value)
    return Report({"dice": first}, sheets, {"box_plots": partial(box_plots, boxes)}, notes=[*result.notes])


def _means(rows: Sequence[Any], measures: Sequence[str], unit: str = "cases") -> list[dict[str, Any]]:
    from ProstateCADLib.evaluation.comparisons import mean_estimate

    groups: dict[tuple[str, str], list[Any]] = {}
    for row in rows:
        groups.setdefault((row.structure, row.method), []).append(row)
    return [
        {"structure": structure, "method": method, unit: len(group)}
        | {
            name: mean_estimate([x for row in group if (x := getattr(row, name)) is not None], *RANGES.get(name, (0,)))
            for name in measures
        }
        for (structure, method), group in groups.items()
    ]
