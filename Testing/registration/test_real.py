from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.evaluation.registration import consistency_trials, gland_points, summarise
from ProstateCADLib.grids import resample, to_array
from ProstateCADLib.registration.align import register
from ProstateCADLib.registration.study_alignment import align_diffusion
from ProstateCADLib.registration.transforms import map_points, mean_distance_mm
from ProstateCADLib.study.study import Study
from Testing.registration.pairs import shifted
from Testing.registration.real import late_dce, real_studies, real_study


def assert_consistent(trials):
    summary = summarise(trials)
    assert min(trial.displacement_mm for trial in trials) > 3
    assert summary.median_error_mm < 0.5 and summary.p95_error_mm < 1.5


def test_real_diffusion_is_recovered_from_random_displacements(data):
    assert_consistent(
        [
            trial
            for seed, (study, gland) in enumerate(real_studies(data).values())
            for trial in consistency_trials(study.t2w, study.dwi[min(study.dwi)], gland, trials=2, seed=seed)
        ]
    )


def test_real_dce_is_recovered_from_random_displacements(data):
    study, gland = real_study(data, "0000")
    assert_consistent(consistency_trials(study.t2w, late_dce(data), gland, trials=9))


@pytest.mark.parametrize("shift_mm", [(0, 50, 10), (-35, -35, 0), (0, -40, 0)])
def test_a_false_match_beyond_the_search_is_rejected(data, shift_mm):
    study, gland = real_study(data, "0000")
    assert not register(study.t2w, shifted(late_dce(data), shift_mm), gland).accepted


def test_tight_crops_gain_from_alignment_and_recover_four_millimetres(data):
    """Glands that are bright in the T2W have a high ADC, so their correlation is a check that the fit does not use."""
    random, gains = np.random.default_rng(0), []
    for folder in sorted((data / "lesions").glob("ProstateX-*")):
        t2w, adc, b800, gland = (
            sitk.ReadImage(folder / f"{name}.nii.gz", sitk.sitkFloat32) for name in ("t2w", "adc", "dwi_b800", "gland")
        )
        study, points, inside = Study(t2w=t2w, adc=adc, dwi={800.0: b800}), gland_points(gland), to_array(gland) > 0
        found = align_diffusion(study, gland).transform
        before, after = (
            np.corrcoef(to_array(t2w)[inside], to_array(resample(adc, t2w, one))[inside])[0, 1] for one in (None, found)
        )
        gains.append(after - before)

        direction = random.normal(size=3)
        shift = sitk.TranslationTransform(3, 4 * direction / np.linalg.norm(direction))
        displaced = replace(study, adc=resample(adc, adc, shift), dwi={800.0: resample(b800, b800, shift)})
        landed = map_points(shift, map_points(align_diffusion(displaced, gland).transform, points))
        assert mean_distance_mm(landed, map_points(found, points)) < 0.75, folder.name
    assert len(gains) == 21 and min(gains) > -0.03 and np.mean(gains) > 0.1
