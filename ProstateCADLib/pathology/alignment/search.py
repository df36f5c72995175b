"""Every turn and shift, tried on small views."""

import numpy as np
from scipy import fft, ndimage

from ProstateCADLib.grids import Array
from ProstateCADLib.pathology import plane
from ProstateCADLib.pathology.alignment.views import View, likeness_of_mottling

TURNS_DEGREES = range(0, 360, 5)
POSES = 8
APART_STEPS = 3


def likely_poses(fixed: View, moving: View, *, mirror: bool) -> list[Array]:
    """Rigid maps from the fixed slide to the moving one, in micrometres, at clearly different turns.

    Half are the best by the tissue's inside alone, which suits a picture full of tissue; the rest also count the
    outline, which suits sections that have stretched.
    """
    side = int(np.hypot(*moving.tissue.shape)) + 1
    shape = [fft.next_fast_len(length + side // 2) for length in np.maximum(fixed.tissue.shape, side // 2 + 1)]
    wanted = ndimage.gaussian_filter(fixed.edges, 1), fixed.mottling, fixed.mottling.conj(), _outline(fixed.tissue)
    spectra = _spectra(wanted, shape).conj()
    to_middle = plane.shift(np.array(moving.tissue.shape[::-1]) / 2) @ (plane.MIRROR if mirror else np.eye(3))
    scores, poses = np.zeros((2, len(TURNS_DEGREES))), np.zeros((2, len(TURNS_DEGREES), 3, 3))
    # Shifts wrap round. Each stands for the one that keeps the views' middles nearest.
    half, nearest = np.array(shape[::-1]) / 2, (side - np.array(fixed.tissue.shape[::-1])) / 2
    for index, degrees in enumerate(TURNS_DEGREES):
        turned = moving.seen_through(
            to_middle @ plane.turn(degrees) @ plane.shift((-side / 2, -side / 2)), (side, side)
        )
        offered = _spectra((turned.edges, turned.mottling, turned.tissue), shape)
        edges, alike, opposed, outline = fft.ifft2(spectra * offered[[0, 1, 1, 2]], overwrite_x=True)
        inside = edges.real + np.sqrt(likeness_of_mottling(alike, opposed))
        for measure, agreement in enumerate((inside + 3 * outline.real, inside)):
            peak = np.array(np.unravel_index(agreement.argmax(), agreement.shape))[::-1]
            offset = (peak - nearest + half) % (2 * half) + nearest - half
            scores[measure, index] = agreement.max()
            poses[measure, index] = turned.to_um @ plane.shift(offset) @ np.linalg.inv(fixed.to_um)
    chosen = []
    for rank in range(POSES):
        best = int(scores[rank % 2].argmax())
        chosen.append(poses[rank % 2, best])
        # Each measure's very best is kept, even if it lies near the other's.
        scores[
            slice(0, 2 if rank else 1), (best + np.arange(-APART_STEPS, APART_STEPS + 1)) % scores.shape[1]
        ] = -np.inf
    return chosen


def _outline(tissue: Array) -> Array:
    """Positive just inside the tissue and negative just outside, so that sheer overlap earns nothing."""
    return np.asarray(tissue - ndimage.gaussian_filter(tissue, 6, mode="nearest"))


def _spectra(fields: tuple[Array, ...], shape: list[int]) -> Array:
    return np.asarray(fft.fft2(np.stack([field / (float(np.linalg.norm(field)) + 1) for field in fields]), shape))
