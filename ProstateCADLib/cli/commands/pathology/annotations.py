"""Convert annotations between ImageScope XML and QuPath GeoJSON."""

import argparse
from pathlib import Path

from ProstateCADLib.cli.options import add_output
from ProstateCADLib.outputs import new_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=".xml, .geojson or .json")
    add_output(parser, "FILE", "the file to write; its ending gives the format")


def run(options: argparse.Namespace) -> None:
    from ProstateCADLib.pathology.annotations.files import is_xml, read_annotations, write_annotations
    from ProstateCADLib.pathology.annotations.regions import layer_names

    is_xml(options.output)
    regions, pixel_um = read_annotations(options.file)
    with new_file(options.output, overwrite=options.overwrite) as draft:
        write_annotations(regions, draft, pixel_um)
    print(f"{len(regions)} regions: {layer_names(regions)}")
