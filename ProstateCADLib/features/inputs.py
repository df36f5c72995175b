"""What reading an image and its mask would otherwise hide from a measurement."""

import gzip
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.grids import axes_lps, image_like, positions_lps, same_grid, to_array
from ProstateCADLib.study.files import plain_file
from ProstateCADLib.study.segments import read_segmentation
from ProstateCADLib.study.volume_files import read_image, read_volume_header, volume_suffix

_NIFTI_FLOATS = {"16": "f4", "64": "f8"}  # by the header's datatype
_NIFTI_HEADER_BYTES = (348, 540)  # the first field of versions 1 and 2, which shows the byte order


def read_image_with_nan(path: str | Path) -> sitk.Image:
    """As `read_image`, but a NIfTI file's NaN and infinite voxels are NaN. ITK reads them as 0, a valid intensity."""
    image, file = read_image(path), plain_file(path)
    if not volume_suffix(file.name).startswith(".nii"):
        return image
    header = read_volume_header(file).metadata
    if not (kind := _NIFTI_FLOATS.get(header["datatype"])):
        return image
    voxels = to_array(image)
    with (gzip.open if file.read(2) == b"\x1f\x8b" else open)(path, "rb") as stream:
        order = "<" if int.from_bytes(stream.read(4), "little") in _NIFTI_HEADER_BYTES else ">"
        stream.seek(int(float(header["vox_offset"])))
        stored = np.frombuffer(stream.read(voxels.size * np.dtype(kind).itemsize), order + kind)
    voxels[~np.isfinite(stored).reshape(voxels.shape)] = np.nan
    return image_like(voxels, image)


def cut_off_warnings(mask_path: str | Path, image: sitk.Image) -> tuple[str, ...]:
    """A warning if the mask reaches beyond the image, since placing it on the image drops that part."""
    marked = beyond = 0
    for layer in read_segmentation(mask_path).layers:
        if same_grid(layer, image):
            continue
        positions = positions_lps(layer, np.argwhere(sitk.GetArrayViewFromImage(layer)))
        indices = (positions - image.GetOrigin()) @ axes_lps(image) / image.GetSpacing()
        marked += len(indices)
        beyond += int(np.count_nonzero(((indices < -0.5) | (indices + 0.5 > image.GetSize())).any(axis=1)))
    if not beyond:
        return ()
    return (f"{beyond:,} of the mask's {marked:,} voxels lie beyond the image, and count for no feature or size.",)
