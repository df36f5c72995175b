"""Train a model on a labelled cohort.

COHORT holds one folder for each study, with its labels beside the images, and optionally cases.csv.
For the calculator it is a table with a row for each lesion or exam.
"""

import argparse
import importlib.util
import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from ProstateCADLib.cli.options import add_output, positive_number
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.errors import InputError, ProstateCADError
from ProstateCADLib.outputs import check_free

EXTRAS = {
    "voxel": ("train", ["onnx"]),
    "zones": ("train-networks", ["onnx", "torch"]),
    "calculator": ("train", ["onnx", "xgboost"]),
}
"""By method: the extra that it needs, and that extra's packages."""
CREDITS = {"name", "licence", "training_data", "field_strengths_t"}
CALCULATOR_OPTIONS = ("learner", "minutes", "inputs", "outcome", "folds_by")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cohort", type=Path, metavar="COHORT")
    add_output(parser, "MODEL", "the folder for the model")
    parser.add_argument("--method", required=True, choices=EXTRAS, help="lesion detector, zone network or calculator")
    parser.add_argument("--credits", type=Path, metavar="FILE", help=f"JSON for the card: {', '.join(sorted(CREDITS))}")
    parser.add_argument(
        "--minutes", type=positive_number, metavar="N", help="to train zones (default 60), or tune a calculator (1)"
    )
    zones = parser.add_argument_group("zones only")
    zones.add_argument("--start-from", type=Path, metavar="MODEL", help="go on from this model's weights")
    add = parser.add_argument_group("calculator only").add_argument
    add("--learner", choices=("dart", "logistic"), default="dart", help="boosted trees (default), or regression")
    add("--inputs", nargs="+", default=(), metavar="NAME", help="use only these, named as in `prostatecad risk`")
    add("--outcome", metavar="COLUMN", help="yes and no, or grade groups (default: found by its heading)")
    add("--folds-by", metavar="COLUMN", help="leave out each centre, say, in turn (default: folds of patients)")


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.models.model import load_model
    from ProstateCADLib.study.cohort import read_cohort

    extra, packages = EXTRAS[options.method]
    if missing := [package for package in packages if not importlib.util.find_spec(package)]:
        raise ProstateCADError(
            f"Training {options.method} needs {' and '.join(missing)}. Install the command outside Slicer "
            f'with that extra: pip install ".[{extra}]" in the ProstateCAD folder.'
        )
    check_free(options.output, overwrite=options.overwrite, folder=True)
    credits = {"name": options.output.absolute().name} | (_read_credits(options.credits) if options.credits else {})
    # Paths can name patients, so the card gets placeholders.
    command = f"prostatecad train COHORT -o MODEL --method {options.method}"
    with progress_bar() as progress:
        if options.method == "zones":
            from ProstateCADLib.segmentation.training.recipe import train_zones

            cases, minutes = read_cohort(options.cohort), options.minutes or 60
            start = load_model(options.start_from) if options.start_from else None
            model = train_zones(cases, minutes=minutes, start_from=start, progress=progress)
            command += f" --minutes {minutes:g}" + " --start-from EARLIER" * bool(start)
        elif options.method == "calculator":
            from ProstateCADLib.prediction.calculator.training.recipe import train_calculator

            chosen = {name: value for name in CALCULATOR_OPTIONS if (value := getattr(options, name))}
            model = train_calculator(options.cohort, **chosen, progress=progress)
            for name, value in chosen.items():
                command += f" --{name.replace('_', '-')} {shlex.join(value if name == 'inputs' else [str(value)])}"
        else:
            from ProstateCADLib.prediction.training.recipe import train_detector

            model = train_detector(read_cohort(options.cohort), progress)
    card = replace(model.card, training={"command": command, **model.card.training}, **credits)
    replace(model, card=card).save(options.output, overwrite=options.overwrite)
    print(json.dumps({"training": card.training, "figures": card.figures}, indent=2))


def _read_credits(path: Path) -> dict[str, Any]:
    try:
        credits = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}") from error
    if not isinstance(credits, dict) or not credits.keys() <= CREDITS:
        raise InputError(f"{path} must be a JSON object with some of the keys {', '.join(sorted(CREDITS))}.")
    return credits
