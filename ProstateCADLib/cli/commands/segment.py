"""Outline the gland and its zones. The study needs only a T2W."""

import argparse
from pathlib import Path

from ProstateCADLib.cli.options import add_output, add_study, role_overrides
from ProstateCADLib.cli.progress_bar import progress_bar
from ProstateCADLib.errors import InputError
from ProstateCADLib.outputs import new_file

ENDINGS = (".nii.gz", ".nii", ".nrrd", ".mha")


def configure(parser: argparse.ArgumentParser) -> None:
    add_study(parser)
    add_output(parser, "ZONES", f"the label map to write ({', '.join(ENDINGS)}): 1 peripheral, 2 transition zone")
    parser.add_argument("--model", type=Path, metavar="PATH", help="a network to use instead of the shipped one")


def run(options: argparse.Namespace) -> None:
    import SimpleITK as sitk

    from ProstateCADLib.models.model import load_model
    from ProstateCADLib.prediction.inputs import required_t2w
    from ProstateCADLib.quality.coverage import check_resolution, check_view
    from ProstateCADLib.segmentation.zones import segment_zones
    from ProstateCADLib.study.reader import read_study

    if not options.output.name.endswith(ENDINGS):
        raise InputError(f"Cannot tell the format of {options.output}. End its name in one of {', '.join(ENDINGS)}.")
    with new_file(options.output, overwrite=options.overwrite) as draft, progress_bar() as progress:
        study = read_study(options.study, roles=("t2w",), overrides=role_overrides(options))
        t2w = required_t2w(study)
        check_resolution(t2w)
        zones = segment_zones(t2w, model=load_model(options.model) if options.model else None, progress=progress)
        warnings = (*zones.warnings, *check_view(t2w, zones.labels), *study.warnings)
        sitk.WriteImage(zones.labels, draft, useCompression=True)
    print(f"Gland {zones.gland_volume_ml:.0f} mL", *(f"Warning: {warning}" for warning in warnings), sep="\n")
