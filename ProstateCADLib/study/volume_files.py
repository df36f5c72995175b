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

_READERS = {
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_CHUNK_BYTES = 2**20
_METAIMAGE_LINE = re.compile(rb"[^=\0]{1,200}=[^\0]*")


@dataclass(frozen=True)
class VolumeHeader:
    grid: Grid
    volume_count: int
    metadata: Mapping[str, str]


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
    with file.on_disk() as path:
        reader = _reader(file, path)
    size, dimension = reader.GetSize(), reader.GetDimension()
    if dimension < 3:
        raise InputError(f"{file.name} is a 2D image. Give a 3D volume.")
    direction = np.reshape(reader.GetDirection(), (dimension, dimension))[:3, :3]
    grid = Grid(size[:3], reader.GetSpacing()[:3], reader.GetOrigin()[:3], tuple(direction.ravel().tolist()))
    if not (np.isfinite(grid.origin + grid.spacing).all() and min(grid.spacing) > 0):
        raise damaged(file.name, "its voxel size or position is not a number")
    if not np.allclose(direction.T @ direction, np.eye(3), atol=0.02):
        raise InputError(f"{file.name} has axes that are not at right angles. Resample it on to a regular grid.")
    metadata = {key: printable(reader.GetMetaData(key)) for key in reader.GetMetaDataKeys() if key.isascii()}
    return VolumeHeader(grid, math.prod(size[3:]) * reader.GetNumberOfComponents(), metadata)


def read_voxels(file: StudyFile, header: VolumeHeader) -> Array:
    """Shaped (volume, z, y, x)."""
    check_limit(file.name, header.grid.voxel_count, MAX_VOLUME_VOXELS, "voxels in one volume")
    check_limit(file.name, header.grid.voxel_count * header.volume_count, MAX_STUDY_VOXELS, "voxels")
    with file.on_disk() as path:
        reader = _reader(file, path)
        if reader.GetImageIO() == "NiftiImageIO":
            _check_whole_nifti(file, header)
        elif reader.GetImageIO() == "MetaImageIO":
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
    return voxels.reshape(header.volume_count, *header.grid.size[::-1])


def _reader(file: StudyFile, path: Path) -> sitk.ImageFileReader:
    if not (suffix := volume_suffix(file.name)):
        raise InputError(f"{file.name} is not a volume file. Give one of these: {', '.join(_READERS)}.")
    check_limit(file.name, file.size, MAX_FILE_BYTES, "bytes")
    if _READERS[suffix] == "MetaImageIO":
        _check_metaimage_header(file)
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_READERS[suffix])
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


def _check_whole_nifti(file: StudyFile, header: VolumeHeader) -> None:
    """ITK fills what is missing from a NIfTI file with zeros, and checks no checksum."""
    voxel_bytes = header.grid.voxel_count * header.volume_count * int(header.metadata["bitpix"]) // 8
    needed, present = int(float(header.metadata["vox_offset"])) + voxel_bytes, file.size
    if file.read(2) == b"\x1f\x8b":
        present = 0
        try:
            with file.open() as packed, gzip.open(packed) as stream:
                while present <= needed + _CHUNK_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
                    present += len(chunk)
        except READ_ERRORS as error:
            raise damaged(file.name, "its compressed data is broken") from error
    if present < needed:
        raise damaged(file.name, f"it has {present:,} of {needed:,} bytes")


def _check_metaimage_header(file: StudyFile) -> None:
    """ITK's parser can crash the process on a garbled header."""
    text, found, _ = file.read(_CHUNK_BYTES).partition(b"ElementDataFile")
    dimensions = re.search(rb"^\s*NDims\s*=\s*[2-5]\s*$", text, re.MULTILINE)
    if not (
        found and dimensions and all(_METAIMAGE_LINE.fullmatch(line) for line in text.splitlines() if line.strip())
    ):
        raise damaged(file.name, "its header cannot be read")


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
