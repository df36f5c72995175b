"""Deformable registration of an atlas to a scan.

The warp scales the gland found in the scan onto the atlas's, and adds a displacement made of cosines (Ashburner and
Friston, Hum Brain Mapp 1999). Cosines are separable, and their bending energy is a weighted sum of squares, so both
the displacement and its gradient cost three small matrix products.
"""

from dataclasses import dataclass, replace

import numpy as np

from ProstateCADLib.grids import Array
from ProstateCADLib.registration.descent import descend
from ProstateCADLib.segmentation.atlas.appearance import Appearance, Scale
from ProstateCADLib.segmentation.atlas.cohort import Atlas
from ProstateCADLib.segmentation.atlas.geometry import Ellipsoid, Lattice, points_of

_COSINES = 14
_DOMAIN_MARGIN_MM = 30.0
_BENDING, _STRETCHING = 6e-5, 7.5e-6
"""For waves counted in half-cycles per 100 mm."""
_IMAGE_CURVATURE = 1e-3
"""About what the images add to the Hessian, for the optimiser's first guess at it."""
_POINT_STEP_VOXELS, _POINT_SLICE_MM = 1.33, 3.6
_ITERATIONS = 12


@dataclass(frozen=True)
class Probe:
    """The scan's features at points in a region, taken once for all atlases."""

    scale: Scale
    lattice: Lattice
    used: Array
    """Flat indices into the lattice."""
    values: Array

    @classmethod
    def of(cls, scan: Appearance, region: Ellipsoid, scale: Scale) -> "Probe":
        step_mm = _POINT_STEP_VOXELS * scale.voxel_mm
        lattice = region.lattice_in(scan.intensity, (max(step_mm, _POINT_SLICE_MM), step_mm, step_mm))
        points = points_of(lattice)
        used = np.flatnonzero(region.holds(points))
        return cls(scale, lattice, used, scan.features[scale].at(points[:, used]).values)


@dataclass(frozen=True)
class Warp:
    """Maps the scan's points to the atlas's."""

    atlas: Atlas
    start: Ellipsoid
    amplitudes_mm: Array

    @classmethod
    def scaling(cls, gland: Ellipsoid, atlas: Atlas) -> "Warp":
        return cls(atlas, gland, np.zeros((3, _COSINES, _COSINES, _COSINES), np.float32))

    def __call__(self, lattice: Lattice) -> Array:
        return np.asarray(self._scaled(lattice) + _along_axes(self._waves(lattice), self.amplitudes_mm).reshape(3, -1))

    def fitted(self, probe: Probe) -> "Warp":
        """Lower the distance between the two images' features, plus the strain."""
        features, waves = self.atlas.appearance.features[probe.scale], self._waves(probe.lattice)
        scaled, transposed = self._scaled(probe.lattice)[:, probe.used], [wave.T for wave in waves]
        forces = np.zeros((3, *map(len, probe.lattice)), np.float32)
        orders = points_of([np.arange(_COSINES) * 100 / length for length in self._lengths_mm])
        frequency, mean_square = (orders**2).sum(axis=0), 0.5 ** np.count_nonzero(orders, axis=0)
        stiffness = np.tile((_BENDING * frequency**2 + _STRETCHING * frequency) * mean_square, 3)
        curvature = stiffness + _IMAGE_CURVATURE * np.tile(mean_square, 3)

        def cost(flat: Array) -> tuple[float, Array]:
            displacement = _along_axes(waves, flat.reshape(self.amplitudes_mm.shape).astype(np.float32))
            samples = features.at(scaled + displacement.reshape(3, -1).take(probe.used, axis=1))
            difference = samples.values - probe.values
            # The root keeps what has no counterpart, such as a tumour, from dragging the warp.
            distance = np.sqrt((difference**2).sum(axis=0) + 1)
            forces.reshape(3, -1)[:, probe.used] = samples.gradient(difference / (distance * len(distance)))
            resistance = stiffness * flat
            return float(distance.mean() + resistance @ flat), _along_axes(transposed, forces).ravel() + 2 * resistance

        found = descend(
            cost,
            self.amplitudes_mm.ravel(),
            lambda gradient: gradient / curvature,
            longest_step_mm=2 * probe.scale.blur_mm,
            tolerance_mm=0.005,
            iterations=_ITERATIONS,
        )
        return replace(self, amplitudes_mm=found.reshape(self.amplitudes_mm.shape).astype(np.float32))

    def correlation(self, probe: Probe) -> float:
        """Of the scan's features with the warped atlas's."""
        values = self.atlas.appearance.features[probe.scale].at(self(probe.lattice)[:, probe.used]).values
        return float(np.vdot(values, probe.values) / (np.linalg.norm(values) * np.linalg.norm(probe.values) + 1e-12))

    @property
    def _lengths_mm(self) -> Array:
        return 2 * self.start.grown(_DOMAIN_MARGIN_MM).radii_mm

    def _scaled(self, lattice: Lattice) -> Array:
        factors = self.atlas.gland.radii_mm / self.start.radii_mm
        shifts = self.atlas.gland.centre_mm - factors * self.start.centre_mm
        return points_of([axis * factor + shift for axis, factor, shift in zip(lattice, factors, shifts, strict=True)])

    def _waves(self, lattice: Lattice) -> list[Array]:
        return [
            np.cos(np.pi * np.outer(np.clip((axis - centre) / length + 0.5, 0, 1), range(_COSINES)), dtype=np.float32)
            for axis, centre, length in zip(lattice, self.start.centre_mm, self._lengths_mm, strict=True)
        ]


def _along_axes(matrices: list[Array], field: Array) -> Array:
    for_z, for_y, for_x = matrices
    planes = for_y @ (field @ for_x.T)
    return np.asarray(for_z @ planes.reshape(3, planes.shape[1], -1)).reshape(3, len(for_z), *planes.shape[2:])
