"""Masks from NIfTI, NRRD, MetaImage, Slicer's .seg.nrrd and DICOM SEG, placed on an image by position."""

import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array, image_like, positions_lps, resample_labels, to_array
from ProstateCADLib.study import words
from ProstateCADLib.study.segments import Segmentation, read_segmentation

PERIPHERAL, TRANSITION = 1, 2
_GLAND = 3
_CODES = {
    **dict.fromkeys(("279706003", "T-D05E4"), PERIPHERAL),
    **dict.fromkeys(("399384005", "T-D0823", "717025007"), TRANSITION),
}
_NAMES = {
    PERIPHERAL: re.compile(r"p[eé]ri[pf]|\bpz\b"),
    TRANSITION: re.compile(r"transi|[cz]entral|fibromusc|\b(tz|cz|cg|afs|afms)\b"),
    _GLAND: re.compile(r"prostat|gland|\bwg\b"),
}
_NOT_ANATOMY = re.compile(r"lesion|l[aä]sion|tumou?r|cancer|target|roi|normal|urethra|vesic")


def read_mask(path: str | Path, grid: sitk.Image) -> sitk.Image:
    """Integer labels on `grid`. Where segments overlap, the smaller one shows."""
    segmentation = read_segmentation(path)
    layers = _place(segmentation, grid, path)
    if len(layers) == 1:
        return image_like(layers[0], grid)
    segments = segmentation.segments
    are_distinct = len({segment.value for segment in segments}) == len(segments)
    regions = [
        (segment.value if are_distinct else number, layers[segment.layer] == segment.value)
        for number, segment in enumerate(segments, 1)
    ]
    labels = np.zeros(layers[0].shape, np.min_scalar_type(max(value for value, _ in regions)))
    for value, region in sorted(regions, key=lambda pair: -np.count_nonzero(pair[1])):
        labels[region] = value
    return image_like(labels, grid)


def read_zones(path: str | Path, grid: sitk.Image) -> sitk.Image:
    """1 peripheral, 2 transition and central: by the segments' codes or names, or else by those values."""
    segmentation = read_segmentation(path)
    parts = [(_part(segment.name, segment.code), segment) for segment in segmentation.segments]
    found = {part for part, _ in parts}
    if not found & {PERIPHERAL, TRANSITION}:
        zones = to_array(read_mask(path, grid))
        if zones.max() > TRANSITION or _GLAND in found:
            held = [segment.name for _, segment in parts] or [str(value) for value in np.unique(zones)[1:9]]
            raise InputError(
                f"{path} holds the labels {', '.join(held)}, which do not say where the zones are. Give 1 for the "
                "peripheral and 2 for the transition and central zones, or segments named after them."
            )
        if "anatomy_reader" in Path(path).name and _is_reversed(zones, grid):
            zones = np.choose(zones, [0, TRANSITION, PERIPHERAL])
        return image_like(zones.astype(np.uint8), grid)
    layers = _place(segmentation, grid, path)
    zones = np.zeros(layers[0].shape, np.uint8)
    # Often one zone is drawn with the whole gland, and the other is what remains.
    remainder = TRANSITION if PERIPHERAL in found else PERIPHERAL
    for wanted, value in ((_GLAND, remainder), (TRANSITION, TRANSITION), (PERIPHERAL, PERIPHERAL)):
        for part, segment in parts:
            if part == wanted:
                zones[layers[segment.layer] == segment.value] = value
    return image_like(zones, grid)


def _is_reversed(zones: Array, grid: sitk.Image) -> bool:
    """Prostate158 gives the value 2 to the peripheral zone, which lies behind the other."""
    voxels = [np.argwhere(zones == value) for value in (1, 2)]
    if not all(map(len, voxels)):
        return False
    first, second = (positions_lps(grid, indices.mean(axis=0)) for indices in voxels)
    return bool(second[1] > first[1])


def _part(name: str, code: str) -> int | None:
    text = words.plain(name)
    if _NOT_ANATOMY.search(text):
        return None
    named = next((part for part, pattern in _NAMES.items() if pattern.search(text)), None)
    return _CODES.get(code) or named or (_GLAND if code in ("41216001", "T-9200B", "T-92000") else None)


def _place(segmentation: Segmentation, grid: sitk.Image, path: str | Path) -> list[Array]:
    layers = [to_array(resample_labels(layer, grid)) for layer in segmentation.layers]
    is_drawn = any(sitk.GetArrayViewFromImage(layer).any() for layer in segmentation.layers)
    if is_drawn and not any(layer.any() for layer in layers):
        raise InputError(
            f"{path} does not overlap the image: they lie at different positions. "
            "Give a mask that was drawn on this study, saved with its position."
        )
    return layers
