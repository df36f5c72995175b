"""Plan a reader study without a pilot: power, and the cases needed for each number of readers.

With a pilot study, use `evaluate readers FILE --effect D`, which measures what has to be guessed here.
"""

import argparse
from typing import Any

from ProstateCADLib.cli.options import count, finite_number, fraction, positive_number
from ProstateCADLib.cli.reporting import Report, Sheet, add_report_options, check_output, report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.ArgumentDefaultsHelpFormatter
    parser.add_argument("--effect", type=fraction, default=0.05, metavar="D", help="the difference to detect")
    parser.add_argument("--power", type=fraction, default=0.8, metavar="P", help="the power wanted")
    parser.add_argument("--readers", type=count, nargs="+", metavar="N", help="numbers of readers; else 3 to 20")
    parser.add_argument("--cases", type=count, metavar="N", help="also give the power with this many cases")
    guesses = parser.add_argument_group("guesses")
    guesses.add_argument("--auc", type=fraction, default=0.75, metavar="A", help="the readers' mean AUC")
    guesses.add_argument("--prevalence", type=fraction, default=0.5, metavar="P", help="the share of positive cases")
    guesses.add_argument(
        "--effect-sd", type=finite_number, default=0.02, metavar="SD", help="of the true difference, between readers"
    )
    guesses.add_argument("--r1", type=fraction, default=0.5, metavar="R", help="correlation of one reader's two AUCs")
    guesses.add_argument(
        "--r2-minus-r3",
        type=finite_number,
        default=0.05,
        metavar="R",
        help="of two readers, within less across modality",
    )
    guesses.add_argument(
        "--standard-error",
        type=positive_number,
        metavar="SE",
        help="of any difference: give its Z test's power instead",
    )
    add_report_options(parser)


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.evaluation.readers import power

    check_output(options)
    if options.standard_error:
        result = {"power": power.z_test_power(options.effect, options.standard_error)}
        report(options, Report(result, [Sheet("z_test", "Two-sided Z test at 5%", [result], in_json=False)]))
        return
    guesses = {name: getattr(options, name) for name in ("auc", "prevalence", "effect_sd", "r1", "r2_minus_r3")}
    components = power.conjectured_components(
        options.auc, options.prevalence, options.effect_sd**2 / 2, options.r1, options.r2_minus_r3
    )
    rows: list[dict[str, Any]] = []
    counts = options.readers or power.READER_COUNTS
    plans = [power.plan(components, readers, options.effect, options.power) for readers in counts]
    for plan in plans:
        rows.append(dict(vars(plan)))
        if options.cases:
            rows[-1][f"power_with_{options.cases}_cases"] = power.power(
                components, plan.readers, options.cases, options.effect
            )
    title = f"Cases needed for power {options.power:g} to detect a difference of {options.effect:g}"
    sheets = [Sheet("guesses", "Assumed", [guesses]), Sheet("sample_size", title, rows)]
    report(options, Report(sheets=sheets, notes=power.shortfall(plans)))
