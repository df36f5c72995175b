"""Studies whose headers say little, or whose descriptions mislead."""

import zipfile

import pytest
import SimpleITK as sitk
from pydicom import Dataset, dcmread

from ProstateCADLib.errors import InputError
from ProstateCADLib.study.reader import read_study
from Testing.study.scanners import SPOILED, Scanner, save
from Testing.study.small_study import B_VALUES, SCAN, assert_same_image, write_volumes

STRIPPED = {"description": "", "ImageType": None, "ScanningSequence": None}
UNTIMED = {"EchoTime": None, "RepetitionTime": None}


@pytest.mark.parametrize("description", ["Prostate T2 DWI DCE", "ep2d_diff_ADC"])
def test_a_t2w_is_known_by_its_headers_whatever_its_description(tmp_path, description):
    scanner = Scanner()
    save(tmp_path, scanner.t2w(description=description), scanner.dwi(), scanner.adc())
    study = read_study(tmp_path)
    assert_same_image(study.t2w, SCAN.t2w())
    assert_same_image(study.adc, SCAN.adc())


def test_an_adc_map_known_only_by_its_description_does_not_become_the_missing_t2w(tmp_path):
    scanner = Scanner("Philips")
    save(tmp_path, scanner.dwi(), scanner.adc(description="ADC", ImageType="ORIGINAL\\PRIMARY", b=None))
    study = read_study(tmp_path)
    assert study.t2w is None and study.adc is not None


@pytest.mark.parametrize("timing", [{}, UNTIMED])
def test_an_unmarked_adc_map_is_known_by_its_pixels(tmp_path, timing):
    scanner, headers = Scanner(), STRIPPED | timing
    save(tmp_path, scanner.t2w(**headers), scanner.dwi(**headers), scanner.adc(b=None, **headers))
    study = read_study(tmp_path)
    assert_same_image(study.t2w, SCAN.t2w())
    assert_same_image(study.adc, SCAN.adc())


def test_a_real_study_without_types_timing_or_descriptions_gets_its_roles(data, tmp_path):
    with zipfile.ZipFile(data / "studies" / "ProstateX-0002.zip") as archive:
        for number, name in enumerate(name for name in archive.namelist() if name.endswith(".dcm")):
            dataset = dcmread(archive.open(name))
            for keyword in ("SeriesDescription", "ProtocolName", "ImageType", "ScanningSequence", *UNTIMED):
                dataset.pop(keyword, None)
            dataset.save_as(tmp_path / str(number))
    labels = {role: choice.label for role, choice in read_study(tmp_path).choices.items()}
    assert labels == {"t2w": "series 4", "dwi": "series 6", "adc": "series 7"}


def test_diffusion_that_lost_its_b_values_is_not_taken_for_a_repeated_t2w(tmp_path):
    scanner = Scanner("Philips")
    volumes = [(SCAN.dwi(b), {}) for b in B_VALUES]
    save(tmp_path, scanner.t2w(), scanner.series(6, "", volumes, EchoTime=70, RepetitionTime=4000))
    assert_same_image(read_study(tmp_path).t2w, SCAN.t2w())


def test_ges_offset_marks_a_b_value_whatever_the_sequence_is_called(tmp_path):
    save(tmp_path, Scanner("GE").dwi(description="", ScanningSequence="SE"))
    assert tuple(read_study(tmp_path).dwi) == B_VALUES


def test_a_classic_file_may_keep_its_b_value_in_the_diffusion_sequence(tmp_path):
    datasets = Scanner().dwi()
    for dataset in datasets:
        dataset.MRDiffusionSequence = [item := Dataset()]
        item.DiffusionBValue = float(dataset[0x0019, 0x100C].value)
        dataset.remove_private_tags()
    save(tmp_path, datasets)
    assert tuple(read_study(tmp_path).dwi) == B_VALUES


def test_gradient_echoes_need_no_echo_time(tmp_path):
    scanner, headers = Scanner(), SPOILED | {"EchoTime": None}
    save(tmp_path, *(scanner.series(10 + n, "", [(SCAN.phase(n), {})], **headers) for n in range(4)))
    assert read_study(tmp_path, roles=["dce"]).dce.times_s == (0, 60, 120, 180)


def test_a_t2w_in_z_scores_gets_its_zero_back_and_such_an_adc_is_refused(tmp_path):
    t2w = read_study(write_volumes(tmp_path, t2w=sitk.Normalize(SCAN.paint(0, 400, 180)))).t2w
    assert_same_image(t2w * (400 / float(sitk.GetArrayViewFromImage(t2w).max())), SCAN.paint(0, 400, 180))
    with pytest.raises(InputError, match=r"adc\.nii\.gz.*z-scores"):
        read_study(write_volumes(tmp_path, adc=sitk.Normalize(SCAN.adc())))
