"""Train the four elastic nets on graded squares, cross-validated slide by slide."""

import argparse
from pathlib import Path

from ProstateCADLib.cli.commands.pathology._shared import tell
from ProstateCADLib.cli.options import add_output
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.outputs import check_free


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tables", type=Path, nargs="+", metavar="TABLE", help="training tables, or folders of them")
    add_output(parser, "MODEL", "the folder for the model")


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.pathology.regression.grading import read_graded
    from ProstateCADLib.pathology.regression.training import summary_of, to_model, train_nets

    check_free(options.output, overwrite=options.overwrite, folder=True)
    graded = read_graded(options.tables)
    with progress_bar() as progress:
        model = to_model(train_nets(graded, progress), graded, options.output.absolute().name)
    model.save(options.output, overwrite=options.overwrite)
    tell(summary_of(model), graded.warnings)
