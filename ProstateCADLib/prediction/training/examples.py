"""Labelled cases, prepared as the main job would prepare them."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation.columns import SIGNIFICANT_GRADE
from ProstateCADLib.grids import Array, image_like, positions_lps, resample_labels, to_array
from ProstateCADLib.maps.diffusion import diffusion_maps
from ProstateCADLib.prediction.inputs import AlignedImages, align_inputs
from ProstateCADLib.prediction.voxel_features import VoxelFeatures, voxel_features
from ProstateCADLib.segmentation.zones import segment_zones
from ProstateCADLib.study.cohort import Case
from ProstateCADLib.study.masks import read_mask
from ProstateCADLib.study.reader import read_study
from ProstateCADLib.study.study import required_t2w

HIGHEST_GRADE = 5


@dataclass(frozen=True)
class Example:
    case: Case
    features: VoxelFeatures
    cancer: Array
    """For each row of the features, whether it lies in significant cancer."""
    lesions_lps_mm: list[Array]
    """The positions of each significant lesion's voxels, searched or not."""
    field_strength_t: float | None = None


def read_example(case: Case) -> Example:
    try:
        study = read_study(case.folder, overrides=case.overrides)
        t2w = required_t2w(study)
        cancer = significant_cancer(case, t2w)
        images = align_inputs(study, diffusion_maps(study), segment_zones(t2w))
    except InputError as error:
        raise InputError(f"Case {case.name}: {error}") from error
    return example_of(case, images, cancer, study.field_strength_t)


def example_of(case: Case, images: AlignedImages, cancer: sitk.Image, field_strength_t: float | None) -> Example:
    features = voxel_features(images)
    by_row = to_array(resample_labels(cancer, features.context.grid))[features.context.inside] > 0
    parts, count = ndimage.label(to_array(cancer), np.ones((3, 3, 3)))
    lesions = [positions_lps(cancer, np.argwhere(parts == number)) for number in range(1, count + 1)]
    return Example(case, features, by_row, lesions, field_strength_t)


def significant_cancer(case: Case, t2w: sitk.Image) -> sitk.Image:
    """The mask of grade group 2 and above. Labels that contradict the table are refused, not guessed at."""
    file = case.label_file("lesions")
    if file is None and case.isup is None:
        raise InputError("It has no lesions label. Add one, or give a benign case an isup of 0 in cases.csv.")
    grades = to_array(read_mask(file, t2w)) if file else np.zeros(t2w.GetSize()[::-1], np.uint8)
    if grades.max() > HIGHEST_GRADE:
        raise InputError(f"Its lesions label holds the value {grades.max()}. Give each lesion its grade group, 1 to 5.")
    cancer = grades >= SIGNIFICANT_GRADE
    if case.isup is not None and cancer.any() != (case.isup >= SIGNIFICANT_GRADE):
        raise InputError(
            f"Its isup is {case.isup}, but the highest grade group drawn is {grades.max()}. Give each lesion its "
            "grade group as its value, or leave the case out with a 1 in a `disputed` column of cases.csv."
        )
    return image_like(cancer, t2w)
