"""Translations, rigid and affine transforms, and their fit by gradient descent.

The twelve parameters are three shifts, three turns, three stretches and three shears about the region's centre.
Each is in millimetres of movement at `RADIUS_MM` from it, so that one step length suits them all.
"""

import numpy as np

from ProstateCADLib.grids import Array
from ProstateCADLib.registration.descent import descend
from ProstateCADLib.registration.methods import AFFINE
from ProstateCADLib.registration.pyramid import Level, Pair, compare
from ProstateCADLib.registration.transforms import carry

RADIUS_MM = 25.0
_STIFFNESS = 1e-4 * np.array([0, 0, 0, 0, 0, 0, 1, 1, 3, 1, 2, 2])
"""The similarity that a square millimetre of strain must earn; more across the thick slices, which say little."""


def to_matrix(parameters: Array, centre: Array) -> Array:
    """Homogeneous matrices, shaped (..., 4, 4), of parameters shaped (..., 12)."""
    scaled = parameters / RADIUS_MM
    identity = np.eye(3)
    # Cayley's formula turns a skew matrix into a rotation.
    skew = scaled[..., [[3, 5, 4], [5, 3, 3], [4, 3, 3]]] * [[0, -0.5, 0.5], [0.5, 0, -0.5], [-0.5, 0.5, 0]]
    strain = scaled[..., [[6, 9, 10], [9, 7, 11], [10, 11, 8]]]
    linear = np.linalg.solve(identity - skew, identity + skew) @ (identity + strain)
    matrix = np.zeros((*parameters.shape[:-1], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = (
        linear,
        centre + parameters[..., :3] - linear @ centre,
        1,
    )
    return matrix


def fit_level(pair: Pair, level: Level, start: Array, freedom: int) -> Array:
    """Improve the first `freedom` parameters at one level of the pyramid."""
    centre = pair.region.centre
    comparison = compare(pair, level, to_matrix(start, centre))
    offsets = np.vstack([comparison.points - centre[:, None], np.ones(comparison.points.shape[1])]).astype(np.float32)
    nudges = np.vstack([np.zeros(AFFINE), 1e-5 * np.eye(freedom, AFFINE)])
    stiffness = _STIFFNESS[:freedom]

    def pull(free: Array) -> tuple[float, Array, Array]:
        matrices = to_matrix(np.concatenate([free, start[freedom:]]) + nudges, np.zeros(3))[:, :3]
        moved = carry(matrices[0], offsets[:3]) + centre[:, None].astype(np.float32)
        return *comparison(moved), (matrices[1:] - matrices[0]).reshape(freedom, -1) / 1e-5

    def cost(free: Array) -> tuple[float, Array]:
        similarity, forces, by_parameter = pull(free)
        gradient = by_parameter @ (forces @ offsets.T).ravel()
        return float(stiffness @ free**2) - similarity, 2 * stiffness * free - gradient

    # The spread of the points' own gradients estimates the Hessian, as Fisher's information does a likelihood's.
    _, forces, by_parameter = pull(start[:freedom])
    scores = by_parameter @ (forces[:, None] * offsets).reshape(AFFINE, -1)
    hessian = scores @ scores.T
    inverse = np.linalg.inv(hessian + (1e-2 * np.trace(hessian) / freedom + 1e-30) * np.eye(freedom))
    found = descend(
        cost, start[:freedom], inverse.dot, longest_step_mm=2 * level.blur_mm, tolerance_mm=0.01 * level.blur_mm
    )
    return np.concatenate([found, start[freedom:]])
