"""A cubic B-spline refinement of an affine transform, for the distortion of echo-planar images.

A point is displaced by the spline and then carried by the affine matrix. The control grid lies along the LPS axes.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import SimpleITK as sitk
from scipy import sparse

from ProstateCADLib.grids import Array
from ProstateCADLib.progress import Progress
from ProstateCADLib.registration import guard
from ProstateCADLib.registration.descent import descend
from ProstateCADLib.registration.pyramid import Level, Pair, compare
from ProstateCADLib.registration.transforms import carry, chain, to_transform

_SPACING_MM = 12.0
_LEVELS = (
    Level(blur_mm=1.0, spacing_mm=1.5, margin_mm=10.0, points=15000, edges=True),
    Level(blur_mm=0.5, spacing_mm=1.2, margin_mm=10.0, points=30000, edges=True),
)
_BENDING = 4e-7
_SHRINKING = 0.01
_COST_BY_AXIS = np.array([1, 1, 15])
"""Echo-planar distortion lies within the slice."""
_MOST_DISPLACEMENT_MM = 12.0
_LEAST_JACOBIAN = 0.3


@dataclass(frozen=True)
class _Grid:
    """Control points in (x, y, z) order."""

    origin: Array
    shape: tuple[int, ...]

    def basis(self, points: Array) -> sparse.csr_array:
        """The weight of each control point at each point."""
        position = (points - self.origin[:, None]) / _SPACING_MM
        cell = np.floor(position).astype(np.int32)
        t = (position - cell).astype(np.float32)
        x, y, z = np.stack([(1 - t) ** 3, (3 * t - 6) * t * t + 4, ((3 - 3 * t) * t + 3) * t + 1, t**3], axis=-1) / 6
        weights = x[:, :, None, None] * y[:, None, :, None] * z[:, None, None, :]
        neighbours = np.ravel_multi_index(tuple(np.indices((4, 4, 4)).reshape(3, -1)), self.shape)
        columns = np.ravel_multi_index(tuple(cell - 1), self.shape)[:, None] + neighbours
        rows = 64 * np.arange(points.shape[1] + 1)
        return sparse.csr_array((weights.ravel(), columns.ravel(), rows), (points.shape[1], np.prod(self.shape)))

    def transform(self, coefficients: Array) -> sitk.BSplineTransform:
        """Three layers of zeros bring the displacement smoothly to nothing, where Slicer and ITK would else differ."""
        images = []
        for component in coefficients.T:
            images.append(sitk.GetImageFromArray(np.pad(component.reshape(self.shape), 3).T))
            images[-1].SetOrigin((self.origin - 3 * _SPACING_MM).tolist())
            images[-1].SetSpacing([_SPACING_MM] * 3)
        return sitk.BSplineTransform(images, 3)


def refine(pair: Pair, matrix: Array, progress: Progress) -> tuple[sitk.Transform, str | None]:
    """The whole transform, and why its spline should be rejected, if it should."""
    half_extent = np.linalg.norm(pair.region.grown(_LEVELS[-1].margin_mm + 1).reach, axis=1)
    half = np.ceil(half_extent / _SPACING_MM).astype(int) + 1
    grid = _Grid(pair.region.centre - half * _SPACING_MM, tuple(2 * half + 1))
    coefficients = np.zeros((np.prod(grid.shape), 3))
    for number, level in enumerate(_LEVELS):
        progress(number / len(_LEVELS), "Correcting distortion")
        coefficients = _fit_level(pair, level, matrix, grid, coefficients)
    return chain(grid.transform(coefficients), to_transform(matrix)), _objection(pair, matrix, grid, coefficients)


def _fit_level(pair: Pair, level: Level, matrix: Array, grid: _Grid, start: Array) -> Array:
    comparison = compare(pair, level, matrix)
    basis, linear = grid.basis(comparison.points), matrix[:3, :3].astype(np.float32)
    roughness = _BENDING * _roughness(grid.shape)

    def cost(flat: Array) -> tuple[float, Array]:
        coefficients = flat.reshape(-1, 3)
        displaced = comparison.points + (basis @ coefficients.astype(np.float32)).T
        similarity, forces = comparison(carry(matrix, displaced))
        resistance = roughness @ coefficients * _COST_BY_AXIS
        gradient = 2 * resistance - basis.T @ (forces.T @ linear)
        return float(np.vdot(coefficients, resistance)) - similarity, gradient.ravel()

    found = descend(cost, start.ravel(), np.copy, longest_step_mm=2.0, tolerance_mm=0.004, iterations=60)
    return found.reshape(-1, 3)


def _roughness(shape: tuple[int, ...]) -> sparse.csr_array:
    """The quadratic form of a thin plate's bending energy, plus a little of the displacement itself."""
    total = _SHRINKING * sparse.eye_array(np.prod(shape))
    for orders in product(range(3), repeat=3):
        if sum(orders) == 2:
            x, y, z = (
                sparse.csr_array(np.diff(np.eye(n), order, axis=0)) for n, order in zip(shape, orders, strict=True)
            )
            derivative = sparse.kron(sparse.kron(x, y), z)
            total = total + (1 if 2 in orders else 2) * (derivative.T @ derivative)
    return total.tocsr()


def _objection(pair: Pair, matrix: Array, grid: _Grid, coefficients: Array) -> str | None:
    comparison = guard.on_unseen_points(pair, matrix)
    points = comparison.points
    displacement = grid.basis(points) @ coefficients
    nudged = [grid.basis(points + 0.1 * axis[:, None]) @ coefficients for axis in np.eye(3)]
    jacobians = np.linalg.det(np.eye(3) + (np.stack(nudged, axis=-1) - displacement[..., None]) / 0.1)
    if jacobians.min() < _LEAST_JACOBIAN or np.linalg.norm(displacement, axis=1).max() > _MOST_DISPLACEMENT_MM:
        return "it deformed the gland implausibly"
    if comparison(carry(matrix, points + displacement.T.astype(np.float32)))[0] <= comparison.similarity(matrix):
        return "it was no better"
    return None
