import numpy as np
import pytest
from scipy.stats import ttest_ind
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from ProstateCADLib.features.selection import LengSelector


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_transformer():
    check_estimator(LengSelector(2))


def test_p_values_are_students_for_no_cancer_against_any(rng):
    grade = rng.integers(0, 3, 90)
    table = rng.normal(size=(90, 6)) + np.outer(grade, np.linspace(0, 1, 6))
    expected = ttest_ind(table[grade == 0], table[grade > 0]).pvalue
    assert LengSelector().fit(table, grade).p_values_ == pytest.approx(expected, rel=1e-4)
    assert set(LengSelector(max_p_value=0.01).fit(table, grade).selected_) == set(np.flatnonzero(expected <= 0.01))


def test_the_weaker_of_a_correlated_pair_goes_even_when_both_p_values_underflow(rng):
    cancer = rng.integers(0, 2, 20_000)
    strong = 3 * cancer + rng.normal(size=20_000)
    table = np.column_stack([-strong + rng.normal(0, 0.5, 20_000), strong, rng.normal(size=20_000)])
    selector = LengSelector().fit(table, cancer)
    assert list(selector.p_values_[:2]) == [0, 0]
    assert list(selector.uncorrelated_) == [1, 2]


def test_mrmr_prefers_new_information_to_a_stronger_repeat(rng):
    first, second, blur = rng.normal(size=(3, 5000))
    cancer = first + 0.5 * second > 0
    selector = LengSelector(2).fit(np.column_stack([first + blur, second, first]), cancer)
    assert list(selector.uncorrelated_) == [2, 0, 1]
    assert list(selector.selected_) == [2, 1]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_mostly_constant_feature_can_win(rng, sign):
    cancer = rng.random(2000) < 0.04
    table = np.column_stack([cancer + rng.normal(0, 1, 2000), sign * cancer])
    assert list(LengSelector(1).fit(table, cancer).selected_) == [1]


def test_constant_and_empty_features_are_never_chosen_and_gaps_pass_through(rng):
    cancer = np.arange(40) % 2
    table = np.column_stack([np.ones(40), np.full(40, np.nan), cancer + rng.normal(0, 0.1, 40)])
    table[0, 2] = np.nan
    np.testing.assert_array_equal(LengSelector().fit_transform(table, cancer), table[:, 2:])


def test_inside_cross_validation_it_finds_signal_and_invents_none(rng):
    table, cancer = rng.normal(size=(150, 200)), np.arange(150) % 2
    model = make_pipeline(LengSelector(3), LogisticRegression())
    assert cross_val_score(model, table, cancer, scoring="roc_auc", cv=3).mean() == pytest.approx(0.5, abs=0.12)
    table[:, 77] += 2 * cancer
    assert cross_val_score(model, table, cancer, scoring="roc_auc", cv=3).mean() > 0.85
