"""Simulated slides, measured and graded as a user's own would be."""

from pathlib import Path

from ProstateCADLib.pathology.measuring import Annotations, measure_squares
from ProstateCADLib.pathology.regression.grading import sample_squares, training_rows, write_training_table
from ProstateCADLib.pathology.simulation.anatomy import random_layout
from ProstateCADLib.pathology.simulation.pairs import simulate_pair, write_pair
from ProstateCADLib.pathology.slides import open_pair
from ProstateCADLib.pathology.squares_files import write_squares
from ProstateCADLib.progress import Progress, portion, silent


def write_cohort(
    folder: Path,
    training: int,
    test: int,
    *,
    size_mm: tuple[float, float] = (10, 8),
    pixel_um: float = 8,
    seed: int = 0,
    progress: Progress = silent,
) -> None:
    """The pairs in slides/, a table graded with the truth for each in training/, and the others' squares in test/."""
    for part in ("slides", "training", "test"):
        (folder / part).mkdir()
    for index in range(count := training + test):
        name, own_seed = f"simulated-{index + 1:02}", 1000 * seed + index
        pair = simulate_pair(random_layout(own_seed, size_mm), own_seed, pixel_um)
        he, ihc, cancer = write_pair(pair, folder / "slides", name)
        step = portion(progress, index / count, (index + 1) / count)
        squares = measure_squares(*open_pair(he, ihc), Annotations(cancer), progress=step)
        if index < training:
            truth = pair.malignant_percent[squares.places[:, 1], squares.places[:, 0]].round(1)
            grades = {chosen: float(truth[chosen]) for chosen in sample_squares(squares)}
            write_training_table(training_rows(squares, grades), folder / "training" / f"{name}.csv")
        else:
            (folder / "test" / name).mkdir()
            write_squares(squares, folder / "test" / name)
