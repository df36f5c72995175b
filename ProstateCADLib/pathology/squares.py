"""A slide's grid of analysis squares with their features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ProstateCADLib.grids import Array
from ProstateCADLib.pathology import plane
from ProstateCADLib.pathology.colours.settings import Colours
from ProstateCADLib.pathology.names import FEATURES, HE_FEATURES
from ProstateCADLib.tables import Table

SQUARE_UM = 500.0
LONGEST_SLIDE_UM = 160_000.0
"""The longest glass for whole mounts is 152 mm."""
EXCLUSIONS = {"blank": "blank", "negative": "annotated as artefacts", "no_ihc": "without tissue on the IHC slide"}


@dataclass(frozen=True)
class Squares:
    """The arrays have a row for each square that is analysed."""

    name: str
    size_um: Array
    pixel_um: Array
    """Of the H&E slide at level 0, in which annotations are drawn."""
    analysis_pixel_um: float
    places: Array
    """The column and row, from 0 at the top left."""
    features: Array
    """In the order of `FEATURES`. Those of IHC are NaN without that slide."""
    cancer: Array | None
    """Whether at least 75% of the square is annotated as cancer; None without annotations."""
    gleason: Array
    """Such as 3+4; empty if the square has no cancer or the annotation no score."""
    to_ihc: Array | None
    colours: Colours
    excluded: dict[str, int]
    """How many squares were left out, by the causes in `EXCLUSIONS`."""
    picture: Image.Image = field(repr=False)
    picture_pixel_um: float
    warnings: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        cancer = "" if self.cancer is None else f", {self.cancer.sum()} of them annotated as cancer"
        left_out = ", ".join(f"{count} {EXCLUSIONS[cause]}" for cause, count in self.excluded.items() if count)
        return f"{len(self.places)} squares{cancer}. Left out: {left_out or 'none'}."

    def corners_um(self, index: int) -> Array:
        return plane.box_corners(self.places[index] * SQUARE_UM, SQUARE_UM)

    def on_grid(self, values: Array, outside: float = np.nan) -> Array:
        """A value for each square, as rows and columns."""
        grid = np.full(grid_shape(self.size_um), outside, np.float32)
        grid[self.places[:, 1], self.places[:, 0]] = values
        return grid

    def columns(self) -> dict[str, list[Any]]:
        """For a table."""
        columns = {"column": self.places[:, 0].tolist(), "row": self.places[:, 1].tolist()}
        columns |= dict(
            zip(FEATURES[: 7 if self.to_ihc is not None else 3], self.features.round(4).T.tolist(), strict=False)
        )
        if self.cancer is not None:
            columns |= {"cancer": self.cancer.astype(int).tolist(), "gleason": self.gleason.tolist()}
        return columns


def grid_shape(size_um: Array) -> tuple[int, int]:
    columns, rows = np.ceil(size_um / SQUARE_UM - 1e-9).astype(int).tolist()
    return rows, columns


def read_features(table: Table) -> Array:
    """All seven columns, with NaN for those of IHC if the table has none of them."""
    names = FEATURES if any(name in table for name in FEATURES[len(HE_FEATURES) :]) else HE_FEATURES
    features = np.full((len(table), len(FEATURES)), np.nan)
    for index, name in enumerate(names):
        features[:, index] = table.numbers(name, percent=100)
        if (wrong := np.flatnonzero((features[:, index] < 0) | (features[:, index] > 2000))).size:
            raise table.error(int(wrong[0]), name, "is not a percentage. Measure the slide again.")
    return features


def table_of(source: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> Table:
    """Rows that come from a scene, to be read as a file's are."""
    cells = tuple(tuple("" if value is None else str(value) for value in row) for row in rows)
    return Table(Path(source), tuple(header), cells, tuple(range(2, len(cells) + 2)))
