"""The sagittal and coronal T2W, which readers look at and no model does."""

from collections.abc import Mapping
from pathlib import Path

import SimpleITK as sitk

from ProstateCADLib.progress import Progress, portion, silent
from ProstateCADLib.study.inventory import open_inventory
from ProstateCADLib.study.picks import Pick
from ProstateCADLib.study.reader import load_selection
from ProstateCADLib.study.selection import select
from ProstateCADLib.study.series import Kind


def read_other_planes(
    path: Path, overrides: Mapping[str, str], progress: Progress = silent
) -> tuple[sitk.Image | None, dict[str, sitk.Image]]:
    """The axial T2W, and by plane the latest T2W across it in the same examination."""
    with open_inventory(path, portion(progress, 0, 0.7)) as inventory:
        selection = select(inventory, ("t2w",), overrides)
        usable = [one for one in selection.exam if one.kind is Kind.T2W and one.volumes and not one.fault]
        latest = {one.grid.plane: one for one in sorted(usable, key=lambda one: one.order)}
        latest.pop("axial", None)
        images = {plane: Pick(((one, one.volumes[0]),), "").image() for plane, one in latest.items()}
        return load_selection(selection, portion(progress, 0.7, 1)).t2w, images
