"""The maximal correlation coefficient (MCC) of co-occurrence matrices.

Haralick defines it as the root of the second eigenvalue of Q. That equals the largest singular value of
(p(i, j) - px(i) py(j)) / sqrt(px(i) py(j)), which needs only the levels that occur in the patch.
"""

import numpy as np

from ProstateCADLib.features.texture.patches import Patches
from ProstateCADLib.features.texture.samples import Sample
from ProstateCADLib.grids import Array

_BISECTIONS = 20  # of a bracket narrower than the answer, so good to 5e-7 of it
_TINY = 1e-150


def maximal_correlation(patches: Patches, pairs: Sample) -> Array:
    if patches.region_is_flat:
        return np.ones(patches.count)
    symmetrical = patches.settings.symmetrical_glcm
    # Patches with most levels come first, so that those of at least any given size form one slice.
    order = np.argsort(-patches.level_counts, kind="stable")
    sizes, columns = patches.level_counts[order], np.argsort(order)
    size, count = int(sizes[0]), patches.count
    i, j = ((patches.ranks(levels).astype(np.intp) - 1).clip(0) for levels in (pairs.first, pairs.second))
    shares = (pairs.real_weights / np.where(pairs.total > 0, pairs.total, 1)).ravel()

    def root_margin(cells: Array) -> Array:
        return np.sqrt(np.bincount(cells, shares, size * count))

    rows, cols = (i * count + columns).ravel(), (j * count + columns).ravel()
    root_x = root_margin(rows)
    root_y = root_x if symmetrical else root_margin(cols)
    scaled = shares / np.maximum(root_x.take(rows) * root_y.take(cols), _TINY**2)
    matrices = np.bincount(i.ravel() * (size * count) + cols, scaled, size * size * count).reshape(size, size, count)
    root_x, root_y = root_x.reshape(size, count), root_y.reshape(size, count)
    at_least = np.searchsorted(-sizes, -np.arange(size + 2), side="right")
    for n in np.unique(sizes):
        group = slice(at_least[n + 1], at_least[n])
        matrices[:n, :n, group] -= root_x[:n, None, group] * root_y[:n, group]

    if not symmetrical:
        largest = np.linalg.norm(matrices, 2, axis=(0, 1))
    elif count == 1:
        largest = np.abs(np.linalg.eigvalsh(matrices.T)).max(axis=1)
    else:  # LAPACK takes one matrix at a time, and spends most of its time getting started
        largest = _spectral_radius(*_tridiagonal(matrices, at_least), at_least)
    return np.asarray(largest[columns].clip(0, 1))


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
    """Bisection: r exceeds every eigenvalue of T in size when r - T and r + T have only positive pivots."""
    row_squares = diagonal**2 + beside
    row_squares[:-1] += beside[1:]
    scale = np.sqrt(row_squares.max(axis=0))  # the answer lies between 1 and √3 times the longest row
    unit = np.maximum(scale, _TINY)
    signed = (np.stack([diagonal, -diagonal], axis=1) / unit).astype(np.float32)
    beside = (beside / unit**2).astype(np.float32)
    low, width = np.ones(len(scale), np.float32), 0.75
    for _ in range(_BISECTIONS):
        width /= 2
        pivots = low + width - signed
        for row in range(1, len(pivots)):
            active = at_least[row + 1]
            pivots[row, :, :active] -= beside[row, :active] / pivots[row - 1, :, :active]
        low += np.float32(width) * ~(pivots.min(axis=(0, 1)) > 0)
    return np.asarray(low * scale)
