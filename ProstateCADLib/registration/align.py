"""One image registered to another: the interface that every method shares."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from threadpoolctl import threadpool_limits

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.progress import Progress, silent
from ProstateCADLib.registration import guard, prealignment
from ProstateCADLib.registration.linear import fit_level, to_matrix, to_transform
from ProstateCADLib.registration.methods import DEFAULT, RIGID, method_named
from ProstateCADLib.registration.pyramid import Level, Pair, TooLittleOverlap, carry, compare
from ProstateCADLib.registration.region import Region, around_mask, middle_of
from ProstateCADLib.registration.volume import Scan, Volume

_COARSE = Level(blur_mm=1.6, spacing_mm=2.2, margin_mm=12.0, points=3000)
_FINER = (
    Level(blur_mm=1.2, spacing_mm=1.8, margin_mm=8.0, points=4000),
    Level(blur_mm=0.8, spacing_mm=1.2, margin_mm=4.0, points=12000),
)
_EVENING_MM = 5.0


@dataclass(frozen=True)
class Registration:
    transform: sitk.Transform
    """Maps points of the fixed image to the moving one, as `sitk.Resample` expects. The identity if rejected."""
    accepted: bool
    warning: str | None
    """For the reader: why the result was rejected."""
    movement_mm: float = 0.0
    """The mean distance that `transform` moves the gland's points."""


def register(
    fixed: sitk.Image,
    moving: sitk.Image,
    mask: sitk.Image | None = None,
    *,
    method: str = DEFAULT,
    name: str = "moving image",
    progress: Progress = silent,
) -> Registration:
    """Align `moving` to `fixed` around `mask`, the gland or any region on any grid, or else the middle of `fixed`.

    `name` is what messages call the moving image.
    """
    chosen = method_named(method)
    _check(fixed, "fixed image")
    _check(moving, name)
    region = middle_of(fixed) if mask is None else around_mask(mask)
    progress(0, f"Aligning the {name}")
    # One thread is fastest on arrays this small, and keeps every sum in the same order on every machine.
    with threadpool_limits(1, "blas"):
        acquired = Pair(_scan(fixed, region, 20), _scan(moving, region, 40), region)
        pair = replace(acquired, fixed=acquired.fixed.evened(_EVENING_MM), moving=acquired.moving.evened(_EVENING_MM))
        try:
            parameters = _best_start(pair, prealignment.rough_alignments(acquired), min(chosen.freedom, RIGID))
            for number, level in enumerate(_FINER):
                progress(0.4 + 0.2 * number, f"Aligning the {name}")
                parameters = fit_level(pair, level, parameters, chosen.freedom)
            matrix = to_matrix(parameters, region.centre)
            objection = guard.objection(pair, matrix)
        except TooLittleOverlap:
            objection = guard.TOO_LITTLE_OVERLAP
    progress(1, f"Aligning the {name}")
    if objection:
        warning = f"The scanner's alignment of the {name} was kept and the registration rejected: {objection}."
        return Registration(to_transform(np.eye(4)), False, warning)
    points = region.points(1000).astype(float)
    return Registration(
        to_transform(matrix), True, None, float(np.linalg.norm(carry(matrix, points) - points, axis=0).mean())
    )


def _check(image: sitk.Image, name: str) -> None:
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1 or min(image.GetSize()) < 2:
        raise InputError(f"The {name} is not a single 3D volume. Register one volume of at least two slices.")


def _scan(image: sitk.Image, region: Region, margin_mm: float) -> Scan:
    return Scan.of(Volume.of(image).around(region.corners(), margin_mm))


def _best_start(pair: Pair, starts: list[Array], freedom: int) -> Array:
    fits = []
    for start in starts:
        with suppress(TooLittleOverlap):
            parameters = fit_level(pair, _COARSE, np.where(np.arange(start.size) < freedom, start, 0), freedom)
            matrix = to_matrix(parameters, pair.region.centre)
            comparison = compare(pair, _COARSE, matrix)
            fits.append(((comparison.similarity(matrix) - pair.normalised) * comparison.coverage, parameters))
    if not fits:
        raise TooLittleOverlap
    return max(fits, key=lambda fit: fit[0])[1]
