"""Train a model on a labelled cohort.

COHORT holds one folder for each study, with its labels beside the images, and optionally cases.csv.
It may also be the folder into which PI-CAI, Prostate158 or PROSTATEx was unpacked.
For the calculator it is a table with a row for each lesion or exam.
"""

from __future__ import annotations

import argparse
import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ProstateCADLib.cli.commands import _train_detector
from ProstateCADLib.cli.options import add_output, positive_number
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.errors import InputError, require_extra
from ProstateCADLib.outputs import check_free
from ProstateCADLib.prediction.names import EXTRAS, METHODS
from ProstateCADLib.progress import Progress

if TYPE_CHECKING:
    from ProstateCADLib.models.model import Model

CREDITS = {"name", "licence", "training_data", "field_strengths_t"}
CALCULATOR_OPTIONS = ("learner", "minutes", "inputs", "outcome", "folds_by")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cohort", type=Path, metavar="COHORT", help="a folder of labelled studies, or a table")
    add_output(parser, "MODEL", "the folder for the model")
    kinds = "; ".join(f"{name}: {meaning}" for name, meaning in METHODS.items())
    kinds += "; zones: the network that outlines the gland; calculator: the lesion calculator"
    parser.add_argument("--method", required=True, choices=EXTRAS, metavar="NAME", help=kinds)
    parser.add_argument("--name", help="the model's name, which results cite (default: that of its folder)")
    parser.add_argument("--credits", type=Path, metavar="FILE", help=f"JSON for the card: {', '.join(sorted(CREDITS))}")
    parser.add_argument(
        "--minutes",
        type=lambda text: 0 if text == "0" else positive_number(text),
        metavar="N",
        help="to train a network (default 60), or to search any other model's settings (1; a detector takes 0 too)",
    )
    _train_detector.configure(parser)
    zones = parser.add_argument_group("zones only")
    zones.add_argument("--start-from", type=Path, metavar="MODEL", help="go on from this model's weights")
    zones.add_argument("--encoder", type=Path, metavar="FILE", help="or begin with this ResNet-18 (safetensors)")
    add = parser.add_argument_group("calculator only").add_argument
    add("--learner", choices=("dart", "logistic"), default="dart", help="boosted trees (default), or regression")
    add("--inputs", nargs="+", default=(), metavar="NAME", help="use only these, named as in `prostatecad risk`")
    add("--outcome", metavar="COLUMN", help="yes and no, or grade groups (default: found by its heading)")
    add("--folds-by", metavar="COLUMN", help="leave out each centre, say, in turn (default: folds of patients)")


def run(options: argparse.Namespace) -> None:
    for method in (options.method, *options.members):
        require_extra(*EXTRAS[method], f"Training {method}")
    if options.minutes == 0 and {"zones", "unet", "calculator"} & {options.method, *options.members}:
        raise InputError("This method needs some time. Give --minutes above 0, or leave it out.")
    check_free(options.output, overwrite=options.overwrite, folder=True)
    credits = {"name": options.output.absolute().name} | (_read_credits(options.credits) if options.credits else {})
    credits["name"] = options.name or credits["name"]
    train = {"zones": _zones, "calculator": _calculator}.get(options.method, _train_detector.train)
    with progress_bar() as progress:
        model, given = train(options, progress)
    # Paths can name patients, so the card gets placeholders.
    command = shlex.join(["prostatecad", "train", "COHORT", "-o", "MODEL", "--method", options.method, *given])
    card = replace(model.card, training={"command": command, **model.card.training}, **credits)
    replace(model, card=card).save(options.output, overwrite=options.overwrite)
    _train_detector.tidy(options)
    print(json.dumps({"training": card.training, "figures": _without_curves(card.figures)}, indent=2))


def _zones(options: argparse.Namespace, progress: Progress) -> tuple[Model, list[str]]:
    from ProstateCADLib.models.model import load_model
    from ProstateCADLib.segmentation.training.recipe import train_zones
    from ProstateCADLib.study.datasets import read_labelled

    cases, minutes = read_labelled(options.cohort), options.minutes or 60
    start = load_model(options.start_from) if options.start_from else None
    model = train_zones(cases, minutes=minutes, start_from=start, encoder=options.encoder, progress=progress)
    begun = ["--start-from", "EARLIER"] if start else ["--encoder", "RESNET18"] if options.encoder else []
    return model, ["--minutes", f"{minutes:g}", *begun]


def _calculator(options: argparse.Namespace, progress: Progress) -> tuple[Model, list[str]]:
    from ProstateCADLib.prediction.calculator.training.recipe import train_calculator

    chosen, given = {name: value for name in CALCULATOR_OPTIONS if (value := getattr(options, name))}, []
    for name, value in chosen.items():
        given += [f"--{name.replace('_', '-')}", *(value if name == "inputs" else [str(value)])]
    return train_calculator(options.cohort, **chosen, progress=progress), given


def _without_curves(figures: Any) -> Any:
    is_table = isinstance(figures, dict)
    return {name: _without_curves(one) for name, one in figures.items() if name != "curves"} if is_table else figures


def _read_credits(path: Path) -> dict[str, Any]:
    try:
        credits = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}") from error
    if not isinstance(credits, dict) or not credits.keys() <= CREDITS:
        raise InputError(f"{path} must be a JSON object with some of the keys {', '.join(sorted(CREDITS))}.")
    return credits
