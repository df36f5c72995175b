"""Choose squares at random to grade, and write their training table.

Open sample.xml in ImageScope or sample.geojson in QuPath, and fill in malignant_percent of training.csv.
"""

import argparse
from pathlib import Path

from ProstateCADLib.cli.commands.pathology._shared import add_cancer_class, tell
from ProstateCADLib.cli.options import add_output, add_seed, count
from ProstateCADLib.outputs import new_folder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("squares", type=Path, metavar="SQUARES", help="a folder from `features`")
    add_output(parser, "OUT", "the folder to write")
    parser.add_argument("--count", type=count, default=40, metavar="N", help="of squares (default: 40)")
    add_seed(parser)
    parser.add_argument(
        "--epithelium",
        type=Path,
        metavar="FILE",
        help="outlines of all malignant epithelium in those squares, to grade by",
    )
    add_cancer_class(parser)


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.pathology.annotations.files import read_cancer, write_for_viewers
    from ProstateCADLib.pathology.regression import grading
    from ProstateCADLib.pathology.squares_files import read_squares

    squares, warnings = read_squares(options.squares), tuple[str, ...]()
    chosen = grading.sample_squares(squares, options.count, options.seed)
    grades: dict[int, float | None] = dict.fromkeys(chosen)
    if options.epithelium:
        outlines, warnings = read_cancer(options.epithelium, squares.pixel_um, squares.size_um, options.cancer_class)
        grades = {index: grading.outlined_percent(squares, index, outlines) for index in chosen}
    with new_folder(options.output, overwrite=options.overwrite) as folder:
        grading.write_training_table(grading.training_rows(squares, grades), folder / "training.csv")
        write_for_viewers(grading.sample_regions(squares, chosen), squares.pixel_um, folder, "sample")
    tell(
        [f"{len(chosen)} squares are in {options.output / 'training.csv'}"],
        warnings,
    )
