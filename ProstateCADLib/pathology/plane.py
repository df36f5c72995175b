"""Geometry in the plane of a slide. Points are rows of (x, y); maps are homogeneous 3 x 3 matrices."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ProstateCADLib.grids import Array

MIRROR = np.diag([-1.0, 1.0, 1.0])


def moved(matrix: Array, points: Array) -> Array:
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def affine(linear: ArrayLike, offset: ArrayLike = (0, 0)) -> Array:
    matrix = np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = linear, offset
    return matrix


def shift(offset: ArrayLike) -> Array:
    return affine(np.eye(2), offset)


def scaling(factor: ArrayLike) -> Array:
    return affine(np.eye(2) * np.asarray(factor))


def turn(degrees: float) -> Array:
    """About the origin, and clockwise in a picture."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return affine([[cosine, -sine], [sine, cosine]])


def is_mirror(matrix: Array) -> bool:
    return bool(np.linalg.det(matrix[:2, :2]) < 0)


def turn_degrees(matrix: Array) -> float:
    """The angle of the nearest rotation; for a map that mirrors, of the turn that follows `MIRROR`."""
    linear = matrix @ MIRROR if is_mirror(matrix) else matrix
    return float(np.degrees(np.arctan2(linear[1, 0] - linear[0, 1], linear[0, 0] + linear[1, 1])))


def fit_rigid(source: Array, target: Array, *, mirror: bool = False, scale: bool = False) -> Array:
    """The turn and shift, and with `scale` the size, that bring `source` nearest to `target` in least squares."""
    start = MIRROR if mirror else np.eye(3)
    first, second = moved(start, source) @ [1, 1j], target @ [1, 1j]
    factor = np.vdot(first - first.mean(), second - second.mean()) / (first.var() * len(first))
    factor = factor if scale else factor / abs(factor)
    offset = second.mean() - factor * first.mean()
    return np.asarray(
        affine([[factor.real, -factor.imag], [factor.imag, factor.real]], (offset.real, offset.imag)) @ start
    )


def fit_affine(source: Array, target: Array) -> Array:
    rows = np.linalg.lstsq(np.c_[source, np.ones(len(source))], target)[0].T
    return affine(rows[:, :2], rows[:, 2])


def distances(first: Array, second: Array) -> Array:
    return np.asarray(np.linalg.norm(first - second, axis=-1))


def centres(mask: Array) -> Array:
    """The middle of each pixel that is set, in pixels from the top left corner."""
    return np.asarray(np.argwhere(mask)[:, ::-1] + 0.5)


def box_corners(corner: ArrayLike, size: ArrayLike) -> Array:
    return np.asarray(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.asarray(size, float) + corner)


def warped(picture: Image.Image, matrix: Array, size: ArrayLike, outside: str | int = "white") -> Image.Image:
    """A picture of `size` whose point p shows `picture` at `matrix` p. Both are in pixels from the corner."""
    width, height = np.asarray(size, int).tolist()
    rows = matrix[:2].ravel().tolist()
    return picture.transform(
        (width, height), Image.Transform.AFFINE, rows, Image.Resampling.BILINEAR, fillcolor=outside
    )
