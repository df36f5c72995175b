"""The scores of a gland's tissue, by voxel and by cell of a coarse grid (Maki et al. 2024)."""

import numpy as np

from ProstateCADLib.evaluation.clustered import Tally
from ProstateCADLib.grids import Array, bounding_box

CELL_MM = 3.0


def voxel_tally(cancer: Array, scores: Array, gland: Array) -> Tally:
    """Over the gland, and any cancer that has grown out of it."""
    tissue = gland | cancer
    return Tally.of_voxels(cancer[tissue], scores[tissue])


def grid_tally(cancer: Array, scores: Array, gland: Array, spacing_mm: Array, cell_mm: float = CELL_MM) -> Tally:
    """Cubes are laid from the corner of the tissue's box; a voxel belongs to the cube that holds its centre.

    A cube counts if half of it is tissue. It is cancer if half of that tissue is, and its score is the tissue's mean.
    """
    box = bounding_box(gland, cancer)
    cancer, scores, tissue = cancer[box], scores[box], gland[box] | cancer[box]
    steps = np.minimum(np.asarray(spacing_mm) / cell_mm, 1)
    cell_of = [
        ((np.arange(size + int(1 / step) + 1) + 0.5) * step).astype(int)
        for size, step in zip(tissue.shape, steps, strict=True)
    ]
    widths = [np.bincount(axis) for axis in cell_of]
    indices = tuple(axis[index] for axis, index in zip(cell_of, np.nonzero(tissue), strict=True))
    cell = np.ravel_multi_index(indices, [len(width) for width in widths])
    capacity = np.prod(np.broadcast_arrays(*np.ix_(*widths)), axis=0).ravel()
    size, diseased, total = (np.bincount(cell, part, len(capacity)) for part in (None, cancer[tissue], scores[tissue]))
    kept = 2 * size >= capacity
    return Tally.of_voxels(2 * diseased[kept] >= size[kept], total[kept] / size[kept])
