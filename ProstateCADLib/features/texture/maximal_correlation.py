"""The maximal correlation coefficient (MCC) of co-occurrence matrices.

Haralick defines it as the root of the second eigenvalue of Q. That equals the largest singular value of
(p(i, j) - px(i) py(j)) / sqrt(px(i) py(j)), which needs only the levels that occur in the patch.
"""

import numpy as np

from ProstateCADLib.features.texture.patches import Patches
from ProstateCADLib.features.texture.samples import Sample
from ProstateCADLib.grids import Array

_PRECISION = 1e-6
_BISECTIONS = 19  # of a bracket narrower than the answer, which reaches that precision
_TINY = 1e-150


def maximal_correlation(patches: Patches, pairs: Sample) -> Array:
    count = len(pairs.total)
    if patches.region_is_flat:
        return np.ones(count)
    symmetrical = patches.settings.symmetrical_glcm
    # Patches with most levels come first, so that those of at least any given size form one slice.
    level_counts = np.broadcast_to(patches.level_counts, count)
    order = np.argsort(-level_counts, kind="stable")
    sizes, columns = level_counts[order], np.argsort(order)
    size = int(sizes[0])
    matrices, root_x, root_y = _scaled_matrices(patches, pairs, size, columns)
    at_least = np.searchsorted(-sizes, -np.arange(size + 2), side="right")
    for n in np.unique(sizes):
        group = slice(at_least[n + 1], at_least[n])
        matrices[:n, :n, group] -= root_x[:n, None, group] * root_y[:n, group]

    if not symmetrical:
        largest = np.linalg.norm(matrices, 2, axis=(0, 1))
    elif patches.count == 1:
        largest = np.abs(np.linalg.eigvalsh(matrices.T)).max(axis=1)
    else:  # LAPACK takes one matrix at a time, and spends most of its time getting started
        largest = _spectral_radius(*_tridiagonal(matrices, at_least), at_least)
    return np.asarray(largest[columns].clip(0, 1))


def _scaled_matrices(patches: Patches, pairs: Sample, size: int, columns: Array) -> tuple[Array, Array, Array]:
    """p(i, j) / sqrt(px(i) py(j)), sqrt(px) and sqrt(py), with the patches last and moved to `columns`."""
    symmetrical, count = patches.settings.symmetrical_glcm, len(columns)
    i, j = (np.maximum(patches.ranks(levels) - 1, 0).astype(np.intp) * count for levels in (pairs.first, pairs.second))
    shares = pairs.real_weights / np.where(pairs.total > 0, pairs.total * (1 + symmetrical), 1)
    rows, cols = i + columns, j + columns
    px, py = (np.bincount(cells.ravel(), shares.ravel(), size * count).reshape(size, count) for cells in (rows, cols))
    root_x, root_y = (np.sqrt(px + py),) * 2 if symmetrical else (np.sqrt(px), np.sqrt(py))
    scaled = (shares / np.maximum(root_x.take(rows) * root_y.take(cols), _TINY**2)).ravel()
    matrices = np.zeros(size * size * count)
    np.add.at(matrices, (i * size + cols).ravel(), scaled)
    if symmetrical:
        np.add.at(matrices, (j * size + rows).ravel(), scaled)
    return matrices.reshape(size, size, count), root_x, root_y


def _tridiagonal(matrices: Array, at_least: Array) -> tuple[Array, Array]:
    """Householder's reduction of all matrices at once, last row first: the diagonal and the squares beside it."""
    size = len(matrices)
    beside = np.zeros(matrices.shape[1:])
    for last in range(size - 1, 0, -1):
        active = at_least[last + 1]
        v, rest = matrices[last, :last, :active], matrices[:last, :last, :active]
        beside[last, :active] = square = np.einsum("ip,ip->p", v, v)
        if last == 1:
            break
        length = np.copysign(np.sqrt(square), v[-1])
        v[-1] += length
        v /= np.sqrt(length * v[-1] + _TINY)  # now I - v vᵀ is the reflection
        w = np.einsum("ijp,jp->ip", rest, v)
        w -= v * (np.einsum("ip,ip->p", v, w) / 2)
        update = v[:, None] * w
        rest -= update
        rest -= update.swapaxes(0, 1)
    return np.einsum("iip->ip", matrices), beside


def _spectral_radius(diagonal: Array, beside: Array, at_least: Array) -> Array:
    """The largest eigenvalue in size of tridiagonal matrices, by bisection."""
    signed, beside = np.stack([diagonal, -diagonal], axis=1).astype(np.float32), beside.astype(np.float32)
    # In many windows the levels fall into groups that never meet, or only alternate. The answer is then 1.
    radii = np.ones(diagonal.shape[1])
    rest = np.flatnonzero(_exceeds_all(np.float32(1 - _PRECISION), signed, beside, at_least))
    signed, beside, at_least = signed.take(rest, axis=2), beside.take(rest, axis=1), np.searchsorted(rest, at_least)
    row_squares = signed[:, 0] ** 2 + beside
    row_squares[:-1] += beside[1:]
    low = np.sqrt(row_squares.max(axis=0))  # the answer lies between 1 and √3 times the longest row
    step = low * 0.375
    for _ in range(_BISECTIONS):
        low += step * ~_exceeds_all(low + step, signed, beside, at_least)
        step /= 2
    radii[rest] = low + step
    return radii


def _exceeds_all(radius: Array | np.float32, signed: Array, beside: Array, at_least: Array) -> Array:
    """r exceeds every eigenvalue of T in size when r - T and r + T have only positive pivots."""
    pivots = radius - signed
    for row in range(1, len(pivots)):
        active = at_least[row + 1]
        pivots[row, :, :active] -= beside[row, :active] / pivots[row - 1, :, :active]
    return np.asarray(pivots.min(axis=(0, 1)) > 0)
