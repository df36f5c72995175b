"""A slide's grid of analysis squares with their features, and the folder that keeps them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.pathology import plane
from ProstateCADLib.pathology.colours.settings import Colours
from ProstateCADLib.pathology.names import FEATURES, HE_FEATURES
from ProstateCADLib.pathology.slides import on_white, open_unsized
from ProstateCADLib.pathology.stored import reading_stored, write_stored
from ProstateCADLib.tables import Table, read_table, write_csv

SQUARE_UM = 500.0
LONGEST_SLIDE_UM = 160_000.0
"""The longest glass for whole mounts is 152 mm."""
GLEASON_SCORES = tuple(f"{primary}+{secondary}" for primary in "345" for secondary in "345")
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

    def columns(self) -> dict[str, list[object]]:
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


def write_squares(squares: Squares, folder: Path) -> None:
    columns = squares.columns()
    write_csv(folder / "squares.csv", columns, zip(*columns.values(), strict=True))
    squares.picture.save(folder / "overview.png", compress_level=1)
    content = {
        "name": squares.name,
        "square_um": SQUARE_UM,
        "size_um": squares.size_um.tolist(),
        "pixel_um": squares.pixel_um.tolist(),
        "analysis_pixel_um": squares.analysis_pixel_um,
        "overview_pixel_um": squares.picture_pixel_um,
        "to_ihc": None if squares.to_ihc is None else squares.to_ihc.tolist(),
        "colours": squares.colours.to_mapping(),
        "excluded": squares.excluded,
        "warnings": squares.warnings,
    }
    write_stored(folder / "squares.json", content)


def read_squares(folder: Path) -> Squares:
    if not (folder / "squares.json").is_file():
        raise InputError(f"{folder} has no squares.json. Give a folder that `prostatecad pathology features` wrote.")
    table, overview = (
        read_table(folder / "squares.csv", ["column", "row", *HE_FEATURES]),
        open_unsized(folder / "overview.png"),
    )
    places, features = np.c_[table.numbers("column"), table.numbers("row")], read_features(table)
    cancer = np.array(table.flags("cancer")) if "cancer" in table else None
    gleason = table.text("gleason", allow_missing=True) if "gleason" in table else [""] * len(table)
    if wrong := set(gleason) - {"", *GLEASON_SCORES}:
        raise table.error(gleason.index(min(wrong)), "gleason", "is not a Gleason score. Write one such as 3+4.")
    with reading_stored(folder / "squares.json", "features") as stored:
        size_um, pixel_um = (np.array(stored[name], float).reshape(2) for name in ("size_um", "pixel_um"))
        scales = [*size_um, *pixel_um, stored["analysis_pixel_um"], stored["overview_pixel_um"]]
        if not all(0 < scale <= LONGEST_SLIDE_UM for scale in scales):
            raise ValueError("a size is impossible")
        if ((places < 0) | (places >= grid_shape(size_um)[::-1]) | (places % 1 > 0)).any():
            raise ValueError("a square of squares.csv lies outside its grid")
        return Squares(
            str(stored["name"]),
            size_um,
            pixel_um,
            stored["analysis_pixel_um"],
            places.astype(int),
            features,
            cancer,
            np.array(gleason),
            None if stored["to_ihc"] is None else np.array(stored["to_ihc"], float).reshape(3, 3),
            Colours.from_mapping(stored["colours"]),
            {cause: int(stored["excluded"][cause]) for cause in EXCLUSIONS},
            on_white(overview.read((0, 0), 0, overview.size_px)),
            stored["overview_pixel_um"],
            tuple(map(str, stored["warnings"])),
        )


def read_features(table: Table) -> Array:
    """All seven columns, with NaN for those of IHC if the table has none of them."""
    names = FEATURES if any(name in table for name in FEATURES[len(HE_FEATURES) :]) else HE_FEATURES
    features = np.full((len(table), len(FEATURES)), np.nan)
    for index, name in enumerate(names):
        features[:, index] = table.numbers(name)
        if (wrong := np.flatnonzero((features[:, index] < 0) | (features[:, index] > 2000))).size:
            raise table.error(int(wrong[0]), name, "is not a percentage. Measure the slide again.")
    return features
