import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from ProstateCADLib.errors import Cancelled
from ProstateCADLib.maps.input_function import InputFunction, parker
from ProstateCADLib.maps.status import Status
from ProstateCADLib.maps.tofts import fit_delay, fit_tofts, modelled_curves
from Testing.maps.curves import parker_plasma, tissue_curve

TIMES_S = np.arange(60) * 5.0
PLASMA = parker().delayed(20)


@given(st.floats(0.03, 1.5), st.floats(0.1, 0.9), st.floats(0, 0.15))
def test_clean_curves_give_back_their_parameters(ktrans, ve, vp):
    fit = fit_tofts(tissue_curve(TIMES_S, ktrans, ve, vp, 20)[None], TIMES_S, PLASMA)
    assert np.ravel([fit.ktrans_per_min, fit.kep_per_min, fit.ve]) == pytest.approx([ktrans, ktrans / ve, ve], rel=0.01)
    assert fit.vp == pytest.approx(vp, abs=1e-3)


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize("interval_s", [1, 5, 10])
@pytest.mark.parametrize("ve", [0.02, 0.3])
def test_analytic_curves_are_recovered_even_at_low_ve(ve, interval_s, extended):
    """At ve 0.02 the tissue empties in 6 s, which defeats integration at the sampled times."""
    ktrans, fall, minutes = 0.2, 0.5, np.arange(0, 300, interval_s) / 60
    curve = 5 * ktrans * (np.exp(-fall * minutes) - np.exp(-ktrans / ve * minutes)) / (ktrans / ve - fall)
    plasma = InputFunction(60 * minutes, 5 * np.exp(-fall * minutes))
    fit = fit_tofts(curve[None], 60 * minutes, plasma, extended=extended)
    assert np.ravel([fit.ktrans_per_min, fit.ve]) == pytest.approx([ktrans, ve], rel=0.005)


def test_noisy_low_ve_is_recovered_or_marked():
    noisy = tissue_curve(TIMES_S, 0.2, 0.02, 0, 20) + np.random.default_rng(0).normal(0, 0.01, (2000, 60))
    fit = fit_tofts(noisy, TIMES_S, PLASMA)
    reported = np.isfinite(fit.ktrans_per_min)
    assert (reported == np.isin(fit.status, [Status.FITTED, Status.PARTLY_FITTED])).all()
    assert np.median(fit.ktrans_per_min[reported]) == pytest.approx(0.2, rel=0.1)
    assert 0.05 < fit.ktrans_per_min[reported].min() < fit.ktrans_per_min[reported].max() < 0.4


def test_noisy_curves_at_uneven_times_agree_with_scipy():
    times_s = np.concatenate([np.arange(0, 90, 4.0), np.arange(100, 300, 20.0)])
    curves = tissue_curve(times_s, 0.3, 0.3, 0.03, 20) + np.random.default_rng(1).normal(0, 0.02, (5, len(times_s)))
    expected = [curve_fit(lambda t, *p: tissue_curve(t, *p, 20), times_s, c, (0.2, 0.2, 0.01))[0] for c in curves]
    fit = fit_tofts(curves, times_s, PLASMA)
    assert np.transpose([fit.ktrans_per_min, fit.ve, fit.vp]) == pytest.approx(np.array(expected), rel=0.005)


def test_what_is_not_a_tofts_curve_gets_no_value():
    good = tissue_curve(TIMES_S, 0.2, 0.3, 0, 20)
    noise = np.random.default_rng(0).normal(0, 0.05, (500, 60))
    curves = np.vstack([np.where(TIMES_S == 50, np.nan, good), 0 * good, -good, 2 * parker_plasma(TIMES_S - 20), noise])
    fit = fit_tofts(curves, TIMES_S, PLASMA)
    assert fit.status[:4].tolist() == [Status.NO_SIGNAL, Status.POOR_FIT, Status.POOR_FIT, Status.OUT_OF_RANGE]
    assert np.isnan([fit.ktrans_per_min, fit.kep_per_min, fit.ve, fit.vp]).all()


def test_a_curve_that_only_rises_gives_ktrans_but_no_ve():
    fit = fit_tofts(tissue_curve(TIMES_S, 0.05, 100, 0, 20)[None], TIMES_S, PLASMA)
    assert fit.status == Status.PARTLY_FITTED
    assert fit.ktrans_per_min == pytest.approx(0.05, rel=0.02)
    assert np.isnan([fit.ve, fit.kep_per_min]).all()


@pytest.mark.parametrize("arrival_s", [11.3, 37.9])
def test_the_delay_is_found_between_phases(arrival_s):
    curve = tissue_curve(TIMES_S, 0.25, 0.3, 0.02, arrival_s)
    assert fit_delay(curve, TIMES_S, parker(), 5 * (arrival_s // 5), extended=True) == pytest.approx(arrival_s, abs=0.2)


def test_the_fit_can_be_cancelled():
    def cancel(fraction, message):
        raise Cancelled

    with pytest.raises(Cancelled):
        fit_tofts(np.ones((1, 60)), TIMES_S, PLASMA, progress=cancel)


def test_the_modelled_curve_is_the_true_one_without_its_noise():
    times_s = np.arange(0, 240, 4.0)
    true = tissue_curve(times_s, 0.3, 0.35, 0.02, 20)
    noisy = true + np.random.default_rng(0).normal(0, 0.02, true.shape)
    assert modelled_curves(noisy[None], times_s, parker().delayed(20))[0] == pytest.approx(true, abs=0.02)
