"""Squares as a table, a description and a picture: the folder that `pathology features` writes."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ProstateCADLib.errors import InputError
from ProstateCADLib.pathology.colours.settings import Colours
from ProstateCADLib.pathology.names import HE_FEATURES
from ProstateCADLib.pathology.slides import on_white, open_unsized
from ProstateCADLib.pathology.squares import EXCLUSIONS, LONGEST_SLIDE_UM, SQUARE_UM, Squares, grid_shape, read_features
from ProstateCADLib.pathology.stored import reading_stored, write_stored
from ProstateCADLib.records import checked
from ProstateCADLib.tables import Table, read_table, write_csv

GLEASON_SCORES = {f"{primary}+{secondary}" for primary in "345" for secondary in "345"}


def write_squares(squares: Squares, folder: Path) -> None:
    columns = squares.columns()
    write_csv(folder / "squares.csv", columns, zip(*columns.values(), strict=True))
    squares.picture.save(folder / "overview.png", compress_level=1)
    write_stored(folder / "squares.json", description_of(squares))


def read_squares(folder: Path) -> Squares:
    if not (folder / "squares.json").is_file():
        raise InputError(f"{folder} has no squares.json. Give a folder that `prostatecad pathology features` wrote.")
    table = read_table(folder / "squares.csv", ["column", "row", *HE_FEATURES])
    overview = open_unsized(folder / "overview.png")
    with reading_stored(folder / "squares.json", "features") as stored:
        squares = squares_from(stored, table, on_white(overview.read((0, 0), 0, overview.size_px)))
        if len(table) != (expected := math.prod(grid_shape(squares.size_um)) - sum(squares.excluded.values())):
            raise ValueError(f"it describes {expected} squares, and squares.csv has {len(table)}")
        return squares


def description_of(squares: Squares) -> dict[str, Any]:
    return {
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


def squares_from(description: Mapping[str, Any], table: Table, picture: Image.Image) -> Squares:
    places = np.c_[table.numbers("column"), table.numbers("row")]
    gleason = table.text("gleason", allow_missing=True) if "gleason" in table else [""] * len(table)
    if wrong := set(gleason) - {"", *GLEASON_SCORES}:
        raise table.error(gleason.index(min(wrong)), "gleason", "is not a Gleason score. Write one such as 3+4.")
    size_um, pixel_um = (np.array(checked(tuple[float, float], description[name])) for name in ("size_um", "pixel_um"))
    analysis_um, overview_um = (checked(float, description[f"{name}_pixel_um"]) for name in ("analysis", "overview"))
    if not all(0 < size <= LONGEST_SLIDE_UM for size in (*size_um, *pixel_um, analysis_um, overview_um)):
        raise ValueError("a size is impossible")
    if ((places < 0) | (places >= grid_shape(size_um)[::-1]) | (places % 1 > 0)).any():
        raise ValueError("a square of its table lies outside the slide")
    if len(np.unique(places, axis=0)) < len(places):
        raise ValueError("its table has a square twice")
    to_ihc = None if description["to_ihc"] is None else np.array(description["to_ihc"], float).reshape(3, 3)
    if np.isnan(features := read_features(table)).any() and to_ihc is not None:
        raise ValueError("its table lacks the IHC features")
    return Squares(
        name=str(description["name"]),
        size_um=size_um,
        pixel_um=pixel_um,
        analysis_pixel_um=analysis_um,
        places=places.astype(int),
        features=features,
        cancer=np.array(table.flags("cancer")) if "cancer" in table else None,
        gleason=np.array(gleason),
        to_ihc=to_ihc,
        colours=Colours.from_mapping(description["colours"]),
        excluded={cause: int(description["excluded"][cause]) for cause in EXCLUSIONS},
        picture=picture,
        picture_pixel_um=overview_um,
        warnings=tuple(map(str, description["warnings"])),
    )
