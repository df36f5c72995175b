"""The registration methods by name. This module imports nothing heavy, so that a command's help can list them."""

from dataclasses import dataclass
from typing import Literal

from ProstateCADLib.errors import InputError

TRANSLATION, RIGID, AFFINE = 3, 6, 12
"""How many parameters each kind of linear transform frees."""


@dataclass(frozen=True)
class Method:
    summary: str
    freedom: int = AFFINE
    search: Literal["gradient", "genetic", "thesis"] = "gradient"
    deformable: bool = False
    normalised: bool = True
    """Whether the similarity is NMI or plain mutual information."""
    through_adc: bool = False
    """In a study, whether the ADC is aligned to the T2W and the diffusion images to the ADC."""


METHODS = {
    "translation": Method("a shift", TRANSLATION),
    "rigid": Method("a shift and a rotation", RIGID),
    "affine": Method("12 parameters, by gradient descent"),
    "bspline": Method("affine, then a B-spline for the distortion of echo-planar images", deformable=True),
    "genetic": Method("affine, by a genetic search that gradient descent finishes", search="genetic"),
    "leng": Method("Leng's thesis, for an endorectal coil: coil correction and five genetic searches", search="thesis"),
    "maki": Method("Maki's rigid chain, by plain mutual information", RIGID, normalised=False, through_adc=True),
}
DEFAULT = "affine"


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no registration method called {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
