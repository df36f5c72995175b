"""The positive pixel counts of H&E: nuclei, cytoplasm and stroma, each a range of hue, saturation and brightness."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.pathology.tissue import BLACK

CLASSES = ("nuclei", "cytoplasm", "stroma")
NUCLEI, CYTOPLASM, STROMA, UNSTAINED = 1, 2, 3, 4
BLUEST_DEGREES, REDDEST_DEGREES = 200.0, 400.0
"""Haematoxylin and eosin run from blue through magenta to just past red, which is 360 here."""
LEAST_SATURATION = 0.08


@dataclass(frozen=True)
class HsbRange:
    """Each from its first value to its second. Hue goes round the circle: 330 to 40 is 330 to 400."""

    hue_degrees: tuple[float, float]
    saturation: tuple[float, float]
    brightness: tuple[float, float]

    def holds(self, hue: Array, saturation: Array, brightness: Array) -> Array:
        first, last = self.hue_degrees
        inside = (hue - first) % 360 <= (last - first if last >= first else last - first + 360)
        for values, (low, high) in ((saturation, self.saturation), (brightness, self.brightness)):
            inside &= (low <= values) & (values <= high)
        return np.asarray(inside)


Ranges = Mapping[str, HsbRange]
"""By class. Where ranges overlap, the earlier of `CLASSES` takes the pixel."""


def hsb(rgb: Array, glass: Array) -> tuple[Array, Array, Array]:
    """Hue in degrees, and saturation and brightness from 0 to 1, with the glass taken as white."""
    red, green, blue = (np.minimum(rgb[..., index] / np.float32(glass[index]), 1) for index in range(3))
    brightness = np.maximum(np.maximum(red, green), blue)
    chroma = brightness - np.minimum(np.minimum(red, green), blue)
    sector = np.where(
        brightness == red,
        green - blue,
        np.where(brightness == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    )
    return 60 * sector / np.maximum(chroma, 1e-9) % 360, chroma / np.maximum(brightness, 1e-9), brightness


def classify(rgb: Array, glass: Array, ranges: Ranges) -> Array:
    colours = hsb(rgb, glass)
    held = [rgb.max(axis=-1) <= BLACK, *(ranges[name].holds(*colours) for name in CLASSES)]
    return np.select(held, [UNSTAINED, NUCLEI, CYTOPLASM, STROMA], UNSTAINED).astype(np.uint8)


def ranges_for_slide(rgb: Array, glass: Array) -> Ranges:
    """From pixels of one slide, in place of the thesis's ranges for each batch of staining.

    The limits lie between the slide's purest haematoxylin and purest eosin, which depend little on how much of each
    the tissue has.
    """
    hue, brightness = _stained(rgb, glass)
    if len(hue) < 100:
        raise InputError("It has no purple or pink, so it does not look like H&E. Give the H&E slide first, in colour.")
    darkest, brightest = np.percentile(brightness, [1, 90])
    haematoxylin, eosin = np.median(hue[brightness <= darkest]), np.percentile(hue, 90)
    return _ranges(eosin - 0.13 * (eosin - haematoxylin), darkest + 0.45 * (brightest - darkest))


def ranges_from_samples(samples: Mapping[str, Array], glass: Array) -> Ranges:
    """The ranges without overlap that put most of each class's sample pixels in that class."""
    hues, levels = np.linspace(BLUEST_DEGREES, REDDEST_DEGREES, 201), np.linspace(0, 1, 101)
    shares = {}
    for name in CLASSES:
        counts = np.histogram2d(*_stained(samples[name], glass), (hues, levels))[0]
        if not counts.any():
            raise InputError(f"The samples of {name} hold no stained pixel. Draw them on the tissue.")
        shares[name] = counts.cumsum(axis=0).cumsum(axis=1) / counts.sum()
    bluer = {name: share[:, -1:] for name, share in shares.items()}
    right = shares["nuclei"] + bluer["cytoplasm"] - shares["cytoplasm"] + 1 - bluer["stroma"]
    hue, level = np.median(np.argwhere(right >= right.max() - 1e-9), axis=0).astype(int) + 1
    return _ranges(hues[hue], levels[level])


def _stained(rgb: Array, glass: Array) -> tuple[Array, Array]:
    hue, saturation, brightness = hsb(rgb, glass)
    hue = (hue - BLUEST_DEGREES) % 360 + BLUEST_DEGREES
    kept = (saturation >= LEAST_SATURATION) & (hue <= REDDEST_DEGREES) & (rgb.max(axis=-1) > BLACK)
    return hue[kept], brightness[kept]


def _ranges(stroma_from_degrees: float, nuclei_to_brightness: float) -> Ranges:
    hue, brightness = round(float(stroma_from_degrees), 1), round(float(nuclei_to_brightness), 3)
    stained = LEAST_SATURATION, 1.0
    return {
        "nuclei": HsbRange((BLUEST_DEGREES, hue), stained, (0.0, brightness)),
        "cytoplasm": HsbRange((BLUEST_DEGREES, hue), stained, (brightness, 1.0)),
        "stroma": HsbRange((hue, REDDEST_DEGREES), stained, (0.0, 1.0)),
    }
