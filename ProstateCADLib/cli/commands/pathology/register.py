"""Align an IHC slide with its H&E slide, rigidly and at any turn.

The SimpleITK transform takes points of the H&E slide to the IHC slide, in micrometres from each top left corner.
"""

import argparse
from pathlib import Path

from ProstateCADLib.cli.commands.pathology._shared import add_pixel_size, check_picture, tell
from ProstateCADLib.cli.options import add_output
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.outputs import check_free, new_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("he", type=Path, metavar="HE", help="a whole slide or a plain image")
    parser.add_argument("ihc", type=Path, metavar="IHC", help="the slide of the next section")
    add_output(parser, "T.tfm", "the transform to write (.tfm, .txt or .h5)")
    add_pixel_size(parser, pair=True)
    parser.add_argument("--overlay", type=Path, metavar="FILE.png", help="also write a chequerboard of the two")


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.pathology.alignment.register import register_pair, to_transform
    from ProstateCADLib.pathology.slides import open_pair
    from ProstateCADLib.registration.transforms import check_ending, save_transform

    check_ending(options.output)
    for output in filter(None, (options.output, options.overlay)):
        check_free(output, overwrite=options.overwrite, folder=False)
    if options.overlay:
        check_picture(options.overlay)
    he, ihc = open_pair(options.he, options.ihc, options.pixel_size, options.ihc_pixel_size)
    with progress_bar() as progress:
        alignment = register_pair(he, ihc, progress)
    if options.overlay:
        from ProstateCADLib.pathology.pictures import chequerboard

        with new_file(options.overlay, overwrite=options.overwrite) as draft:
            chequerboard(he, ihc, alignment.matrix).save(draft)
    save_transform(to_transform(alignment.matrix), options.output, overwrite=options.overwrite)
    tell([alignment.summary], alignment.warnings)
