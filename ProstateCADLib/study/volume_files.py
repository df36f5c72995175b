"""NIfTI, NRRD and MetaImage files, read so that a broken one is never taken for a whole one."""

import gzip
import math
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array, to_array
from ProstateCADLib.study.files import READ_ERRORS, StudyFile, damaged, plain_file, printable
from ProstateCADLib.study.limits import MAX_FILE_BYTES, MAX_STUDY_VOXELS, MAX_VOLUME_VOXELS, check_limit
from ProstateCADLib.study.series import Grid
from ProstateCADLib.study.volume_headers import check_metaimage, check_nifti, check_nrrd, nifti_byte_order

_READERS = {
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_CHUNK_BYTES = 2**20
_NIFTI_START_BYTES = 352
_NIFTI_FLOATS = {"16": "f4", "64": "f8"}
"""By the header's datatype."""


@dataclass(frozen=True)
class VolumeHeader:
    grid: Grid
    volume_count: int
    metadata: Mapping[str, str]
    unstated: tuple[str, ...]
    """Those of orientation, position and voxel size for which ITK's defaults stand in."""


def volume_suffix(name: str) -> str:
    """Empty if the name is not that of a volume file."""
    return next((suffix for suffix in _READERS if name.lower().endswith(suffix)), "")


def read_image(path: str | Path) -> sitk.Image:
    """One 3D volume, in the pixel type of its file."""
    file = plain_file(path)
    header = read_volume_header(file)
    if header.volume_count > 1:
        raise InputError(f"{path} holds {header.volume_count} volumes. Give a file with a single 3D volume.")
    return header.grid.image(read_voxels(file, header)[0])


def read_volume_header(file: StudyFile) -> VolumeHeader:
    unstated = _check_header(file)
    with file.on_disk() as path:
        reader = _reader(file, path)
    size, dimension = reader.GetSize(), reader.GetDimension()
    if dimension < 3:
        raise InputError(f"{file.name} is a 2D image. Give a 3D volume.")
    direction = np.reshape(reader.GetDirection(), (dimension, dimension))[:3, :3]
    grid = Grid(size[:3], reader.GetSpacing()[:3], reader.GetOrigin()[:3], tuple(direction.ravel().tolist()))
    if not (grid.is_possible and min(size) > 0):
        raise damaged(file.name, "its voxel size or position is not possible")
    if not grid.has_right_angles:
        raise InputError(f"{file.name} has axes that are not at right angles. Resample it on to a regular grid.")
    metadata = {key: printable(reader.GetMetaData(key)) for key in reader.GetMetaDataKeys() if key.isascii()}
    return VolumeHeader(grid, math.prod(size[3:]) * reader.GetNumberOfComponents(), metadata, tuple(unstated))


def read_voxels(file: StudyFile, header: VolumeHeader) -> Array:
    """Shaped (volume, z, y, x)."""
    check_limit(file.name, header.grid.voxel_count, MAX_VOLUME_VOXELS, "voxels in one volume")
    check_limit(file.name, header.grid.voxel_count * header.volume_count, MAX_STUDY_VOXELS, "voxels")
    with file.on_disk() as path:
        reader = _reader(file, path)
        gaps = _nifti_gaps(file, header) if reader.GetImageIO() == "NiftiImageIO" else np.zeros(0, int)
        if reader.GetImageIO() == "MetaImageIO":
            _check_whole_metaimage(file)
        try:
            image = reader.Execute()
        except RuntimeError as error:
            raise damaged(file.name, "its voxels cannot be read") from error
    voxels = to_array(image)
    if np.iscomplexobj(voxels):
        raise InputError(f"{file.name} holds complex numbers. Give the magnitude image.")
    if image.GetNumberOfComponentsPerPixel() > 1:
        voxels = np.moveaxis(voxels, -1, 0)
    if gaps.size:
        voxels.flat[gaps] = np.nan
    return voxels.reshape(header.volume_count, *header.grid.size[::-1])


def _reader(file: StudyFile, path: Path) -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_READERS[volume_suffix(file.name)])
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        if "orthonormal" in str(error):
            raise InputError(
                f"{file.name} has axes that are not at right angles. Resample it on to a regular grid."
            ) from error
        raise damaged(file.name, "its header cannot be read") from error
    return reader


def _check_header(file: StudyFile) -> list[str]:
    if not (suffix := volume_suffix(file.name)):
        raise InputError(f"{file.name} is not a volume file. Give one of these: {', '.join(_READERS)}.")
    check_limit(file.name, file.size, MAX_FILE_BYTES, "bytes")
    if _READERS[suffix] == "NiftiImageIO":
        return check_nifti(file, bytes(_unpacked_nifti(file, _NIFTI_START_BYTES, _NIFTI_START_BYTES)))
    return check_nrrd(file) if _READERS[suffix] == "NrrdImageIO" else check_metaimage(file)


def _unpacked_nifti(file: StudyFile, least_bytes: int, step_bytes: int = _CHUNK_BYTES) -> bytearray:
    content, is_packed = bytearray(), file.read(2) == b"\x1f\x8b"
    try:
        with file.open() as stored, gzip.open(stored) if is_packed else stored as stream:
            while len(content) < least_bytes and (chunk := stream.read(step_bytes)):
                content += chunk
    except READ_ERRORS as error:
        raise damaged(file.name, "its compressed data is broken") from error
    return content


def _nifti_gaps(file: StudyFile, header: VolumeHeader) -> Array:
    """The places of the voxels that are not numbers.

    ITK reads those as zero. It also fills what is missing from the file with zeros, and checks no checksum.
    """
    count, start = header.grid.voxel_count * header.volume_count, int(float(header.metadata["vox_offset"]))
    needed = start + count * int(header.metadata["bitpix"]) // 8
    content = _unpacked_nifti(file, needed + _CHUNK_BYTES)
    if len(content) < needed:
        raise damaged(file.name, f"it has {len(content):,} of {needed:,} bytes")
    if not (kind := _NIFTI_FLOATS.get(header.metadata["datatype"])):
        return np.zeros(0, int)
    stored = np.frombuffer(content, nifti_byte_order(bytes(content[:4])) + kind, count, start)
    return np.flatnonzero(~np.isfinite(stored))


def _check_whole_metaimage(file: StudyFile) -> None:
    """ITK passes over errors in a compressed MetaImage."""
    head = file.read(_CHUNK_BYTES)
    place = re.search(rb"ElementDataFile\s*=\s*([^\r\n\0]{0,80})\r?\n?", head)
    if not place or not re.search(rb"CompressedData\s*=\s*T", head[: place.start()], re.IGNORECASE):
        return
    start = place.end()
    if place[1].strip().upper() != b"LOCAL":
        if not (voxels := file.beside(place[1].strip().decode(errors="replace"))):
            return
        file, start = voxels, 0
    inflater, total = zlib.decompressobj(zlib.MAX_WBITS | 32), 0
    try:
        with file.open() as stream:
            stream.read(start)
            while not inflater.eof and (chunk := stream.read(_CHUNK_BYTES // 64)):
                total += len(inflater.decompress(chunk))
                check_limit(file.name, total, MAX_FILE_BYTES, "unpacked bytes or more")
    except READ_ERRORS as error:
        raise damaged(file.name, "its compressed data is broken") from error
    if not inflater.eof:
        raise damaged(file.name, "its compressed data breaks off")
