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
from Testing.resources import DATA

TILE, SHRINK = 256, 16


def jpeg(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=80, subsampling=2)
    return file.getvalue()


def write_slide(path, overview, textures):
    random = np.random.default_rng(0)
    crops = [(one, *random.integers(0, one.width - TILE, 2)) for one in textures for _ in range(240 // len(textures))]
    tiles = [jpeg(one.crop((x, y, x + TILE, y + TILE))) for one, x, y in crops]
    glass = jpeg(Image.new("RGB", (TILE, TILE), (243,) * 3))
    is_tissue = np.asarray(overview.convert("L").reduce(TILE // SHRINK)).ravel() < 230
    with tifffile.TiffWriter(path) as file:
        content = (tiles[random.integers(len(tiles))] if tissue else glass for tissue in is_tissue)
        coding = {"compression": "zlib", "photometric": "rgb", "tile": (TILE, TILE)}
        sizes = {"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}
        file.write(
            content, shape=(SHRINK * overview.height, SHRINK * overview.width, 3), dtype=np.uint8, **coding, **sizes
        )
        file.write(np.asarray(overview), tile=(TILE, TILE), subfiletype=1)
    with tifffile.TiffFile(path, mode="r+b") as file:  # by itself tifffile names JPEG only if it could encode it
        file.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG)
        file.pages[0].tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.YCBCR)


def write_slides(folder, width, height):
    """Gives the H&E's path and the IHC's."""
    pair = simulate_pair(random_layout(0, (width / 2000, height / 2000)), 0, SHRINK / 2)
    middle, to_pixels = np.array(pair.he.size) / 2, plane.scaling(1 / pair.pixel_um)
    askew = plane.shift(middle) @ plane.turn(10) @ plane.shift(-middle)
    ihc = plane.warped(pair.ihc, to_pixels @ pair.to_ihc @ np.linalg.inv(to_pixels) @ askew, pair.he.size)
    write_slide(
        folder / "he.tif", pair.he, [Image.open(file) for file in (DATA / "histology" / "prostate-he").iterdir()]
    )
    write_slide(folder / "ihc.tif", ihc, [Image.fromarray(data.immunohistochemistry())])
    return folder / "he.tif", folder / "ihc.tif"
