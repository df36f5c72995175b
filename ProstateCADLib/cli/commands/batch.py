"""Analyse every study of a cohort, on all cores or on a Dask cluster.

OUT gets a folder of results for each case, summary.csv and lesions.csv. A second run does only what is missing or out
of date. The cohort's cases.csv, if it has one, has the columns case, psa and age, and may override series roles.
"""

import argparse
from pathlib import Path

from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.errors import InputError, ProstateCADError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cohort", type=Path, metavar="COHORT", help="a folder that holds a folder or zip for each study")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="the folder for the results")
    add("--overwrite", action="store_true", help="analyse up-to-date cases too; use an OUT that holds other things")
    add("--model", metavar="PATH", help="a detector, or the name of a shipped one, to use instead of the default")
    add("--zones-model", type=Path, metavar="PATH", help="a network to use instead of the shipped one")
    add("--own-zones", action="store_true", help="use the zones label beside a case's images, where there is one")
    add("--features", action="store_true", help="add each lesion's radiomic features to lesions.csv")
    add("--params", type=Path, metavar="FILE", help="the same, with the settings of a pyradiomics parameter file")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=int, metavar="N", help="processes to use, each with one thread (default: all cores)")
    where("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers see COHORT and OUT at the same paths")


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.service.batch.run import run_batch

    try:
        with progress_bar() as progress:
            report = run_batch(
                options.cohort,
                options.output,
                model=options.model,
                zones_model=options.zones_model,
                own_zones=options.own_zones,
                features=options.params or options.features,
                workers=options.workers,
                scheduler=options.scheduler,
                overwrite=options.overwrite,
                progress=progress,
            )
    except KeyboardInterrupt:
        raise ProstateCADError("interrupted. Run the same command to go on.") from None
    print(report)
    if report.failed:
        error = InputError if all(failure.is_bad_input for failure in report.failed.values()) else ProstateCADError
        raise error(f"Not every case could be analysed: {', '.join(report.failed)}. summary.csv says why.")
