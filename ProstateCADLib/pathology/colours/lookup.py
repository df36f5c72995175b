"""A slide has a billion pixels but only some hundred thousand colours, so each colour is worked out once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image

from ProstateCADLib.grids import Array

WHITE = 0xFFFFFF
OPAQUE = np.uint32(0xFF000000)


def packed(tile: Image.Image) -> Array:
    """One number for each pixel of an RGBA tile. What is not opaque was not scanned, and is white."""
    words = np.frombuffer(tile.tobytes(), "<u4").reshape(tile.height, tile.width)
    return np.asarray(np.minimum(words - OPAQUE, WHITE))  # wraps round to above WHITE unless opaque


def unpacked(colours: Array) -> Array:
    """Red, green and blue along a new last axis."""
    return np.stack([(colours >> bits & 0xFF).astype(np.uint8) for bits in (0, 8, 16)], axis=-1)


class Lookup:
    """`rule` takes rows of RGB to codes that are never 0. Threads may share a lookup: they all write the same codes."""

    def __init__(self, rule: Callable[[Array], Array], dtype: DTypeLike) -> None:
        self._rule, self._codes = rule, np.zeros(WHITE + 1, dtype)

    def __call__(self, colours: Array) -> Array:
        codes = self._codes.take(colours)
        if not codes.all():
            new = codes == 0
            fresh = colours[new]
            codes[new] = self._codes[fresh] = self._rule(unpacked(fresh))
        return codes
