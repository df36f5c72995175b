from dataclasses import astuple

import numpy as np
import pytest
from pytest import approx
from scipy import ndimage, stats
from sklearn.metrics import cohen_kappa_score

from ProstateCADLib.evaluation.agreement import confusion_matrix, intraclass_correlations, kappa
from ProstateCADLib.evaluation.comparisons import compare_categories, correlation, paired_tests
from ProstateCADLib.evaluation.overlap import dice, surface_distances

LENG_FIGURE_5_2 = np.array([[4, 3, 0], [5, 6, 5], [5, 14, 17]])


def test_lengs_confusion_matrix(evaluate, table, tmp_path):
    names = ["Non", "Low", "High"]
    rows = [f"{names[a]},{names[b]}" for (a, b), count in np.ndenumerate(LENG_FIGURE_5_2) for _ in range(count)]
    arguments = "roc", table("target,predicted", *rows), "--kappa", "target", "predicted"
    result = evaluate(*arguments, "--order", *names, "-o", tmp_path / "out")
    assert result["agreement"][0]["agreement"]["value"] == approx(0.458, abs=5e-4)
    assert result["kappa"]["quadratic"] == approx(0.339, abs=5e-4)
    assert list(evaluate(*arguments)["kappa"]) == ["none"]


def test_a_category_that_nobody_used_keeps_its_place():
    first, second = [1, 2, 4, 5, 5, 2], [2, 4, 4, 5, 1, 2]
    expected = cohen_kappa_score(first, second, labels=[1, 2, 3, 4, 5], weights="quadratic")
    assert kappa(confusion_matrix(first, second)[1]).value == approx(expected)


def test_shrout_and_fleiss(evaluate, data):
    result = evaluate("roc", data / "reference/icc/shrout_fleiss_1979.csv")
    expected = {
        "ICC(1,1)": 0.17,
        "ICC(2,1)": 0.29,
        "ICC(3,1)": 0.71,
        "ICC(1,4)": 0.44,
        "ICC(2,4)": 0.62,
        "ICC(3,4)": 0.91,
    }
    assert result["icc"] == approx(expected, abs=5e-3)


def test_icc_of_each_measurement_from_a_row_per_reading(evaluate, refusal, table):
    rows = [f"{lesion},{reader},{lesion * 2},{lesion + reader}" for lesion in (1, 2, 3) for reader in (1, 2)]
    same, shifted = evaluate("roc", table("lesion,reader,adc,size", *rows), "--icc")["icc"]
    assert [same[f"ICC({form},1)"]["value"] for form in (1, 2, 3)] == approx([1, 1, 1])
    # Mean squares: 2 between lesions, 1.5 between readers, none left over.
    assert [shifted[f"ICC({form},1)"]["value"] for form in (1, 2, 3)] == approx([1.5 / 2.5, 2 / 3, 1])
    assert "not every reader measured 3" in refusal("roc", table("lesion,reader,adc,size", *rows[:-1]), "--icc")


def test_statistics_agree_with_statsmodels_pingouin_and_medpy(oracle):
    random = np.random.default_rng(0)
    ratings = random.normal(size=(25, 1)) + random.normal([0, 0.2, 0.5], 0.6, (25, 3))
    first, second = (ndimage.gaussian_filter(random.normal(size=(8, 30, 30)), 2) > 0.02 for _ in range(2))
    spacing = np.array([3, 0.5, 0.7])
    expected = oracle(
        "statistics", counts=LENG_FIGURE_5_2, ratings=ratings, first=first, second=second, spacing=spacing
    )
    kappas = [astuple(kappa(LENG_FIGURE_5_2, weights)) for weights in ("none", "linear", "quadratic")]
    assert kappas == approx(np.array(expected["kappa"]))
    forms = np.array([astuple(one.icc) for one in intraclass_correlations(ratings)])
    assert forms[:, 0] == approx(np.array(expected["icc"])[:, 0])
    assert forms == approx(np.array(expected["icc"]), abs=5e-3)  # pingouin rounds its limits
    assert dice(first, second) == approx(expected["dice"])
    assert astuple(surface_distances(first, second, spacing)) == approx(expected["distances"])
    tests = paired_tests("x", {name: dict(enumerate(column)) for name, column in zip("abc", ratings.T, strict=True)})
    assert [test.adjusted_p_value for test in tests] == approx(expected["adjusted"])


def test_correlation_has_fishers_interval():
    first, second = np.random.default_rng(1).normal(size=(2, 12))
    expected = stats.pearsonr(first, second)
    assert astuple(correlation(first, second)) == approx((expected.statistic, *expected.confidence_interval()))


@pytest.mark.parametrize(("counts", "expected"), [([[67, 89], [16, 23]], 0.86), ([[76, 80], [21, 18]], 0.60)])
def test_fishers_tests_in_ellmanns_table_1(counts, expected):
    test = compare_categories([["a"] * a + ["b"] * b for a, b in counts])
    assert (test.test, test.p_value) == ("Fisher", approx(expected, abs=5e-3))


def test_each_kind_of_column_gets_its_test(evaluate, table, tmp_path):
    rows = [f"{n},{'PCa' if n > 3 else 'benign'},{n * 10},{'PZ' if n > 3 else 'TZ'},{6 + n % 3}" for n in range(8)]
    path = table("lesion,histology,ADC,zone,Gleason", *rows)
    result = evaluate("roc", path, "--groups", "histology", "--categorical", "gleason", "-o", tmp_path / "out")
    assert [(row["variable"], row["test"], row["p_value"]) for row in result["groups"]] == [
        ("ADC", "Mann-Whitney", approx(2 / 70)),  # 2 of the 70 ways to choose four are this extreme
        ("zone", "Fisher", approx(2 / 70)),
        ("Gleason", "chi-squared", approx(np.exp(-1 / 3))),  # 2/3 on two degrees of freedom
    ]
    assert result["groups"][0]["histology PCa"] == "55 (40 to 70), n = 4"
    assert (tmp_path / "out/box_plots.png").exists()


def test_undefined_agreement_gives_a_message(refusal, table):
    assert "one class" in refusal("roc", table("a,b", "1,1", "1,1"), "--kappa", "a", "b")
    assert "same mean" in refusal("roc", table("a,b", "1,2", "2,1"), "--icc")
    assert "2 to 20 groups" in refusal("roc", table("a,b", "1,2", "1,1"), "--groups", "a")
