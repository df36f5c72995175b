"""The registration methods by name. This module imports nothing heavy, so that a command's help can list them."""

from dataclasses import dataclass

from ProstateCADLib.errors import InputError

TRANSLATION, RIGID, AFFINE = 3, 6, 12
"""How many parameters each kind of linear transform frees."""


@dataclass(frozen=True)
class Method:
    summary: str
    freedom: int


METHODS = {
    "translation": Method("a shift", TRANSLATION),
    "rigid": Method("a shift and a rotation", RIGID),
    "affine": Method("12 parameters, by gradient descent", AFFINE),
}
DEFAULT = "affine"


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no registration method called {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
