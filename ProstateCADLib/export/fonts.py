"""DejaVu Sans, which comes with matplotlib and covers Latin, Greek, Cyrillic, Hebrew, Arabic and more."""

from importlib.util import find_spec
from pathlib import Path


def font_file(*, bold: bool = False) -> Path:
    package = find_spec("matplotlib")  # importing it would take longer than the whole report
    assert package and package.origin
    return Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / f"DejaVuSans{'-Bold' * bold}.ttf"
