"""Features as files: a CSV for regions, and a NIfTI image for each voxel map."""

import json
import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.features.regions import RegionFeatures
from ProstateCADLib.features.voxels import VoxelFeatures, in_threads
from ProstateCADLib.grids import image_like, resample_labels, to_array
from ProstateCADLib.maps.status import Status
from ProstateCADLib.outputs import new_file, new_folder
from ProstateCADLib.progress import Progress, silent
from ProstateCADLib.study.volume_files import read_image
from ProstateCADLib.tables import write_csv


def read_maps(folder: Path, names: Collection[str]) -> dict[str, sitk.Image]:
    """Those of the named maps that a folder from `prostatecad maps` holds, with NaN where a fit failed."""
    maps = {name: read_image(path) for name in names if (path := folder / f"{name}.nii.gz").is_file()}
    if not maps:
        raise InputError(f"{folder} holds none of the maps {', '.join(names)}. Make them with `prostatecad maps`.")
    described = _described_maps(folder)
    for name, image in maps.items():
        if status := described.get(name, {}).get("status_map"):
            # ITK reads NaN in a NIfTI file as 0, which would pass a failed fit off as a measurement.
            failed = to_array(resample_labels(read_image(folder / f"{status}.nii.gz"), image)) != Status.FITTED
            values = to_array(image)
            maps[name] = image_like(np.where(failed & (values == 0), np.nan, values), image)
    return maps


def _described_maps(folder: Path) -> dict[str, dict[str, Any]]:
    path = folder / "maps.json"
    try:
        return {name: dict(entry) for name, entry in json.loads(path.read_bytes())["maps"].items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Make the maps again with `prostatecad maps`.") from error


def write_regions(regions: Sequence[RegionFeatures], path: Path, *, overwrite: bool = False) -> None:
    """A row for each region and a column for each feature. An undefined value is an empty cell."""
    names = list(dict.fromkeys(name for region in regions for name in region.values))
    by_slice = any(region.slice_index is not None for region in regions)
    rows = (
        [
            region.label,
            *[region.slice_index] * by_slice,
            *(None if math.isnan(value := region.values.get(name, math.nan)) else value for name in names),
            " ".join(region.warnings),
        ]
        for region in regions
    )
    with new_file(path, overwrite=overwrite) as draft:
        write_csv(draft, ["label", *["slice"] * by_slice, *names, "warnings"], rows)


def write_maps(
    maps: VoxelFeatures,
    folder: Path,
    *,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
) -> None:
    """One `<feature name>.nii.gz` for each feature."""
    with new_folder(folder, overwrite=overwrite) as draft:

        def write(name: str) -> None:
            sitk.WriteImage(maps.image(name), draft / f"{name}.nii.gz")

        in_threads(write, maps.names, workers, progress)
