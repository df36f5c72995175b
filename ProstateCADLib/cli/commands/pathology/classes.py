"""Draw one field of a slide beside the class of each pixel, to check the colours."""

import argparse
from pathlib import Path

from ProstateCADLib.cli.commands.pathology._shared import add_colours, add_pixel_size, check_picture
from ProstateCADLib.cli.options import add_output, finite_number
from ProstateCADLib.outputs import new_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slide", type=Path, metavar="SLIDE", help="a whole slide or a plain image")
    add_output(parser, "FILE.png", "the picture to write")
    parser.add_argument("--ihc", action="store_true", help="the slide is IHC, and not H&E")
    parser.add_argument(
        "--at",
        type=finite_number,
        nargs=2,
        metavar=("X", "Y"),
        help="the field's middle in pixels (default: the tissue's)",
    )
    add_pixel_size(parser)
    add_colours(parser)


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.pathology.colours.settings import read_colours
    from ProstateCADLib.pathology.pictures import class_picture
    from ProstateCADLib.pathology.slides import open_slide

    check_picture(options.output)
    with new_file(options.output, overwrite=options.overwrite) as draft:
        slide = open_slide(options.slide, options.pixel_size)
        middle_um = slide.pixel_um * options.at if options.at else None
        class_picture(slide, read_colours(options.colours), is_ihc=options.ihc, middle_um=middle_um).save(draft)
