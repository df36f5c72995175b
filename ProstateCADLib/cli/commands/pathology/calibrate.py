"""Measure your laboratory's colours on control slides.

What is not given keeps its default: the thesis's stain vectors, and H&E ranges set for each slide.
"""

import argparse
from pathlib import Path

from ProstateCADLib.cli.commands.pathology._shared import add_pixel_size
from ProstateCADLib.cli.options import add_output, positive_number
from ProstateCADLib.errors import InputError
from ProstateCADLib.outputs import new_file

CONTROLS = {"brown": "DAB", "red": "Fast Red", "blue": "haematoxylin"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "FILE.json", "the colours to write")
    parser.add_argument(
        "--he", type=Path, nargs=2, metavar=("SLIDE", "FILE"), help="with regions named nuclei, cytoplasm and stroma"
    )
    for name, stain in CONTROLS.items():
        parser.add_argument(f"--{name}", type=Path, metavar="SLIDE", help=f"stained with {stain} alone")
    for name in ("brown", "red"):
        parser.add_argument(
            f"--{name}-threshold",
            type=positive_number,
            metavar="OD",
            help=f"from which a pixel is {name} (default: 0.25)",
        )
    add_pixel_size(parser)


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.pathology.annotations.files import read_on_slide
    from ProstateCADLib.pathology.colours.sampling import measured_stains, sampled_ranges
    from ProstateCADLib.pathology.colours.settings import Colours, write_colours
    from ProstateCADLib.pathology.colours.stains import Stains
    from ProstateCADLib.pathology.slides import open_slide

    given = {name: value for name, value in vars(options).items() if value}
    controls = {name: open_slide(given[name], options.pixel_size) for name in CONTROLS if name in given}
    thresholds = {name: value for name, value in given.items() if name.endswith("_threshold")}
    if not (options.he or controls or thresholds):
        raise InputError("There is nothing to measure. Give --he, --brown, --red, --blue or a threshold.")
    with new_file(options.output, overwrite=options.overwrite) as draft:
        ranges = None
        if options.he:
            he = open_slide(options.he[0], options.pixel_size)
            ranges = sampled_ranges(he, read_on_slide(options.he[1], he.pixel_um, he.size_um))
        write_colours(Colours(ranges, measured_stains(controls, Stains(**thresholds))), draft)
