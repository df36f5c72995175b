import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ProstateCADLib.maps.curve_shape import area_weights_min, fit_curve_shape
from ProstateCADLib.maps.status import Status

TIMES_S = np.arange(61) * 4.0


def three_lines(arrival_s, rise_s, height, end):
    return np.interp(TIMES_S, [arrival_s, arrival_s + rise_s, 240], [0, height, end])[None]


def test_a_curve_worked_out_on_paper():
    shape = fit_curve_shape(three_lines(30, 30, 0.6, 0.3), TIMES_S, 24)
    assert shape.arrival_time_min == pytest.approx(0.5, abs=0.01)
    assert shape.time_to_peak_min == pytest.approx(0.5, abs=0.02)
    assert shape.wash_in_mmol_l_min == pytest.approx(1.2, rel=0.04)
    assert shape.wash_out_mmol_l_min == pytest.approx(-0.1, rel=0.02)
    assert shape.peak_mmol_l == pytest.approx(0.6, rel=0.01)
    assert shape.iauc60_mmol_l_x_min == pytest.approx(0.5 * 0.3 + 0.5 * 0.575, rel=0.015)


@given(st.floats(24, 60), st.floats(10, 80), st.floats(0.1, 2), st.floats(0.4, 1.3))
def test_any_three_lines_are_found(arrival_s, rise_s, height, end_share):
    shape = fit_curve_shape(three_lines(arrival_s, rise_s, height, height * end_share), TIMES_S, 24)
    assert 60 * shape.arrival_time_min == pytest.approx(arrival_s, abs=1.5)
    assert 60 * shape.time_to_peak_min == pytest.approx(rise_s, abs=1.5, rel=0.06)
    assert shape.peak_mmol_l == pytest.approx(height * max(1, end_share), rel=0.02)


def test_curves_that_do_not_enhance_get_no_value():
    noise = np.random.default_rng(0).normal(0, 0.05, (300, 61))
    shape = fit_curve_shape(np.vstack([np.full(61, np.nan), np.zeros(61), noise]), TIMES_S, 24)
    assert shape.status.tolist() == [Status.NO_SIGNAL] + [Status.POOR_FIT] * 301
    assert np.isnan([shape.wash_in_mmol_l_min, shape.arrival_time_min, shape.iauc60_mmol_l_x_min]).all()


@given(st.floats(0, 150))
def test_the_area_under_a_line_is_exact_and_none_is_made_up_past_the_end(start_s):
    assert TIMES_S @ area_weights_min(TIMES_S, start_s, 90) == pytest.approx(1.5 * (start_s + 45))
    assert np.isnan(TIMES_S @ area_weights_min(TIMES_S, start_s + 151, 90))
