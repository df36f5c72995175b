"""Is the gland centred and wholly in view, on the T2W and on the diffusion images?"""

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import in_lps_order, spacing_zyx, to_array
from ProstateCADLib.prediction.inputs import AlignedImages

EDGES = (("apex", "base"), ("front", "back"), ("right side", "left side"))
NEAR_EDGE_MM = 2.5
"""An outline tends to stop just short of the edge that cuts the gland."""
# The gland's section near an edge of the scan, as a share of its largest section parallel to that edge.
TOUCHING_SHARE, HALVED_SHARE = 0.01, 0.9
OFF_CENTRE_SHARE = 0.25
COARSEST_PIXEL_MM, COARSEST_SLICE_MM = 2.5, 7.5
POSSIBLE_DIFFUSION_SHARE, USUAL_DIFFUSION_SHARE = 0.5, 0.9
POSSIBLE_ADC, USUAL_ADC = (400, 3000), (900, 2000)


def check_resolution(t2w: sitk.Image) -> None:
    x_mm, y_mm, slice_mm = in_lps_order(t2w).GetSpacing()
    if max(x_mm, y_mm) > COARSEST_PIXEL_MM or slice_mm > COARSEST_SLICE_MM:
        raise InputError(
            f"The T2W's voxels measure {x_mm:.1f} × {y_mm:.1f} × {slice_mm:.1f} mm (across, deep, along the body), "
            f"so it is not axial or is too coarse. Give an axial T2W with pixels of at most {COARSEST_PIXEL_MM} mm "
            f"and slices at most {COARSEST_SLICE_MM} mm apart."
        )


def check_view(t2w: sitk.Image, zones: sitk.Image) -> tuple[str, ...]:
    """Warns of a gland at the edge of the T2W or far from its middle; refuses one that is cut in half."""
    ordered = in_lps_order(zones)
    gland, voxels = to_array(ordered) > 0, to_array(in_lps_order(t2w))
    touched, off_centre_mm = [], 0.0
    for axis, names in enumerate(EDGES):
        others = tuple({0, 1, 2} - {axis})
        scanned = np.flatnonzero(np.ptp(voxels, axis=others))
        sections = gland.sum(axis=others)
        for name, edge in zip(names, scanned[[0, -1]], strict=True):
            near = np.abs(np.arange(len(sections)) - edge) * spacing_zyx(ordered)[axis] <= NEAR_EDGE_MM
            share = sections[near].max() / sections.max()
            if share >= HALVED_SHARE:
                raise InputError(
                    f"The T2W ends in the middle of the prostate and misses its {name}. Give a series that covers it."
                )
            if share >= TOUCHING_SHARE:
                touched.append(name)
        offset = abs(np.average(np.arange(len(sections)), weights=sections) - scanned[[0, -1]].mean())
        if axis > 0 and offset > OFF_CENTRE_SHARE * np.ptp(scanned):
            off_centre_mm = max(off_centre_mm, offset * spacing_zyx(ordered)[axis])
    warnings = []
    if touched:
        warnings.append(
            f"The gland reaches the edge of the T2W ({', '.join(touched)}). "
            "Tissue beyond it was not examined, and the volume may be too low."
        )
    if off_centre_mm:
        warnings.append(f"The gland lies {off_centre_mm:.0f} mm from the middle of the T2W. Check its outline.")
    return tuple(warnings)


def check_diffusion(images: AlignedImages) -> tuple[str, ...]:
    """Where diffusion is missing or is not diffusion, finding no lesion would mean nothing."""
    gland = to_array(images.zones) > 0
    adc = to_array(images.adc)[gland]
    known = (adc > 0) & (to_array(images.high_b)[gland] > 0)
    lacking = f"The diffusion images hold no signal in {1 - known.mean():.0%} of the gland"
    if known.mean() < POSSIBLE_DIFFUSION_SHARE:
        raise InputError(
            f"{lacking}. Check that they cover the prostate and belong to the same examination as the T2W."
        )
    median = np.median(adc[known])
    unusual = (
        f"The median ADC in the gland is {median:.0f} × 10⁻⁶ mm²/s, where {USUAL_ADC[0]} to {USUAL_ADC[1]} is usual"
    )
    if not POSSIBLE_ADC[0] <= median <= POSSIBLE_ADC[1]:
        raise InputError(f"{unusual}. Check that the series is an ADC map and has kept its scaling, or give another.")
    warnings = []
    if known.mean() < USUAL_DIFFUSION_SHARE:
        warnings.append(f"{lacking}, where a lesion would be missed.")
    if not USUAL_ADC[0] <= median <= USUAL_ADC[1]:
        warnings.append(f"{unusual}. Scores may be unreliable.")
    return tuple(warnings)
