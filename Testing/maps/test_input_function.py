import numpy as np
import pytest

from ProstateCADLib.errors import InputError
from ProstateCADLib.maps.input_function import parker, read_input_function
from Testing.maps.curves import parker_plasma

SECONDS, PLASMA = np.array([0, 15, 30, 60, 300]), np.array([0, 0.1, 6, 2, 1])


def table(folder, header, times=SECONDS, levels=PLASMA):
    path = folder / "input.csv"
    path.write_text("\n".join([header, *(f"{t:g},{c:g}" for t, c in zip(times, levels, strict=True))]))
    return path


def test_parker_follows_haematocrit_and_dose():
    assert parker(0.3, 0.2).at(SECONDS) == pytest.approx(2 * parker_plasma(SECONDS, 0.3), rel=1e-6)


@pytest.mark.parametrize(
    ("header", "times", "levels"),
    [
        ("time_s,plasma", SECONDS, PLASMA),
        ("Time (min),Cp (mM)", SECONDS / 60, PLASMA),
        ("t [ms],plasma_mmol_l", SECONDS * 1000, PLASMA),
        ("time,blood", SECONDS, PLASMA * 0.58),
        ("time_s,plasma", SECONDS[::-1], PLASMA[::-1]),
    ],
)
def test_tables_give_plasma_by_seconds(tmp_path, header, times, levels):
    found = read_input_function(table(tmp_path, header, times, levels))
    assert found.times_s == pytest.approx(SECONDS)
    assert found.plasma_mmol_l == pytest.approx(PLASMA)
    assert found.onset_s == 15


@pytest.mark.parametrize(
    ("header", "times", "levels", "words"),
    [
        ("time,plasma", SECONDS / 60, PLASMA, "unit of 'time' is unclear"),
        ("time (h),plasma", SECONDS, PLASMA, "unclear"),
        ("time_s,concentration", SECONDS, PLASMA, "no column 'plasma' or 'blood'"),
        ("time_s,plasma", SECONDS, PLASMA * 1000, "peaks at 6000"),
        ("time_s,plasma", [0, 15, 15, 60, 300], PLASMA, "row 4.*occurs twice"),
        ("time_s,plasma", SECONDS[:2], PLASMA[:2], "has 2 rows"),
        ("time_s,plasma", range(10001), [1] * 10001, "has 10001 rows"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, header, times, levels, words):
    with pytest.raises(InputError, match=words):
        read_input_function(table(tmp_path, header, times, levels))
