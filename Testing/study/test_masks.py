import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import image_like, to_array
from ProstateCADLib.study.masks import read_mask, read_zones
from Testing.study.scanners import Scanner, save
from Testing.study.small_study import LESION_CENTRE, SCAN, assert_same_image, centre_of, write_volumes

GRID = SCAN.blank()
GLAND = to_array(SCAN.paint(0, 1, 1)) > 0
LESION = to_array(SCAN.lesion()) > 0
BACK = GLAND & (np.arange(64)[:, None] >= 40)
ZONES = np.where(BACK, 1, 2 * GLAND)


def write_slicer_segments(path, layers, segments):
    images = [image_like(layer.astype(np.uint8), GRID) for layer in layers]
    image = images[0] if len(images) == 1 else sitk.Compose(images)
    for n, fields in enumerate(segments):
        for name, value in zip(("Layer", "LabelValue", "Name", "Tags"), fields, strict=False):
            image.SetMetaData(f"Segment{n}_{name}", str(value))
    sitk.WriteImage(image, str(path))
    return path


def write_dicom_seg(folder, scan, regions, types, kind="BINARY"):
    blank = {"PatientBirthDate": "", "PatientSex": "", "AccessionNumber": "", "StudyID": "", "StudyTime": ""}
    sources = [pydicom.dcmread(path) for path in save(folder, Scanner(study=blank).t2w(scan))]
    descriptions = [
        highdicom.seg.SegmentDescription(n, f"Segment {n}", codes.SCT.Tissue, code, "MANUAL")
        for n, code in enumerate(types, 1)
    ]
    identity = highdicom.UID(), 99, highdicom.UID(), 1, "a", "b", "c", "d"
    pixels = np.stack(regions, axis=-1).astype(np.uint8)
    highdicom.seg.Segmentation(sources, pixels, kind, descriptions, *identity).save_as(folder / "seg.dcm")
    return folder / "seg.dcm"


def test_a_mask_on_another_grid_is_placed_by_position(tmp_path):
    other = SCAN.but(size=(50, 70, 40), spacing=(0.4, 0.3, 0.6), tilt_deg=20).lesion()
    write_volumes(tmp_path, mask=sitk.Cast(sitk.DICOMOrient(other, "SRA"), sitk.sitkFloat32) * 300)
    mask = read_mask(tmp_path / "mask.nii.gz", GRID)
    assert set(np.unique(to_array(mask))) == {0, 300}
    np.testing.assert_allclose(centre_of(mask, 1, 301), LESION_CENTRE, atol=0.4)


def test_what_is_not_a_mask_of_this_image_is_refused(tmp_path):
    far = SCAN.lesion()
    far.SetOrigin((0, 0, 0))
    write_volumes(tmp_path, far=far, soft=SCAN.paint(0, 0.4, 1), three=SCAN.paint(0, 1, 3), blank=GRID)
    (tmp_path / "notes.txt").write_text("left apex")
    for name, cause in [
        ("far.nii.gz", "does not overlap"),
        ("soft.nii.gz", "whole numbers"),
        ("notes.txt", "not a mask"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_mask(tmp_path / name, GRID)
    with pytest.raises(InputError, match="labels 1, 3"):
        read_zones(tmp_path / "three.nii.gz", GRID)
    assert not to_array(read_mask(tmp_path / "blank.nii.gz", GRID)).any()


@pytest.mark.parametrize(
    ("layers", "segments"),
    [
        ([ZONES], []),
        ([ZONES], [(0, 1, "Segment_1"), (0, 2, "Segment_2")]),
        ([np.where(BACK, 2, GLAND)], [(0, 1, "Transitionszone"), (0, 2, "periphere Zone")]),
        ([GLAND, BACK, LESION], [(0, 1, "Prostate"), (1, 1, "PZ"), (2, 1, "TZ lesion")]),
        (
            [np.where(BACK, 5, GLAND)],
            [
                (0, 1, "a", "TerminologyEntry:x~SCT^1^y~SCT^399384005^z~^^|"),
                (0, 5, "b", "TerminologyEntry:x~SCT^1^y~SCT^279706003^z~^^|"),
            ],
        ),
    ],
    ids=["values", "unnamed", "names", "gland and one zone", "codes"],
)
def test_zones_come_from_codes_names_or_values(tmp_path, layers, segments):
    path = write_slicer_segments(tmp_path / "zones.seg.nrrd", layers, segments)
    np.testing.assert_array_equal(to_array(read_zones(path, GRID)), ZONES)


def test_overlapping_layers_keep_the_smaller_segment(tmp_path):
    path = write_slicer_segments(tmp_path / "a.seg.nrrd", [LESION, GLAND], [(0, 1, "Lesion"), (1, 1, "Prostate")])
    np.testing.assert_array_equal(to_array(read_mask(path, GRID)), np.where(LESION, 1, 2 * GLAND))
    with pytest.raises(InputError, match="Lesion, Prostate"):
        read_zones(path, GRID)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_dicom_seg_of_a_few_slices_is_placed_by_position(tmp_path, kind):
    scan = SCAN.but(spacing=(0.8, 0.5, 3.6), tilt_deg=15, size=(48, 64, 12))
    region = to_array(scan.lesion())
    region[10, 5:9, 5:9] = 1
    path = write_dicom_seg(tmp_path, scan, [region], [codes.SCT.Lesion], kind)
    assert pydicom.dcmread(path).NumberOfFrames <= 4
    assert_same_image(read_mask(path, scan.blank()), image_like(region, scan.blank()))


def test_zones_of_a_dicom_seg_come_from_its_codes(tmp_path):
    types = [codes.SCT.TransitionZoneOfTheProstate, codes.SCT.PeripheralZoneOfTheProstate]
    path = write_dicom_seg(tmp_path, SCAN, [ZONES == 2, ZONES == 1], types)
    np.testing.assert_array_equal(to_array(read_zones(path, GRID)), ZONES)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match=r"seg\.dcm is truncated"):
        read_zones(path, GRID)


def test_prostate158_numbers_its_zones_the_other_way_round(tmp_path):
    write_volumes(tmp_path, t2_anatomy_reader1=image_like(np.where(BACK, 2, GLAND).astype(np.uint8), GRID))
    np.testing.assert_array_equal(to_array(read_zones(tmp_path / "t2_anatomy_reader1.nii.gz", GRID)), ZONES)
