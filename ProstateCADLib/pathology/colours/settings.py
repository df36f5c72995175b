"""A laboratory's colours, and the file that keeps them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ProstateCADLib.pathology.colours.pixel_classes import CLASSES, HsbRange, Ranges
from ProstateCADLib.pathology.colours.stains import Stains
from ProstateCADLib.pathology.stored import reading_stored, write_stored
from ProstateCADLib.records import checked


@dataclass(frozen=True)
class Colours:
    ranges: Ranges | None = None
    """None to set them for each slide."""
    stains: Stains = field(default_factory=Stains)

    def to_mapping(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_mapping(cls, stored: dict[str, Any]) -> "Colours":
        if unknown := stored.keys() - {"ranges", "stains"}:
            raise ValueError(f'"{min(unknown)}" is not a setting')
        ranges = {name: _range(stored["ranges"][name]) for name in CLASSES} if stored.get("ranges") else None
        return cls(ranges, checked(Stains, stored.get("stains", {})))


def _range(stored: dict[str, Any]) -> HsbRange:
    limits = checked(HsbRange, stored)
    if not all(0 <= low <= high <= 1 for low, high in (limits.saturation, limits.brightness)):
        raise ValueError("saturation and brightness must rise, from 0 to at most 1")
    if not all(0 <= hue <= 720 for hue in limits.hue_degrees):
        raise ValueError("a hue is not in degrees")
    return limits


def read_colours(path: Path | None) -> Colours:
    if path is None:
        return Colours()
    with reading_stored(path, "calibrate") as stored:
        return Colours.from_mapping(stored)


def write_colours(colours: Colours, path: Path) -> None:
    write_stored(path, colours.to_mapping())
