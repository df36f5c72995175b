from itertools import product

import numpy as np
import pytest
from matplotlib.path import Path

from ProstateCADLib.review import sector_diagram as diagram
from ProstateCADLib.review.pirads import Scores, category, size_advice
from ProstateCADLib.segmentation.sectors import SECTOR_NAMES

SCORES = (1, 2, 3, 4, 5, "X")
# PI-RADS v2.1 written out. Rows are T2W 1 to 5 and X, columns DWI 1 to 5 and X, and a dash is no category.
TABLES = {
    ("PZ", "negative"): "123451 123452 123453 123454 123455 12345-",
    ("PZ", "X"): "123451 123452 123453 123454 123455 12345-",
    ("PZ", "positive"): "124451 124452 124454 124454 124455 12445-",
    ("TZ", "negative"): "111111 222332 333343 444444 555555 ------",
    ("TZ", "X"): "111111 222332 333343 444444 555555 ------",
    ("TZ", "positive"): "111111 222332 333344 444444 555555 ------",
}


def tabulated(zone, t2w, dwi, dce):
    cell = TABLES[zone, dce].split()[SCORES.index(t2w)][SCORES.index(dwi)]
    return None if cell == "-" else int(cell)


@pytest.mark.parametrize(("zone", "dce"), TABLES)
def test_every_combination_of_scores(zone, dce):
    for t2w, dwi in product(SCORES, SCORES):
        assert category(zone, Scores(t2w, dwi, dce)) == tabulated(zone, t2w, dwi, dce), (t2w, dwi)


@pytest.mark.parametrize(("zone", "dce"), TABLES)
def test_a_category_appears_as_soon_as_the_missing_score_cannot_change_it(zone, dce):
    for score in SCORES:
        for entered, completions in (
            (Scores(score, None, dce), {tabulated(zone, score, other, dce) for other in SCORES}),
            (Scores(None, score, dce), {tabulated(zone, other, score, dce) for other in SCORES}),
        ):
            assert category(zone, entered) == (completions.pop() if len(completions) == 1 else None), entered
    assert category(zone, Scores(dce=dce)) is None
    assert category("", Scores(4, 4, dce)) is None


@pytest.mark.parametrize(
    ("zone", "scores", "diameter_mm", "invades", "expected"),
    [
        ("PZ", Scores(2, 4), 14.4, False, ""),
        ("PZ", Scores(2, 4), 15.0, False, "4 becomes 5"),
        ("PZ", Scores(2, 4), 8.0, True, "4 becomes 5"),
        ("PZ", Scores(4, 3, "positive"), 30.0, True, ""),
        ("TZ", Scores(3, 5), 10.0, False, ""),
        ("TZ", Scores(5, 2), 14.0, False, "5 needs 15 mm"),
        ("TZ", Scores(5, 2), 14.0, True, ""),
        ("PZ", Scores(4, "X"), 16.0, False, "4 becomes 5"),
    ],
)
def test_size_separates_4_from_5_only(zone, scores, diameter_mm, invades, expected):
    advice = size_advice(zone, scores, diameter_mm, invades=invades)
    assert expected in advice if expected else not advice


def test_the_diagram_has_the_41_sectors_and_they_neither_overlap_nor_leave_gaps():
    assert set(SECTOR_NAMES.values()) < set(diagram.SECTORS) and len(diagram.SECTORS) == 41
    points = np.random.default_rng(0).uniform(0, (diagram.WIDTH, diagram.HEIGHT), (20_000, 2))
    covers = sum(Path(polygon).contains_points(points).astype(int) for polygon in diagram.SECTORS.values())
    assert covers.max() == 1
    for urethra in diagram.URETHRA[:3]:
        assert covers[np.linalg.norm(points - np.mean(urethra, axis=0), axis=1) < 0.6].min() == 1
    assert all(Path(polygon).contains_point(diagram.centre_of(name)) for name, polygon in diagram.SECTORS.items())


@pytest.mark.parametrize("level", ["base", "mid", "apex"])
def test_the_diagram_is_seen_from_the_feet(level):
    x, y = np.transpose([diagram.centre_of(f"right {level} {part}") for part in ("PZpl", "PZpm", "TZp", "TZa", "AS")])
    assert x[0] < x[1] < diagram.centre_of(f"left {level} PZpm")[0]
    assert y[1] > y[2] > y[3] > y[4]
