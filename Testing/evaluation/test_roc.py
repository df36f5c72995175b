import numpy as np
import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score

from ProstateCADLib.errors import InputError
from ProstateCADLib.evaluation import roc
from ProstateCADLib.evaluation.accuracy import Confusion, accuracy, compare_accuracy, rule_table
from ProstateCADLib.evaluation.calibration import calibration
from ProstateCADLib.evaluation.clustered import Tally, pooled_roc
from ProstateCADLib.evaluation.columns import ALIASES, significance
from ProstateCADLib.evaluation.estimates import proportion
from ProstateCADLib.tables import read_table

scored_cases = st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=4, max_size=40)


def limits(estimate):
    return estimate.value, estimate.low, estimate.high


def test_delong_reproduces_proc_on_asah(evaluate, data, tmp_path):
    result = evaluate("roc", data / "reference/delong/aSAH.csv", "-o", tmp_path / "out")
    assert (result["auc"]["wfns"], result["auc"]["s100b"]) == approx((0.8236788618, 0.7313685637), abs=1e-10)
    assert {row["score"]: row for row in result["areas"]}["s100b"]["variance"] == approx(0.00266868245717, abs=1e-13)
    (test,) = [row for row in result["paired_tests"] if (row["first"], row["second"]) == ("wfns", "s100b")]
    assert (test["z"], test["p_value"]) == approx((2.2089835914, 0.0271757822), abs=1e-9)
    assert read_table(tmp_path / "out/areas.csv").numbers("auc_low")[3] == approx(
        0.7313686 - 1.959964 * 0.00266868**0.5
    )
    assert (tmp_path / "out/roc.png").read_bytes().startswith(b"\x89PNG")


def test_a_table_gives_one_result_however_it_was_saved(evaluate, data, table, tmp_path):
    lines = (data / "reference/delong/aSAH.csv").read_text().splitlines()
    european = [line.replace(",", ";").replace(".", ",") for line in lines]
    book = openpyxl.Workbook()
    for row in [["Our patients"], [], *(line.split(",") for line in lines)]:
        book.active.append([float(cell) if cell[0].isdigit() else cell for cell in row])
    book.save(tmp_path / "book.xlsx")
    for path in (table("Our patients;;;", "", european[0].upper(), *european[1:], ";;;"), tmp_path / "book.xlsx"):
        result = evaluate("roc", path, "--scores", "wfns", "s100b", "--truth", "outcome", "--positive", "poor")
        assert result["p_value"] == approx(0.0271757822)


def test_ellmanns_accuracy_table_and_figure(evaluate):
    (training,) = evaluate("roc", "--counts", 55, 12, 76, 13)["measures"]
    assert list(training["sensitivity"].values()) == approx([0.821, 0.708, 0.904], abs=5e-4)
    assert list(training["specificity"].values()) == approx([0.854, 0.763, 0.920], abs=5e-4)
    assert list(training["ppv"].values()) == approx([0.809, 0.695, 0.894], abs=5e-4)
    assert list(training["accuracy"].values()) == approx([0.840, 0.773, 0.894], abs=5e-4)
    assert list(training["positive_likelihood_ratio"].values()) == approx([5.62, 3.36, 9.40], abs=5e-3)
    # The lower limit is 0.1247, which is the paper's 0.13 only by way of 0.125.
    assert list(training["negative_likelihood_ratio"].values()) == approx([0.21, 0.13, 0.35], abs=5.5e-3)
    ruled_out = accuracy(Confusion(65, 2, 51, 38))
    assert limits(ruled_out.npv) == approx((0.962, 0.870, 0.995), abs=5e-4)
    assert limits(ruled_out.negative_likelihood_ratio) == approx((0.052, 0.013, 0.206), abs=5e-4)


def test_a_measure_without_a_denominator_is_absent():
    nothing_called = accuracy(Confusion(0, 5, 7, 0))
    assert nothing_called.ppv is nothing_called.positive_likelihood_ratio is None
    assert compare_accuracy(Confusion(0, 5, 7, 0), Confusion(3, 2, 6, 1))["ppv"] is None


@given(st.integers(0, 30), st.integers(0, 30))
def test_proportions_have_scipys_exact_interval(hits, misses):
    assume(hits + misses)
    assert limits(proportion(hits, hits + misses))[1:] == approx(stats.binomtest(hits, hits + misses).proportion_ci())


@given(scored_cases)
def test_every_route_to_the_auc_agrees_with_scikit_learn(cases):
    truth, scores = map(np.array, zip(*cases, strict=True))
    assume(1 < truth.sum() < len(truth) - 1)
    area = roc.auc(truth, scores)
    assert area.value == approx(roc_auc_score(truth, scores)) == roc.roc_curve(truth, scores).area
    assert roc.auc(truth, -scores).value == approx(1 - area.value)
    alone = [Tally.of(truth[[row]], scores[[row]]) for row in range(len(truth))]
    patients = [str(row) for row in range(len(truth))]
    assert limits(pooled_roc(alone, patients).auc) == approx(limits(area))
    # Copies of a patient's own data add no evidence.
    assert limits(pooled_roc(alone * 3, patients * 3).auc) == approx(limits(area))


def test_perfect_separation_of_a_few_cases_is_not_certainty():
    assert limits(roc.auc([0, 0, 0, 1, 1, 1, 1], range(7))) == approx((1, 0.025 ** (1 / 3), 1))


def test_cutoffs_worked_by_hand(evaluate, table):
    rows = [f"benign,{score},{-score}" for score in (1, 2, 3, 4, 7)] + [f"malignant,{x},{-x}" for x in (5, 6, 8, 9)]
    result = evaluate("roc", table("label,up,down", *rows), "--lower", "down", "--threshold", 6.5)
    found = {(row["score"], row["rule"]): list(row.values())[2:] for row in result["cutoff_counts"]}
    assert found["up", "Youden"] == [5, 4, 0, 4, 1]
    assert found["down", "Youden"] == [-5, 4, 0, 4, 1]
    assert found["up", "specificity 0.9"] == [8, 2, 2, 5, 0]
    assert found["up", "given 6.5"] == [6.5, 2, 2, 4, 1]
    assert result["auc"] == approx({"up": 0.9, "down": 0.9})


def test_rules_stay_strictly_under_the_error_rate():
    curve = roc.roc_curve([0] * 100 + [1] * 100, [*range(100), *np.arange(100) + 49.5])
    one, two = rule_table(curve, [0.01, 0.02])
    assert (one.rule_in_threshold, one.ruled_in, one.rule_out_threshold, one.ruled_out) == (99.5, 50, 49.5, 50)
    assert (two.rule_in_threshold, two.ruled_in, two.rule_out_threshold, two.ruled_out) == (98.5, 51, 50.5, 51)


def test_the_test_set_is_judged_at_the_training_sets_cutoff(evaluate, table):
    test = [f"{i},test,{y},{x}" for i, (y, x) in enumerate([(0, 1), (0, 4), (1, 5), (1, 6)])]
    train = [f"{i},train,{y},{x}" for i, (y, x) in enumerate([(0, 1), (0, 2), (1, 3), (1, 4)])]
    result = evaluate("roc", table("id,split,truth,score", *test, *train), "--by", "split")
    (row,) = [row for row in result["subset_tests"] if row["measure"] == "specificity"]
    assert (row["threshold"], row["first"]["value"], row["second"]["value"]) == (3, 1, 0.5)
    assert list(result["auc"]) == ["score"]


def test_unpaired_aucs_add_their_variances():
    first, second = roc.Auc(0.9, 0, 1, 0.0009, 9, 9), roc.Auc(0.8, 0, 1, 0.0016, 9, 9)
    assert roc.compare_unpaired(first, second).p_value == approx(2 * stats.norm.sf(0.1 / 0.05))


def test_calibration_worked_by_hand():
    truth, scores = [0, 0, 0, 1, 1, 1, 1, 0], [0.2] * 4 + [0.9] * 4
    result = calibration(truth, scores)
    assert result.brier_score == approx(brier_score_loss(truth, scores))
    assert result.expected_calibration_error == approx((0.05 + 0.15) / 2)


def test_bad_tables_give_messages(refusal, evaluate, table):
    assert "table.csv, column 'x': There is only one class" in refusal("roc", table("truth,x", "1,2", "1,3"))
    assert "--truth" in refusal("roc", table("a,b", "1,2", "0,3"))
    assert "row 3, column 'x': 'high'" in refusal("roc", table("truth,x", "1,2", "0,high", "0,1"))
    assert "row 2, column 'truth': '2'" in refusal("roc", table("truth,x", "2,2", "0,1"))
    assert "one class" in refusal("roc", "--counts", 3, 1, 0, 0)
    assert "1 rows have no 'x'" in evaluate("roc", table("truth,x", "1,2", "0,", "0,1"))["notes"][1]
    with pytest.raises(InputError, match="missing"):
        roc.auc([0, 1], [0.5, np.nan])


def test_an_earlier_output_is_kept_unless_told(refusal, evaluate, tmp_path):
    arguments = "roc", "--counts", 1, 2, 3, 4, "-o", tmp_path / "out"
    evaluate(*arguments)
    assert "--overwrite" in refusal(*arguments)
    assert evaluate(*arguments, "--overwrite")["measures"][0]["true_negatives"] == 3


def test_printed_tables_are_readable(command, table):
    _, printed, _ = command("evaluate", "roc", table("truth,PSA", "0,1", "0,3", "1,2", "1,4"))
    assert printed.splitlines()[1:5] == [
        "  score      PSA",
        "  positives  2",
        "  negatives  2",
        "  auc        0.750 (0.057 to 1.000)",  # variance 0.125 / 2 + 0.125 / 2
    ]


def test_grade_groups_are_positive_from_two(evaluate, table):
    assert evaluate("roc", table("case,ISUP,psa", "a,0,3", "b,1,8", "c,2,7", "d,5,9"))["auc"] == {"psa": 0.75}


def test_a_score_with_units_is_not_left_out_in_silence(evaluate, table):
    result = evaluate(
        "roc", table("truth,risk,psa,size", "0,10%,3,9mm", "0,35.5%,8,7mm", "1,60 %,5,12 mm", "1,80%,9,8mm")
    )
    assert list(result["auc"]) == ["risk", "psa"]
    assert any("not plain numbers: size." in note for note in result["notes"])


def test_a_status_of_disease_wins_over_the_grade(table):
    path = table("case,status,isup,score", "a,1,1,0.9", "b,1,1,0.8", "c,0,2,0.2", "d,0,3,0.1")
    assert significance(read_table(path, aliases=ALIASES)) == [True, True, False, False]
