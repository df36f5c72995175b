"""Measure the seven features in each 0.25 mm² square of a pair of slides."""

import argparse
from dataclasses import replace
from pathlib import Path

from ProstateCADLib.cli.commands.pathology._shared import add_cancer_class, add_colours, add_pixel_size, tell
from ProstateCADLib.cli.options import add_output
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.errors import InputError
from ProstateCADLib.outputs import new_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("he", type=Path, metavar="HE", help="a whole slide or a plain image")
    parser.add_argument("ihc", type=Path, nargs="?", metavar="IHC", help="without it, only the three features of H&E")
    add_output(parser, "SQUARES", "the folder to write")
    add_pixel_size(parser, pair=True)
    parser.add_argument(
        "--transform", type=Path, metavar="T.tfm", help="from `register` (default: align the slides now)"
    )
    parser.add_argument(
        "--cancer", type=Path, metavar="FILE", help="ImageScope XML or QuPath GeoJSON, drawn on the H&E"
    )
    add_cancer_class(parser)
    parser.add_argument("--exclude", type=Path, metavar="FILE", help="folds and other artefacts, drawn on the IHC")
    add_colours(parser)
    parser.add_argument("--name", help="of the pair in tables (default: the H&E file's)")


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.pathology.alignment.register import read_matrix
    from ProstateCADLib.pathology.colours.settings import read_colours
    from ProstateCADLib.pathology.measuring import Annotations, measure_squares
    from ProstateCADLib.pathology.slides import open_slides
    from ProstateCADLib.pathology.squares_files import write_squares

    if not options.ihc and (options.transform or options.ihc_pixel_size):
        raise InputError("--transform and --ihc-pixel-size are for an IHC slide. Give it after the H&E slide.")
    if options.cancer_class and not options.cancer:
        raise InputError("--cancer-class chooses from annotations. Give them with --cancer.")
    with new_folder(options.output, overwrite=options.overwrite) as folder, progress_bar() as progress:
        squares = measure_squares(
            *open_slides(options.he, options.ihc, options.pixel_size, options.ihc_pixel_size),
            Annotations(options.cancer, options.exclude, options.cancer_class),
            to_ihc=read_matrix(options.transform) if options.transform else None,
            colours=read_colours(options.colours),
            progress=progress,
        )
        write_squares(replace(squares, name=options.name or squares.name), folder)
    tell([squares.summary], squares.warnings)
