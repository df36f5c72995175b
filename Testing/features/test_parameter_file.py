import math

import pytest

from ProstateCADLib.errors import InputError
from ProstateCADLib.features.names import plan_features
from ProstateCADLib.features.parameter_file import read_parameter_file

AS_TYPED = """\
# Settings for ADC in mm²/s
imageType:
  LoG:
    sigma: [1.0, 2]
    binWidth: 1e-5
featureClass:
  glcm: ['Contrast']
  ngtdm:
setting:
  binWidth: 25e-6
  resampledPixelSpacing:
  correctMask: True
  minimumROISize: 50
voxelSetting:
  initValue: nan
  voxelBatch: 10000
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it(tmp_path, encoding):
    (tmp_path / "p.yaml").write_text(AS_TYPED, encoding, newline="\r\n")
    settings = read_parameter_file(tmp_path / "p.yaml")
    plan = plan_features(settings)
    assert list(plan) == ["log-sigma-1-0-mm-3D", "log-sigma-2-mm-3D"]
    assert [len(features) for features in plan["log-sigma-2-mm-3D"].values()] == [1, 5]
    assert (settings.bin_width, settings.for_image("log-sigma-2-mm-3D").bin_width) == (25e-6, 1e-5)
    assert (settings.force_2d, settings.min_region_voxels) == (False, 51)
    assert math.isnan(settings.outside_value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("setting: {binwidth: 25}", "binwidth is not known"),
        ("setting: {binWidth: wide}", "positive number"),
        ("setting: {distances: 1}", "must be a list"),
        ("binWidth: 25", "no pyradiomics parameter file"),
        ("- a list", "no pyradiomics parameter file"),
        ("setting: [", "Cannot read"),
        ("imageType: {LoG: {}}", "no sigma"),
        ("imageType: {LoG: 3}", "mapping of settings"),
        ("imageType: {Original: {binCount: 0}}", "whole number"),
        ("featureClass: {glcm: Contrast}", "list of feature names"),
        ("featureClass: {glcm: [Kontrast]}", "glcm_Contrast"),
        pytest.param("#" * 100_001, "larger than", id="large"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        read_parameter_file(tmp_path / "p.yaml")
    assert "p.yaml" in str(refusal.value)
