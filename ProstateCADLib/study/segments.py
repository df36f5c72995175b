"""The layers and segments of a mask file, on the file's own grid."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.study.dicom.elements import Header, read_header
from ProstateCADLib.study.dicom.frames import frame_count, read_frames
from ProstateCADLib.study.files import StudyFile, damaged, plain_file
from ProstateCADLib.study.limits import MAX_STUDY_VOXELS, check_limit
from ProstateCADLib.study.series import Grid
from ProstateCADLib.study.volume_files import read_volume_header, read_voxels, volume_suffix


@dataclass(frozen=True)
class Segment:
    layer: int
    value: int
    name: str
    code: str
    """Of its type, in SNOMED; may be empty."""


@dataclass(frozen=True)
class Segmentation:
    layers: tuple[sitk.Image, ...]
    segments: tuple[Segment, ...]
    """Empty for a plain label map."""


def read_segmentation(path: str | Path) -> Segmentation:
    file = plain_file(path)
    if volume_suffix(file.name):
        return _read_label_volume(file)
    header = read_header(file)
    if header is None or (header.elements.text("Modality") != "SEG" and not header.fault):
        raise InputError(f"{path} is not a mask. Give a NIfTI, NRRD, .seg.nrrd, MetaImage or DICOM SEG file.")
    if header.fault:
        raise InputError(header.fault)
    return _read_dicom_seg(header)


def _read_label_volume(file: StudyFile) -> Segmentation:
    header = read_volume_header(file)
    segments = _slicer_segments(header.metadata, header.volume_count)
    if header.volume_count > 1 and not segments:
        raise InputError(f"{file.name} holds {header.volume_count} volumes. Give a mask with a single 3D volume.")
    layers = _whole_numbers(read_voxels(file, header), file.name)
    return Segmentation(tuple(header.grid.image(layer) for layer in layers), segments)


def _whole_numbers(voxels: Array, name: str) -> Array:
    rounded = np.rint(voxels) if voxels.dtype.kind == "f" else voxels
    is_whole = rounded is voxels or np.abs(rounded - voxels).max() < 0.01
    if not (is_whole and rounded.min() >= 0 and rounded.max() < 2**32):
        raise InputError(f"{name} is not a mask: its values are not all whole numbers from 0 up. Give a label map.")
    return np.ascontiguousarray(rounded, np.min_scalar_type(int(rounded.max())))


def _slicer_segments(metadata: Mapping[str, str], layer_count: int) -> tuple[Segment, ...]:
    """Before Slicer 4.11 each segment had a layer of its own, and neither its layer nor its value was written."""
    segments: list[Segment] = []
    while any(f"Segment{len(segments)}_{field}" in metadata for field in ("ID", "Name")):
        prefix = f"Segment{len(segments)}_"
        layer, value = metadata.get(prefix + "Layer", ""), metadata.get(prefix + "LabelValue", "")
        # The entry is context~category~type~..., and each term is scheme^code^meaning.
        code = re.search(r"TerminologyEntry:[^~|]*~[^~|]*~[^^~|]*\^([^^~|]*)", metadata.get(prefix + "Tags", ""))
        segments.append(
            Segment(
                min(int(layer) if layer.isdecimal() else len(segments), layer_count - 1),
                int(value) if value.isdecimal() else 1,
                metadata.get(prefix + "Name", ""),
                code[1] if code else "",
            )
        )
    return tuple(segments)


def _read_dicom_seg(header: Header) -> Segmentation:
    frames, name = read_frames(header), header.file.name
    if len(frames) != frame_count(header):
        raise InputError(f"{name} does not say where its frames lie. Export it again with their positions.")
    rows, columns = frames[0].shape
    check_limit(name, len(frames) * rows * columns, MAX_STUDY_VOXELS, "voxels")
    try:
        with warnings.catch_warnings(action="ignore"), header.file.open() as stream:
            dataset = pydicom.dcmread(stream)
            pixels = dataset.pixel_array.reshape(len(frames), rows, columns)
        described = [item for item in dataset.SegmentSequence if item.SegmentNumber]
        is_label_map = dataset.SegmentationType == "LABELMAP"
        segments = tuple(
            Segment(
                0 if is_label_map else layer,
                int(item.SegmentNumber),
                str(item.get("SegmentLabel", "")),
                str(item.SegmentedPropertyTypeCodeSequence[0].get("CodeValue", "")),
            )
            for layer, item in enumerate(described)
        )
        grid, slices = _seg_grid(dataset, np.array([frame.position for frame in frames]), header)
        check_limit(name, grid.voxel_count * (segments[-1].layer + 1), MAX_STUDY_VOXELS, "voxels")
        layers = np.zeros(
            (segments[-1].layer + 1, *grid.size[::-1]), np.min_scalar_type(max(s.value for s in segments))
        )
        if is_label_map:
            layers[0, slices] = pixels
        else:
            layer_of = {segment.value: segment.layer for segment in segments}
            threshold = dataset.MaximumFractionalValue / 2 if dataset.SegmentationType == "FRACTIONAL" else 0
            for z, frame, groups in zip(slices, pixels, dataset.PerFrameFunctionalGroupsSequence, strict=True):
                owner = (
                    groups if "SegmentIdentificationSequence" in groups else dataset.SharedFunctionalGroupsSequence[0]
                )
                value = owner.SegmentIdentificationSequence[0].ReferencedSegmentNumber
                layers[layer_of[value], z][frame > threshold] = value
    except (AttributeError, LookupError, ValueError, RuntimeError, EOFError, OSError) as error:
        raise damaged(name, "its segments cannot be decoded") from error
    return Segmentation(tuple(grid.image(layer) for layer in layers), segments)


def _seg_grid(dataset: pydicom.Dataset, positions: Array, header: Header) -> tuple[Grid, Array]:
    """Empty frames are not stored, so the spacing is the stated one, or else the least between frames."""
    first = read_frames(header)[0]
    across, down = np.reshape(first.elements.numbers("ImageOrientationPatient"), (2, 3))
    normal = np.cross(across, down)
    heights = positions @ normal - (positions @ normal).min()
    steps = [step for step in np.diff(np.sort(heights)) if step > 0.05]
    stated = first.elements.number("SpacingBetweenSlices") or first.elements.number("SliceThickness") or 0
    if not steps:
        step = abs(stated) or 1.0
    else:
        # Slices may lie further apart than they are thick, but not twice as far.
        step = min(steps) / max(int(min(steps) / abs(stated) + 0.1), 1) if stated else min(steps)
        step = heights.max() / round(heights.max() / step)
    slices = np.rint(heights / step).astype(int)
    origin = positions[np.argmin(heights)]
    if np.abs(positions - origin - np.outer(slices * step, normal)).max() > max(0.5, step / 4):
        raise InputError(f"The frames of {header.file.name} do not lie on one regular grid. Export it again.")
    row_step, column_step = first.elements.numbers("PixelSpacing")
    size = (int(dataset.Columns), int(dataset.Rows), int(slices.max()) + 1)
    direction = np.column_stack([across, down, normal]).ravel().tolist()
    return Grid(size, (column_step, row_step, float(step)), tuple(origin.tolist()), tuple(direction)), slices
