"""Make the report and the DICOM objects again from a result folder, with a reader's review if there is one."""

import argparse
from pathlib import Path

from ProstateCADLib.cli.options import add_output, add_study, role_overrides
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.outputs import check_free


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="the output folder of `analyze`")
    add_study(parser)
    add_output(parser, "OUT", "the folder for report.pdf, report.txt and dicom/; it may be RESULT, with --overwrite")
    parser.add_argument("--review", type=Path, metavar="FILE", help="a reader's review.json of this study")


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.export.reopen import reopen_analysis
    from ProstateCADLib.export.results import write_report
    from ProstateCADLib.export.text import report_text
    from ProstateCADLib.review.stored import read_review

    check_free(options.output, overwrite=options.overwrite, folder=True)
    review = read_review(options.review) if options.review else None
    with progress_bar() as progress:
        analysis = reopen_analysis(options.result, options.study, overrides=role_overrides(options), progress=progress)
    write_report(analysis, options.output, review=review, overwrite=options.overwrite)
    print(report_text(analysis, review), end="")
