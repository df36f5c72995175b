"""Colour deconvolution of the triple stain (Ruifrok and Johnston 2001), and where brown and red are positive."""

from dataclasses import dataclass

import numpy as np

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.pathology.tissue import BLACK, TISSUE_DENSITY, optical_density

STAINS = ("brown", "red", "blue")
MOST_CONDITION = 100
"""Of the vectors' matrix. Beyond it, noise would pass for stain."""
STEPS_PER_DENSITY, BITS = 2048, 15
STAINED, KNOWN = 1 << 2 * BITS, 1 << 2 * BITS + 1

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Stains:
    """Optical densities in red, green and blue; the defaults are the thesis's. Only their direction counts."""

    brown: Vector = (0.461, 0.826, 1.0)
    """DAB, on the basal cells' HMWCK and p63."""
    red: Vector = (0.283, 0.949, 0.757)
    """Fast Red, on AMACR."""
    blue: Vector = (0.21, 0.276, 0.176)
    """The haematoxylin counterstain."""
    brown_threshold: float = 0.25
    red_threshold: float = 0.25
    """A pixel is positive from this optical density of the stain."""

    def __post_init__(self) -> None:
        vectors = np.array([self.brown, self.red, self.blue], float)
        usable = vectors.shape == (3, 3) and np.isfinite(vectors).all() and vectors.any(axis=1).all()
        if not usable or np.linalg.cond(self.matrix) > MOST_CONDITION:
            raise InputError(
                "The stain vectors cannot be told apart. Give three different colours, of three numbers each."
            )
        if not (0.01 <= self.brown_threshold <= 3 and 0.01 <= self.red_threshold <= 3):
            raise InputError("A stain's threshold is not an optical density. Give one from 0.01 to 3.")

    @property
    def matrix(self) -> Array:
        vectors = np.array([self.brown, self.red, self.blue], float)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def deconvolve(rgb: Array, glass: Array, stains: Stains) -> Array:
    """The optical density of brown, red and blue, along the last axis."""
    return np.asarray((optical_density(rgb, glass) @ np.linalg.inv(stains.matrix).astype(np.float32)).clip(0))


def stain_codes(rgb: Array, glass: Array, stains: Stains) -> Array:
    """What the features need of a pixel, in one number that `positive_steps` and `STAINED` take apart."""
    density = deconvolve(rgb, glass, stains)[..., :2]
    stained = (optical_density(rgb, glass).max(axis=-1) > TISSUE_DENSITY) & (rgb.max(axis=-1) > BLACK)
    positive = (density >= (stains.brown_threshold, stains.red_threshold)) & stained[..., None]
    steps = (np.minimum(np.rint(density * STEPS_PER_DENSITY), 2**BITS - 1) * positive).astype(np.uint32)
    return np.asarray(steps[..., 0] | steps[..., 1] << BITS | stained * np.uint32(STAINED) | np.uint32(KNOWN))


def positive_steps(codes: Array) -> tuple[Array, Array]:
    """The density of brown and of red, times `STEPS_PER_DENSITY`; 0 where the stain is not positive."""
    return codes & 2**BITS - 1, codes >> BITS & 2**BITS - 1


def measured_vector(rgb: Array, glass: Array) -> Vector:
    """The mean optical density of a control slide that has one stain only, without its palest and darkest pixels."""
    density = optical_density(rgb, glass)
    strength = density.max(axis=-1)
    usable = density[(strength > 0.1) & (strength < 1.5)]
    if len(usable) < 100:
        raise InputError("It shows too little stain to measure. Give a control slide that is clearly stained.")
    red, green, blue = (round(float(value), 4) for value in usable.mean(axis=0, dtype=float))
    return red, green, blue
