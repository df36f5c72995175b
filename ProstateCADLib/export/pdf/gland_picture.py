"""The translucent gland with its lesions, drawn facet by facet from the back, so that it needs no OpenGL."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ProstateCADLib.export.contents import Contents
from ProstateCADLib.grids import Array, axes_lps, in_lps_order
from ProstateCADLib.segmentation.surfaces import Surface, smooth_surface

PIXELS = 300
VIEWS = {"front": ((1, 0, 0), (0, 0, -1), (0, 1, 0)), "left": ((0, 1, 0), (0, 0, -1), (-1, 0, 0))}
"""To the right, down and away from the eye, along the slices' own left, back and head."""
_LIGHT = np.array([-0.35, -0.5, -0.79])


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    lesion_centres: list[Array]
    """As shares of the picture's width and height."""


def gland_pictures(contents: Contents) -> dict[str, Picture]:
    """By view, all on one scale."""
    regions = contents.gland_and_lesions
    surfaces = [smooth_surface(region.image(contents.t2w)) for region in regions]
    axes = axes_lps(in_lps_order(contents.t2w[:1, :1, :1]))
    extent = np.vstack([surface.vertices_lps_mm for surface in surfaces]) @ axes
    middle, scale = (extent.min(0) + extent.max(0)) / 2, 0.96 * PIXELS / np.ptp(extent, axis=0).max()
    pictures = {}
    for name, view in VIEWS.items():
        gland, *lesions = (
            Surface((one.vertices_lps_mm @ axes - middle) @ np.transpose(view) * scale + PIXELS / 2, one.triangles)
            for one in surfaces
        )
        solid = Image.new("RGB", (PIXELS, PIXELS), "white")
        coloured = zip(lesions, regions[1:], strict=True)
        for lesion, region in sorted(coloured, key=lambda pair: -pair[0].vertices_lps_mm[:, 2].mean()):
            corners, normals = _facing(lesion)
            light = 0.55 + 0.45 * (normals @ _LIGHT).clip(0)
            _paint(solid, corners, light[:, None] * region.colour)
        # Glass is densest where one looks along it.
        corners, normals = _facing(gland)
        density = _paint(Image.new("L", solid.size), corners, 0.14 + 0.5 * (1 + normals[:, 2:]) ** 1.5)
        shade = _paint(Image.new("L", solid.size), corners, 0.16 * (1 - (normals @ _LIGHT).clip(0))[:, None])
        solid.paste((70, 140, 200), mask=density.filter(ImageFilter.GaussianBlur(1.2)))
        solid.paste((20, 50, 90), mask=shade.filter(ImageFilter.GaussianBlur(2)))
        centres = [lesion.vertices_lps_mm[:, :2].mean(axis=0) / PIXELS for lesion in lesions]
        pictures[name] = Picture(solid.filter(ImageFilter.GaussianBlur(0.6)), centres)
    return pictures


def _facing(surface: Surface) -> tuple[Array, Array]:
    """The corners and normals of the triangles that face the eye, the farthest first."""
    corners = surface.vertices_lps_mm[surface.triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    seen = np.flatnonzero(normals[:, 2] < 0)
    seen = seen[np.argsort(-corners[seen, 0, 2], kind="stable")]
    return corners[seen, :, :2], normals[seen] / np.linalg.norm(normals[seen], axis=1, keepdims=True)


def _paint(image: Image.Image, corners: Array, colours: Array) -> Image.Image:
    pen = ImageDraw.Draw(image)
    for triangle, colour in zip(corners.reshape(-1, 6).tolist(), (255 * colours).astype(int).tolist(), strict=True):
        pen.polygon(triangle, tuple(colour))
    return image
