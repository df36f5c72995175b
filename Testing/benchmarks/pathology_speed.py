"""A 40,000 x 30,000 pair: time and memory of `pathology features`, and its features beside scikit-image's.

python -m Testing.benchmarks.pathology_speed

The slides are pyramidal JPEG TIFFs. Their overview level is a simulated section; at full size its tissue is tiled with
crops of the six real prostate H&E images and of scikit-image's IHC picture, so that decoding and colours are real.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageDraw
from skimage import data, img_as_float32
from skimage.color import rgb2hsv, separate_stains

from ProstateCADLib.pathology import plane
from ProstateCADLib.pathology.colours.pixel_classes import CLASSES
from ProstateCADLib.pathology.features import HeCounter, IhcCounter
from ProstateCADLib.pathology.simulation.anatomy import random_layout
from ProstateCADLib.pathology.simulation.pairs import simulate_pair
from ProstateCADLib.pathology.slides import open_pair
from ProstateCADLib.pathology.squares_files import read_squares
from Testing.resources import DATA

WIDTH, HEIGHT, TILE, SHRINK = 40_000, 30_000, 256, 16
COMPARED_SQUARES = 30
WHITE = np.full(3, 255.0)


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
        file.write(content, shape=(HEIGHT, WIDTH, 3), dtype=np.uint8, **coding, **sizes)
        file.write(np.asarray(overview), tile=(TILE, TILE), subfiletype=1)
    with tifffile.TiffFile(path, mode="r+b") as file:  # by itself tifffile names JPEG only if it could encode it
        file.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG)
        file.pages[0].tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.YCBCR)


def write_slides(folder):
    pair = simulate_pair(random_layout(0, (WIDTH / 2000, HEIGHT / 2000)), 0, SHRINK / 2)
    middle, to_pixels = np.array(pair.he.size) / 2, plane.scaling(1 / pair.pixel_um)
    askew = plane.shift(middle) @ plane.turn(10) @ plane.shift(-middle)
    ihc = plane.warped(pair.ihc, to_pixels @ pair.to_ihc @ np.linalg.inv(to_pixels) @ askew, pair.he.size)
    write_slide(
        folder / "he.tif", pair.he, [Image.open(file) for file in (DATA / "histology" / "prostate-he").iterdir()]
    )
    write_slide(folder / "ihc.tif", ihc, [Image.fromarray(data.immunohistochemistry())])


def by_scikit_image(he, ihc, corners, on_ihc, colours):
    hue, saturation, brightness = np.moveaxis(
        rgb2hsv(img_as_float32(np.asarray(he.around(corners, 0)[0])[..., :3])), -1, 0
    )
    features = [100 * colours.ranges[name].holds(360 * hue, saturation, brightness).mean() for name in CLASSES]
    tile, corners_px = ihc.around(on_ihc, 0)
    ImageDraw.Draw(inside := Image.new("1", tile.size)).polygon(corners_px.ravel().tolist(), fill=1)
    rgb = img_as_float32(np.asarray(tile)[np.asarray(inside)][:, :3])
    brown, red, _ = 6 * separate_stains(rgb, np.linalg.inv(colours.stains.matrix).astype(np.float32)).T
    is_brown, is_red = brown >= colours.stains.brown_threshold, red >= colours.stains.red_threshold
    return features + [
        100 * one.mean() for one in (brown * is_brown, red * is_red, is_brown & ~is_red, is_red & ~is_brown)
    ]


def compare(folder):
    squares = read_squares(folder / "squares")
    middle = len(squares.places) // 2
    corners = [squares.corners_um(index) for index in range(middle, middle + COMPARED_SQUARES)]
    pairs = [(one, plane.moved(squares.to_ihc, one)) for one in corners]

    def timed(make):
        """With newly opened slides and empty lookups."""
        start, measure = time.process_time(), make(*open_pair(folder / "he.tif", folder / "ihc.tif"))
        return [measure(*pair) for pair in pairs], 1000 * (time.process_time() - start) / len(pairs)

    def ours(he, ihc):
        first, second = HeCounter(he, WHITE, squares.colours.ranges), IhcCounter(ihc, WHITE, squares.colours.stains)
        return lambda corners, on_ihc: first.measure(corners) + second.measure(on_ihc)[:4]

    found, our_ms = timed(ours)
    expected, their_ms = timed(lambda he, ihc: lambda *pair: by_scikit_image(he, ihc, *pair, squares.colours))
    _, reading_ms = timed(lambda he, ihc: lambda corners, on_ihc: bool((he.around(corners, 0), ihc.around(on_ihc, 0))))
    print(f"CPU a square: ours {our_ms:.0f} ms, scikit-image {their_ms:.0f} ms, of which reading {reading_ms:.0f}")
    print(
        f"{their_ms / our_ms:.1f} times faster; {(their_ms - reading_ms) / (our_ms - reading_ms):.1f} without reading"
    )
    print(f"Largest difference of a feature: {np.abs(np.subtract(found, expected)).max():.3f} percentage points")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # In a process of its own: a child's peak memory counts its parent's.
        subprocess.run([sys.executable, "-m", __spec__.name, folder], check=True)
        command = "pathology", "features", folder / "he.tif", folder / "ihc.tif", "-o", folder / "squares"
        start, process = time.perf_counter(), subprocess.Popen([sys.executable, "-m", "ProstateCADLib", *command])
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        cpu_s, elapsed_s = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
        print(f"{elapsed_s:.0f} s, {cpu_s:.0f} CPU seconds, {usage.ru_maxrss / 1024:.0f} MB")
        compare(folder)


if __name__ == "__main__":
    write_slides(Path(sys.argv[1])) if sys.argv[1:] else main()
