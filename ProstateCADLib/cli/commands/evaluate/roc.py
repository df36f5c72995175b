"""ROC analysis, cut-offs, agreement and group comparisons, from a table with a row for each case or lesion.

By default the column named truth, label or outcome is the reference, and every other numeric column is a score.
"""

import argparse
from pathlib import Path

from ProstateCADLib.cli.options import finite_number, fraction
from ProstateCADLib.cli.reporting import add_report_options, check_output, report
from ProstateCADLib.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="a CSV or Excel table")
    parser.add_argument("--by", metavar="COLUMN", help="also analyse each subset, such as training and test, or zones")
    scores = parser.add_argument_group("ROC analysis")
    scores.add_argument("--truth", default="truth", metavar="COLUMN", help="the reference")
    scores.add_argument("--positive", metavar="VALUE", help="the truth of a positive, unless 1, yes, malignant or so")
    scores.add_argument("--scores", nargs="+", action="extend", metavar="COLUMN", help="the columns to analyse")
    scores.add_argument("--lower", nargs="+", default=[], metavar="COLUMN", help="scores that are low in positives")
    scores.add_argument("--specificity", type=fraction, nargs="+", default=[0.9], metavar="P", help="of fixed cut-offs")
    scores.add_argument("--threshold", type=finite_number, nargs="+", default=[], metavar="T", help="your own cut-offs")
    instead = parser.add_argument_group("other analyses")
    one_of = instead.add_mutually_exclusive_group()
    one_of.add_argument("--counts", type=int, nargs=4, metavar=("TP", "FN", "TN", "FP"), help="accuracy, without FILE")
    one_of.add_argument("--kappa", nargs=2, metavar="COLUMN", help="agreement of two columns of categories")
    one_of.add_argument("--icc", nargs="*", metavar="COLUMN", help="agreement of raters (default: all numeric columns)")
    one_of.add_argument("--groups", metavar="COLUMN", help="compare every other column between these groups")
    instead.add_argument("--order", nargs="+", default=[], metavar="VALUE", help="for --kappa: categories, low to high")
    instead.add_argument(
        "--categorical", nargs="+", default=[], metavar="COLUMN", help="for --groups: coded categories"
    )
    add_report_options(parser)


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.cli.commands.evaluate import _roc_report as reports
    from ProstateCADLib.evaluation.columns import ALIASES, truth_column
    from ProstateCADLib.evaluation.score_table import rater_columns
    from ProstateCADLib.tables import read_table

    check_output(options)
    if bool(options.counts) == bool(options.file):
        raise InputError("Give either a table or --counts TP FN TN FP.")
    if options.counts:
        report(options, reports.counts_report(options.counts))
        return
    table = read_table(options.file, aliases=ALIASES)
    options.truth = truth_column(table) if options.truth == "truth" else options.truth
    if options.kappa:
        content = reports.kappa_report(table, options.kappa[0], options.kappa[1], options.order)
    elif options.icc is not None:
        content = reports.icc_report(table, options.icc)
    elif options.groups:
        content = reports.groups_report(table, options.groups, options.by, options.categorical)
    elif options.truth in table:
        content = reports.roc_report(table, options)
    elif options.truth == "truth" and len(rater_columns(table)) > 1:
        content = reports.icc_report(table, [])
        content.notes.append("The table has raters and no truth column, so this is their agreement.")
    else:
        found = ", ".join(table.header[:30])
        raise InputError(f"{table.path} has no column '{options.truth}'. Name one of these with --truth: {found}.")
    report(options, content)
