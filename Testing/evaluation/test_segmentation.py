import numpy as np
import pytest
import SimpleITK as sitk
from pytest import approx
from scipy import stats

MM = {"spacing": (1.0, 1.0, 1.0)}


def box(length, start=2, label=1):
    """`length` × 10 × 10 voxels."""
    voxels = np.zeros((14, 14, 30), np.uint8)
    voxels[2:12, 2:12, start : start + length] = label
    return voxels


def test_a_longer_box_worked_by_hand(evaluate, volume):
    result = evaluate("segmentation", volume("t.nii.gz", box(10), **MM), volume("p.nii.gz", box(13, label=255), **MM))
    found = result["cases"][1]
    assert (found["dice"], found["hausdorff_mm"]) == approx((20 / 23, 3))
    assert (found["volume_error_ml"], found["absolute_volume_error_percent"]) == approx((0.3, 30))


def test_zones_are_scored_only_where_both_sides_have_them(evaluate, volume, tmp_path):
    volume("truth/a/zones.nii.gz", box(4) + box(6, 6, 2))
    volume("truth/b/gland.nii.gz", box(10))
    for case in "ab":
        volume(f"out/{case}/zones.nii.gz", box(2) + box(8, 4, 2))
        volume(f"masks/{case}.nii.gz", box(10))
    assert evaluate("segmentation", tmp_path / "truth", tmp_path / "out")["dice"] == approx(
        {"gland": 1, "PZ": 4 / 6, "TZ": 12 / 14}
    )
    assert evaluate("segmentation", tmp_path / "truth", tmp_path / "masks")["dice"] == {"gland": 1}


def test_a_zone_that_a_method_missed_in_one_case_counts_against_it(evaluate, volume, tmp_path):
    zones = box(4) + box(6, 6, 2)
    for case, found in {"a": zones, "b": box(10, label=2)}.items():
        volume(f"truth/{case}.nii.gz", zones)
        volume(f"out/{case}.nii.gz", found)
    assert evaluate("segmentation", tmp_path / "truth", tmp_path / "out")["dice"] == approx(
        {"gland": 1, "PZ": (1 + 0) / 2, "TZ": (1 + 12 / 16) / 2}
    )


def test_repeat_scans_and_paired_tests(evaluate, volume, table, tmp_path):
    lengths = {"truth": [10, 10, 12, 12, 8, 8], "A": [9, 11, 10, 14, 8, 9], "B": [13, 13, 17, 16, 12, 13]}
    for method, values in lengths.items():
        for scan, length in enumerate(values):
            volume(f"{method}/scan{scan}.nii.gz", box(length), **MM)
    repeats = "--repeats", table("case,patient", *(f"scan{scan},p{scan // 2}" for scan in range(6)))
    result = evaluate("segmentation", *(tmp_path / method for method in lengths), *repeats, "-o", tmp_path / "out")
    assert next(row["volume_cv"] for row in result["patients"] if row["method"] == "A") == approx(2**0.5 / 10)
    assert [row["excellent"] for row in result["repeatability"]] == [True, False, True]
    means = [np.reshape(values, (3, 2)).mean(axis=1) for values in lengths.values()]
    p_values = [stats.ttest_rel(means[a], means[b]).pvalue for a, b in ((0, 1), (0, 2), (1, 2))]
    tests = [row for row in result["paired_tests"] if row["measure"] == "volume_ml"]
    assert [row["adjusted_p_value"] for row in tests] == approx(stats.false_discovery_control(p_values))
    assert (tmp_path / "out/box_plots.png").exists()
    assert evaluate("segmentation", tmp_path / "A", *repeats)["patients"][0]["volume_cv"] == approx(2**0.5 / 10)


def test_empty_masks_are_reported(evaluate, refusal, volume):
    full, empty = volume("full.nii.gz", box(10)), volume("empty.nii.gz", box(0))
    result = evaluate("segmentation", full, empty)
    assert (result["dice"], result["cases"][1]["hausdorff_mm"]) == ({"gland": 0}, None)
    assert "Dice is 0" in result["notes"][0]
    assert "empty.nii.gz is empty" in refusal("segmentation", empty, full)


@pytest.mark.parametrize(
    ("truth", "prediction"),
    [
        ("t/{}.nii.gz", "p/{}.nrrd"),
        ("t/{}_label.nii.gz", "t/{}_pred.nii.gz"),
        ("t/gt-{}.mha", "p/{}_seg.nii"),
        ("t/{}/gland.nii.gz", "p/{}_prediction.nii.gz"),
        ("t/{}_gland.nii.gz", "p/{}/zones.nii.gz"),
    ],
)
def test_cases_are_paired_by_name_in_any_layout(evaluate, volume, tmp_path, truth, prediction):
    for case, length in (("10000_1", 10), ("10001_2", 5)):
        volume(truth.format(case), box(length))
        volume(prediction.format(case), box(10))
        volume(f"t/{case}/t2w.nii.gz" if "}/" in truth else f"t/{case}_t2w.nii.gz", box(20))
    result = evaluate("segmentation", tmp_path / truth[0], tmp_path / prediction[0])
    assert {row["case"]: row["dice"] for row in result["cases"] if row["dice"]} == approx(
        {"10000_1": 1, "10001_2": 2 / 3}
    )


@pytest.mark.parametrize("kind", ["segmentation", "detection", "lesion-score"])
def test_a_case_missing_from_one_side_gives_a_message(evaluate, refusal, volume, tmp_path, kind):
    for name in ("more/a.nii.gz", "more/b.nii.gz", "fewer/a.nii.gz"):
        volume(name, box(10))
    for sides in (("more", "fewer"), ("fewer", "more")):
        folders = [tmp_path / side for side in sides]
        assert f"missing from {tmp_path / 'fewer'}: b." in refusal(kind, *folders)
        assert evaluate(kind, *folders, "--common")["notes"][0].endswith("fewer: b.")


def test_other_grids_are_compared_by_position_and_nothing_is_cut_off(evaluate, refusal, volume, tmp_path):
    cropped = volume("crop.nii.gz", box(10)[..., 2:12], origin=(12.0, 20.0, 30.0), **MM)
    whole = sitk.ReadImage(volume("whole.nii.gz", box(20), **MM))
    sitk.WriteImage(sitk.DICOMOrient(whole, "ASR"), tmp_path / "turned.nii.gz")
    assert evaluate("segmentation", cropped, tmp_path / "turned.nii.gz")["dice"] == approx({"gland": 2 / 3})
    assert "different positions" in refusal("segmentation", cropped, volume("far.mha", box(10), origin=(500.0, 0, 0)))
    near = volume("near.mha", box(10), origin=(1.0, 1.0, 1.0))
    assert "without its position" in refusal("segmentation", near, volume("bare.mha", box(10), origin=(0, 0, 0), **MM))


@pytest.mark.parametrize("damage", [lambda data: data[:-400], lambda data: data[:600] + bytes(50) + data[650:]])
def test_a_damaged_file_is_refused(refusal, volume, damage):
    noise = np.random.default_rng(0).integers(0, 2, (14, 30, 30), np.uint8)
    whole, broken = volume("whole.nii.gz", noise), volume("broken.nii.gz", noise)
    broken.write_bytes(damage(broken.read_bytes()))
    assert "broken.nii.gz" in refusal("segmentation", whole, broken)


def test_slicers_segments_are_zones_by_name_and_not_by_number(evaluate, volume, tmp_path):
    drawn = sitk.ReadImage(volume("drawn.nrrd", box(4, label=2) + box(6, 6, 1)))
    for index, name in enumerate(["Transition zone", "Peripheral zone"]):
        for field, value in {"Name": name, "Layer": "0", "LabelValue": str(index + 1)}.items():
            drawn.SetMetaData(f"Segment{index}_{field}", value)
    sitk.WriteImage(drawn, tmp_path / "reader.seg.nrrd")
    result = evaluate("segmentation", tmp_path / "reader.seg.nrrd", volume("zones.nii.gz", box(4) + box(6, 6, 2)))
    assert result["dice"] == {"gland": 1, "PZ": 1, "TZ": 1}
