"""Reading the volumes of a case, and bringing them on to one grid without losing any of either."""

import gzip
import os
import struct
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array, positions_lps, resample_labels, same_grid
from ProstateCADLib.progress import Progress
from ProstateCADLib.study.files import READ_ERRORS, plain_file
from ProstateCADLib.study.limits import MAX_VOLUME_VOXELS
from ProstateCADLib.study.volume_files import read_image, read_volume_header, volume_suffix

Result = TypeVar("Result")
Box = tuple[slice, ...]


def read_volume(path: Path) -> sitk.Image:
    """A mask or a map of scores, on its own grid."""
    if path.name.lower().endswith(".seg.nrrd") or not volume_suffix(path.name):
        from ProstateCADLib.study.masks import read_mask
        from ProstateCADLib.study.segments import read_segmentation

        return read_mask(path, read_segmentation(path).layers[0])
    image = _read_if_checksum_holds(path) if path.name.lower().endswith(".nii.gz") else None
    return read_image(path) if image is None else image


def view(image: sitk.Image) -> Array:
    """The voxels without a copy, valid only while the image is."""
    return np.asarray(sitk.GetArrayViewFromImage(image))


def on_one_grid(images: Mapping[Path, sitk.Image]) -> dict[Path, sitk.Image]:
    """By position, on the finest of their grids, widened to hold them all."""
    (first_path, first), *rest = images.items()
    if all(same_grid(first, image) for _, image in rest):
        return dict(images)
    for path, image in rest:
        corners = _corner_indices(image, first)
        apart = (corners.max(axis=0) < 0).any() or (corners.min(axis=0) > np.subtract(first.GetSize(), 1)).any()
        if apart or (_has_no_geometry(image) != _has_no_geometry(first) and image.GetSize() == first.GetSize()):
            raise InputError(
                f"{path} and {first_path} lie at different positions, or one was saved without its position. "
                "Check that they are of one case, and save both with the image's origin, spacing and direction."
            )
    finest = min(images.values(), key=lambda image: round(float(np.prod(image.GetSpacing())), 4))
    corners = np.concatenate([_corner_indices(image, finest) for image in images.values()])
    start, end = np.ceil(corners.min(axis=0)), np.floor(corners.max(axis=0))
    if np.prod(end - start + 1) > MAX_VOLUME_VOXELS:
        raise InputError(f"{first_path} and its partner differ too much in extent. Check their voxel sizes.")
    grid = sitk.Image([int(size) for size in end - start + 1], sitk.sitkUInt8)
    grid.SetSpacing(finest.GetSpacing())
    grid.SetDirection(finest.GetDirection())
    grid.SetOrigin(finest.TransformContinuousIndexToPhysicalPoint(start.tolist()))
    return {path: resample_labels(image, grid) for path, image in images.items()}


def bounding_box(*arrays: Array, margin: int = 0) -> Box:
    """The smallest box round everything that is not zero; a corner voxel if there is nothing."""
    filled = arrays[0] != 0
    for array in arrays[1:]:
        filled |= array != 0
    box = []
    for _ in range(filled.ndim):
        used = np.flatnonzero(filled.reshape(len(filled), -1).any(axis=1))
        first, last = (int(used[0]), int(used[-1])) if len(used) else (0, 0)
        box.append(slice(max(first - margin, 0), last + 1 + margin))
        filled = filled[box[-1]].any(axis=0)
    return tuple(box)


def check_scores(scores: Array, path: Path | str) -> None:
    if not (scores.min() >= 0 and np.isfinite(scores.max())):
        raise InputError(f"{path} has negative or missing values. Give labels or scores from 0 up.")


def for_each_case(
    work: Callable[[str], Result], cases: Sequence[str], workers: int | None, progress: Progress
) -> list[Result]:
    """In threads, since most of the time goes into unpacking files."""
    results = []
    with ThreadPoolExecutor(workers or min(4, os.cpu_count() or 1)) as pool:
        try:
            for case, result in zip(cases, pool.map(work, cases), strict=True):
                results.append(result)
                progress(len(results) / len(cases), case)
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def _read_if_checksum_holds(path: Path) -> sitk.Image | None:
    """Twice as fast as `read_image`, which unpacks the file a second time to see that it is whole.

    Voxels that give the checksum at the end of the file are whole. Anything else, such as scaled values, gives None.
    """
    header = read_volume_header(plain_file(path))
    offset = int(float(header.metadata["vox_offset"]))
    if header.metadata["dim[0]"] != "3" or header.grid.voxel_count > MAX_VOLUME_VOXELS or not 0 < offset < 2**20:
        return None
    try:
        with gzip.open(path) as unpacked, path.open("rb") as packed:
            packed.seek(-8, os.SEEK_END)
            start, (checksum, _) = unpacked.read(offset), struct.unpack("<II", packed.read())
        image: sitk.Image = sitk.ReadImage(str(path), imageIO="NiftiImageIO")
    except (RuntimeError, *READ_ERRORS):
        return None
    is_plain = header.volume_count == 1 and not np.iscomplexobj(view(image))
    return image if is_plain and zlib.crc32(view(image).data, zlib.crc32(start)) == checksum else None


def _corner_indices(image: sitk.Image, grid: sitk.Image) -> Array:
    """The outer corners of `image`, as x, y and z indices of `grid`."""
    corners = np.array(list(product(*((-0.499, size - 0.501) for size in image.GetSize()[::-1]))))
    return np.array([grid.TransformPhysicalPointToContinuousIndex(p) for p in positions_lps(image, corners).tolist()])


def _has_no_geometry(image: sitk.Image) -> bool:
    return bool(image.GetSpacing() == (1, 1, 1) and image.GetOrigin() == (0, 0, 0))
