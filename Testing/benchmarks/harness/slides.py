"""Pairs of large slides, as pyramidal JPEG TIFFs.

Their overview level is a simulated section; at full size its tissue is tiled with crops of the six real prostate H&E
images and of scikit-image's IHC picture, so that decoding and colours are real.
"""

import io

import numpy as np
import tifffile
from PIL import Image
from skimage import data

from ProstateCADLib.pathology import plane
from ProstateCADLib.pathology.simulation.anatomy import random_layout
from ProstateCADLib.pathology.simulation.pairs import simulate_pair
from ProstateCADLib.pathology.tissue import OVERVIEW_PX
from Testing.resources import DATA

TILE = 256


def jpeg(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=80, subsampling=2)
    return file.getvalue()


def write_slide(path, overview, shrink, textures):
    random = np.random.default_rng(0)
    crops = [(one, *random.integers(0, one.width - TILE, 2)) for one in textures for _ in range(240 // len(textures))]
    tiles = [jpeg(one.crop((x, y, x + TILE, y + TILE))) for one, x, y in crops]
    glass = jpeg(Image.new("RGB", (TILE, TILE), (243,) * 3))
    is_tissue = np.asarray(overview.convert("L").reduce(TILE // shrink)).ravel() < 230
    with tifffile.TiffWriter(path) as file:
        content = (tiles[random.integers(len(tiles))] if tissue else glass for tissue in is_tissue)
        coding = {"compression": "zlib", "photometric": "rgb", "tile": (TILE, TILE)}
        sizes = {"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}
        file.write(
            content, shape=(shrink * overview.height, shrink * overview.width, 3), dtype=np.uint8, **coding, **sizes
        )
        file.write(np.asarray(overview), tile=(TILE, TILE), subfiletype=1)
    with tifffile.TiffFile(path, mode="r+b") as file:  # by itself tifffile names JPEG only if it could encode it
        file.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG)
        file.pages[0].tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.YCBCR)


def write_slides(folder, width, height):
    """Gives the H&E's path and the IHC's."""
    shrink = 16 if width >= 16 * OVERVIEW_PX else 8  # the slides match only at this level, so the alignment must use it
    pair = simulate_pair(random_layout(0, (width / 2000, height / 2000)), 0, shrink / 2)
    middle, to_pixels = np.array(pair.he.size) / 2, plane.scaling(1 / pair.pixel_um)
    askew = plane.shift(middle) @ plane.turn(10) @ plane.shift(-middle)
    ihc = plane.warped(pair.ihc, to_pixels @ pair.to_ihc @ np.linalg.inv(to_pixels) @ askew, pair.he.size)
    textures = [Image.open(file) for file in sorted((DATA / "histology" / "prostate-he").iterdir())]
    write_slide(folder / "he.tif", pair.he, shrink, textures)
    write_slide(folder / "ihc.tif", ihc, shrink, [Image.fromarray(data.immunohistochemistry())])
    return folder / "he.tif", folder / "ihc.tif"
