"""Encodings, scaling and the arrangements of diffusion, DCE, echoes and flip angles."""

import shutil
import struct

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from ProstateCADLib.errors import Cancelled, InputError
from ProstateCADLib.grids import to_array
from ProstateCADLib.study.reader import read_study
from ProstateCADLib.study.roles import ROLES
from Testing.study.scanners import MANUFACTURERS, SPOILED, T2W, Scanner, enhanced, save
from Testing.study.small_study import SCAN, assert_same_image, at_lesion, fitted_lesion_adc, write_volumes


@pytest.mark.parametrize("vendor", MANUFACTURERS)
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_each_vendors_study_is_read(tmp_path, vendor, syntax):
    scanner = Scanner(vendor)
    save(tmp_path, scanner.t2w(), scanner.dwi((0, 800, 1400)), scanner.adc(), syntax=syntax)
    study = read_study(tmp_path)
    assert_same_image(study.t2w, SCAN.t2w())
    assert_same_image(study.adc, SCAN.adc())
    assert_same_image(study.dwi[0], SCAN.dwi(0))
    assert (list(study.dwi), study.field_strength_t, study.warnings) == ([0, 800, 1400], 3, ())
    assert study.t2w.GetPixelID() == sitk.sitkFloat32


@pytest.mark.parametrize("shape", [list, enhanced])
@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLSLossless,
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_transfer_syntaxes(tmp_path, syntax, shape):
    save(tmp_path, shape(Scanner("Philips").dwi((50, 800), slope=0.5)), syntax=syntax)
    assert_same_image(read_study(tmp_path).dwi[800], SCAN.dwi(800))


@pytest.mark.parametrize("shape", [list, enhanced])
@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_lossless_jpeg_and_jpeg_2000(tmp_path, compressor, shape):
    def compressed(frame):
        sitk.WriteImage(sitk.GetImageFromArray(frame), str(tmp_path / "frame.dcm"), True, compressor=compressor)
        written = pydicom.dcmread(tmp_path / "frame.dcm")
        return written.file_meta.TransferSyntaxUID, next(generate_frames(written.PixelData, number_of_frames=1))

    for path in save(tmp_path / "study", shape(Scanner("Philips").t2w(slope=lambda n: 0.25 * (1 + n % 3)))):
        dataset = pydicom.dcmread(path)
        syntaxes, frames = zip(*map(compressed, dataset.pixel_array.reshape(-1, 64, 64)), strict=True)
        assert syntaxes[0].is_compressed
        dataset.file_meta.TransferSyntaxUID, dataset.PixelData = syntaxes[0], encapsulate(frames)
        dataset["PixelData"].VR = "OB"
        dataset.save_as(path)
    assert_same_image(read_study(tmp_path / "study").t2w, SCAN.t2w())


def test_unused_high_bits_are_ignored_and_the_sign_is_kept(tmp_path):
    datasets = Scanner().t2w(BitsStored=12, HighBit=11, PixelRepresentation=1)
    for dataset in datasets:
        dataset.PixelData = np.full((64, 64), 0x5FFB, "<u2").tobytes()
    save(tmp_path, datasets)
    assert np.all(to_array(read_study(tmp_path).t2w) == -5)


def test_files_without_a_preamble_are_read(tmp_path):
    for number, dataset in enumerate(Scanner().t2w()):
        del dataset.file_meta
        dataset.save_as(tmp_path / str(number), implicit_vr=True, little_endian=True)
    assert_same_image(read_study(tmp_path).t2w, SCAN.t2w())


def test_a_private_block_is_found_by_its_creator(tmp_path):
    datasets = Scanner().dwi((50, 800))
    for dataset in datasets:
        b_value = dataset[0x0019, 0x100C].value
        dataset.remove_private_tags()
        dataset.private_block(0x0019, "SOME PACS", create=True).add_new(0x0C, "IS", 7)
        dataset.private_block(0x0019, "SIEMENS MR HEADER", create=True).add_new(0x0C, "IS", b_value)
    save(tmp_path, datasets)
    assert list(read_study(tmp_path).dwi) == [50, 800]


@pytest.mark.parametrize("place", ["sequence name", "CSA header"])
def test_siemens_b_values_survive_elsewhere(tmp_path, place):
    datasets = Scanner().dwi((50, 800))
    for dataset in datasets:
        text = str(dataset[0x0019, 0x100C].value)
        dataset.remove_private_tags()
        if place == "sequence name":
            dataset.SequenceName = f"*ep_b{text}t"
        else:
            entry = struct.pack("<64si4siii", b"B_value", 1, b"IS", 6, 1, 77) + struct.pack(
                "<4i8s", 8, 8, 77, 8, text.encode()
            )
            block = dataset.private_block(0x0029, "SIEMENS CSA HEADER", create=True)
            block.add_new(0x10, "OB", b"SV10\4\3\2\1" + struct.pack("<2i", 1, 77) + entry)
    save(tmp_path, datasets)
    assert list(read_study(tmp_path).dwi) == [50, 800]


def test_b_values_in_several_series_are_joined_and_philips_scale_slopes_undone(tmp_path):
    scanner = Scanner("Philips")
    for number, (b, gain) in enumerate([(50, 1), (800, 2.5), (1400, 6)], 6):
        datasets = scanner.series(number, "", [(SCAN.dwi(b) * gain, {"b": b})], slope=2, EchoTime=70)
        for dataset in datasets:
            dataset.private_block(0x2005, "Philips MR Imaging DD 001", create=True).add_new(0x0E, "FL", gain / 2)
        save(tmp_path, datasets)
    study = read_study(tmp_path)
    assert len(study.choices["dwi"].sources) == 3
    assert fitted_lesion_adc(study) == pytest.approx(700, abs=2)


def test_b_values_of_different_echo_times_are_not_joined(tmp_path):
    scanner = Scanner()
    save(tmp_path, scanner.dwi([50], EchoTime=60), scanner.dwi([800], number=7, EchoTime=90))
    study = read_study(tmp_path)
    assert list(study.dwi) == [800]
    assert "not combined" in study.warnings[0]


def test_gradient_directions_are_combined_into_the_trace(tmp_path):
    volumes = [(SCAN.dwi(0), {"b": 0})] + [
        (SCAN.dwi(800) * gain, {"b": b}) for gain, b in [(0.5, 795), (1, 800), (2, 800)]
    ]
    save(tmp_path, Scanner().series(6, "", volumes))
    study = read_study(tmp_path)
    assert list(study.dwi) == [0, 800]
    assert_same_image(study.dwi[800], SCAN.dwi(800), atol=1.5)


def test_b_values_that_contradict_the_signal_are_refused(tmp_path):
    save(tmp_path, Scanner().series(6, "", [(SCAN.dwi(800), {"b": 50}), (SCAN.dwi(50), {"b": 800})]))
    with pytest.raises(InputError, match="brighter at b = 800"):
        read_study(tmp_path)


@pytest.mark.parametrize(
    ("vendor", "marks"),
    [
        ("Siemens", {"SequenceName": "*ep_b50_800"}),
        ("Siemens", {"ImageType": "DERIVED\\PRIMARY\\DIFFUSION\\CALC_BVALUE\\TRACEW"}),
        ("GE", {"ImageType": "DERIVED\\SECONDARY\\PROCESSED", "description": "Synthetic: Ax DWI"}),
    ],
)
def test_a_calculated_high_b_is_kept_apart(tmp_path, vendor, marks):
    scanner = Scanner(vendor)
    save(tmp_path, scanner.dwi([50]), scanner.dwi([800], number=7), scanner.dwi([1400], number=8, **marks))
    study = read_study(tmp_path)
    assert (list(study.dwi), study.hbv_b_value, study.adc) == ([50, 800], 1400, None)


def test_an_adc_under_the_diffusion_series_own_uid_is_told_apart(tmp_path):
    scanner = Scanner("Philips")
    dwi = scanner.dwi()
    save(tmp_path, dwi, scanner.adc(number=6, SeriesInstanceUID=dwi[0].SeriesInstanceUID))
    study = read_study(tmp_path)
    assert_same_image(study.adc, SCAN.adc())
    assert_same_image(study.dwi[800], SCAN.dwi(800))


def test_a_repeated_diffusion_scan_keeps_its_own_adc(tmp_path):
    scanner, moved = Scanner(), SCAN.but(moved_mm=(0, 3, 0))
    first = scanner.dwi(scan=moved), scanner.adc(moved.adc())
    save(tmp_path, *first, scanner.dwi(number=16), scanner.adc(number=17))
    study = read_study(tmp_path)
    assert_same_image(study.adc, SCAN.adc())
    assert "repeated" in study.warnings[0]
    assert_same_image(read_study(tmp_path, overrides={"dwi": "6"}).adc, moved.adc())
    assert_same_image(read_study(tmp_path, overrides={"adc": "7"}).dwi[50], moved.dwi(50))


def test_a_survey_and_a_fat_suppressed_t2w_are_passed_over(tmp_path):
    scanner = Scanner()
    wide, suppressed = scanner.t2w(SCAN.but(spacing=(1.2, 1.2, 6)), 5, ""), scanner.t2w(number=9, ScanOptions="FS")
    save(tmp_path, scanner.t2w(description=""), wide, suppressed, scanner.t2w(number=2, EchoTime=9, RepetitionTime=600))
    study = read_study(tmp_path)
    assert (study.choices["t2w"].label, study.warnings) == ("series 4", ())


def test_a_t2w_with_no_timing_and_no_description_is_known_by_its_pixels(tmp_path):
    scanner = Scanner()
    t1w = scanner.series(3, "", [(SCAN.paint(400, 200, 200), {})])
    save(tmp_path, scanner.series(4, "", [(SCAN.t2w(), {})]), t1w, scanner.dwi())
    study = read_study(tmp_path)
    assert study.choices["t2w"].label == "series 4"
    assert "check this" in study.warnings[0]


def test_a_sagittal_t2w_alone_is_not_taken(tmp_path):
    sagittal = SCAN.t2w()
    sagittal.SetDirection((0, 0, -1, 1, 0, 0, 0, -1, 0))
    save(tmp_path, Scanner().series(5, "t2 tra", [(sagittal, {})], **T2W))
    study = read_study(tmp_path)
    assert study.t2w is None
    assert "sagittal" in study.warnings[0]


def test_dce_in_one_series_for_each_phase_runs_through_midnight_without_its_subtractions(tmp_path):
    scanner = Scanner()
    for n, clock in enumerate(["235950", "235957.5", "000005", "000012.5"]):
        phase = [(SCAN.phase(n), {"AcquisitionTime": clock})]
        save(tmp_path, scanner.series(30 - n, f"twist TT={n}s", phase, **SPOILED))
        save(tmp_path, scanner.series(40 + n, "", phase, ImageType="DERIVED\\PRIMARY\\SUB", **SPOILED))
    dce = read_study(tmp_path, roles=ROLES).dce
    assert dce.times_s == (0, 7.5, 15, 22.5)
    assert [at_lesion(phase) for phase in dce.phases] == [200, 250, 300, 350]


def test_enhanced_dce_in_one_file_for_each_phase(tmp_path):
    scanner, series_uid = Scanner(), uid.generate_uid()
    for n in range(4):
        phase = [(SCAN.phase(n), {"AcquisitionTime": f"1010{8 * n:02d}"})]
        save(tmp_path, enhanced(scanner.series(9, "", phase, SeriesInstanceUID=series_uid, **SPOILED)))
    assert read_study(tmp_path, roles=["dce"]).dce.times_s == (0, 8, 16, 24)


def test_dce_without_a_clock_has_no_times(tmp_path):
    volumes = [(SCAN.phase(n), {"TemporalPositionIdentifier": n + 1}) for n in (2, 0, 1)]
    save(tmp_path, Scanner().series(9, "", volumes, **SPOILED))
    dce = read_study(tmp_path, roles=["dce"]).dce
    assert (dce.times_s, [at_lesion(phase) for phase in dce.phases]) == (None, [200, 250, 300])


@pytest.mark.parametrize("stacked", [True, False])
def test_echoes_and_flip_angles(tmp_path, stacked):
    scanner = Scanner()
    echoes = [(SCAN.t2w() * (30 / time), {"EchoTime": time}) for time in (30, 120, 60)]
    angles = [(SCAN.t2w() * (angle / 10), {"FlipAngle": angle}) for angle in (2, 15, 5)]
    for start, volumes, protocol in [(10, echoes, T2W | {"RepetitionTime": 3000}), (20, angles, SPOILED)]:
        for number, part in enumerate([volumes] if stacked else [[volume] for volume in volumes], start):
            save(tmp_path, scanner.series(number, "", part, **protocol))
    save(tmp_path, scanner.t2w())
    study = read_study(tmp_path, roles=ROLES)
    assert {time: at_lesion(image) for time, image in study.echoes.items()} == {30: 180, 60: 90, 120: 45}
    assert {angle: at_lesion(image) for angle, image in study.vfa.by_angle_deg.items()} == {2: 36, 5: 90, 15: 270}
    assert (study.choices["t2w"].label, study.dce, study.warnings) == ("series 4 (t2_tse_tra)", None, ())


def test_zips_stray_files_and_copies_with_new_uids(tmp_path):
    scanner, study = Scanner(), tmp_path / "study"
    t2w = scanner.t2w()
    save(study / "deep" / "down", t2w)
    for dataset in t2w:
        dataset.SOPInstanceUID = uid.generate_uid()
    save(study / "again", t2w)
    save(tmp_path / "dwi", scanner.dwi())
    shutil.make_archive(study / "dwi", "zip", tmp_path / "dwi")
    for name in ("README.txt", "Thumbs.db", "._slice.dcm"):
        (study / name).write_bytes(b"not an image" * 30)
    (study / "loop").symlink_to(study)
    for source in (study, shutil.make_archive(tmp_path / "all", "zip", study)):
        found = read_study(source)
        assert_same_image(found.t2w, SCAN.t2w())
        assert (len(found.dwi), found.warnings) == (3, ())


def test_a_volume_file_can_stand_in_for_a_series(tmp_path):
    scanner = Scanner()
    save(tmp_path / "study", scanner.t2w(), scanner.dwi(), scanner.adc())
    for folder in (tmp_path, tmp_path / "study"):
        write_volumes(folder, mine=SCAN.paint(1200, 1500, 650))
        study = read_study(tmp_path / "study", overrides={"adc": str(folder / "mine.nii.gz")})
        assert (at_lesion(study.adc), at_lesion(study.t2w)) == (650, 180)


def test_only_the_roles_asked_for_are_decoded_and_reading_can_be_cancelled(tmp_path):
    scanner = Scanner()
    save(tmp_path, scanner.t2w())
    broken = save(tmp_path, scanner.series(9, "", [(SCAN.phase(n), {}) for n in range(3)], **SPOILED))[0]
    broken.write_bytes(broken.read_bytes()[:-100])
    fractions = []
    study = read_study(tmp_path, progress=lambda fraction, _: fractions.append(fraction))
    assert (study.dce, study.warnings, fractions) == (None, (), sorted(fractions))

    def cancel(fraction, message):
        raise Cancelled

    with pytest.raises(Cancelled):
        read_study(tmp_path, progress=cancel)


def test_acquired_images_stay_acquired_under_a_protocol_name_that_mentions_calculation(tmp_path):
    save(tmp_path, Scanner().dwi((50, 800), description="ep2d_diff_b50_800_calc1400_TRACEW"))
    assert list(read_study(tmp_path).dwi) == [50, 800]


@pytest.mark.parametrize("vendor", MANUFACTURERS)
def test_a_study_that_an_anonymiser_has_rewritten(tmp_path, vendor):
    scanner = Scanner(vendor, study={"Manufacturer": "Anonymous"})
    for number, b in enumerate((50, 800), 6):
        save(tmp_path, scanner.dwi([b], number=number, description="", ImageType="DERIVED\\SECONDARY"))
    assert fitted_lesion_adc(read_study(tmp_path)) == pytest.approx(700, abs=2)
