"""Every feature against pyradiomics 3.0.1 itself, on real images, from the same parameter file."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.features.parameter_file import read_parameter_file
from ProstateCADLib.features.regions import region_features
from ProstateCADLib.features.voxels import voxel_features
from ProstateCADLib.grids import image_like, to_array

ORACLE = Path(__file__).with_name("pyradiomics_oracle.py")
LOG = {"Original": {}, "LoG": {"sigma": [1.0]}}
TEXTURE = {name: [] for name in ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")}


@dataclass
class Case:
    series: str
    mask: str
    setting: dict = field(default_factory=dict)
    voxel: dict | None = None
    images: dict | None = None
    classes: dict | None = None


def windows(series, mask, radius, setting=None, voxel=None, **rest):
    # One voxel at a time: in a batch, one window without pairs in some direction costs pyradiomics its whole MCC map.
    voxel = {"kernelRadius": radius, "voxelBatch": 1} | (voxel or {})
    return Case(series, mask, {"binWidth": 25, "force2D": True} | (setting or {}), voxel, **rest)


VOXEL_CASES = {
    **{
        f"{series}, {mask}, radius {radius}": windows(series, mask, radius)
        for series, mask in [("t2w", "edge"), ("adc", "edge"), ("t2w", "ragged"), ("terraced", "edge")]
        for radius in (1, 2)
    },
    "uniform": windows("uniform", "ragged", 1),
    "LoG": windows("t2w", "ragged", 2, {"binWidth": 5}, images={"LoG": {"sigma": [1.0]}}),
    "bin count": windows("adc", "ragged", 1, {"binCount": 32}),
    "radius 5": windows("t2w", "edge", 5),
    "3D windows": windows("t2w", "cube", 1, {"force2D": False}),
    "coronal windows": windows("t2w", "cube", 1, {"force2Ddimension": 1}),
    "unmasked": windows("t2w", "ragged", 1, voxel={"maskedKernel": False, "initValue": -7.0}),
    "other matrices": windows("t2w", "ragged", 2, {"symmetricalGLCM": False, "distances": [1, 2], "gldm_a": 1}),
    "weighted": windows("t2w", "edge", 2, {"weightingNorm": "euclidean"}),
}
REGION_CASES = {
    "t2w gland": Case("t2w", "gland", images=LOG),
    "adc lesion": Case("adc", "lesion", images=LOG),
    "adc lesion in 2D": Case("adc", "lesion", {"force2D": True}, classes=TEXTURE),
    "2D image": Case("t2w slice", "lesion"),
    "speckled 2D image": Case("t2w slice", "speckled"),
    "speckled": Case("t2w", "speckled", {"binCount": 16}),
    "uniform": Case("uniform", "lesion"),
    "one slice": Case("t2w", "edge"),
    "other matrices": Case("t2w", "lesion", {"symmetricalGLCM": False, "distances": [1, 2], "gldm_a": 2}),
    **{
        norm: Case("t2w", "lesion", {"weightingNorm": norm})
        for norm in ("manhattan", "euclidean", "infinity", "no_weighting")
    },
    "normalised and resampled": Case(
        "t2w",
        "gland",
        {"normalize": True, "normalizeScale": 100, "removeOutliers": 2, "binWidth": 5, "voxelArrayShift": 300}
        | {"resampledPixelSpacing": [2, 2, 2], "interpolator": "sitkBSpline"},
        images={"Original": {}, "LoG": {"sigma": [2.0, 3], "binWidth": 2}},
    ),
    "resampled in plane": Case("adc", "lesion", {"resampledPixelSpacing": [0.7, 0.7, 0], "interpolator": 2}),
    "cropped first": Case("t2w", "lesion", {"preCrop": True, "padDistance": 3}, images=LOG),
    "range": Case("adc", "lesion", {"resegmentRange": [600, 1100]}),
    "range in sigmas": Case(
        "adc", "lesion", {"resegmentRange": [-1, 1], "resegmentMode": "sigma", "resegmentShape": True}
    ),
    "relative range": Case("adc", "lesion", {"resegmentRange": [0.5], "resegmentMode": "relative"}),
    "redundant features": Case(
        "t2w",
        "lesion",
        classes={
            "firstorder": ["StandardDeviation"],
            "shape": ["Compactness1", "Compactness2", "SphericalDisproportion"],
        },
    ),
}


def inputs(folder, case):
    image = sitk.ReadImage(folder / ("adc.nii.gz" if case.series == "adc" else "t2w.nii.gz"))
    gland, lesion = (to_array(sitk.ReadImage(folder / f"{name}.nii.gz")) > 0 for name in ("gland", "lesions"))
    z = int(lesion.sum(axis=(1, 2)).argmax())
    y, x = np.argwhere(gland[z])[-1]
    edge, cube = np.zeros((2, *gland.shape), bool)
    edge[z, y - 7 : y + 1, x - 2 : x + 10] = True
    cube[z - 1 : z + 2, y - 12 : y - 8, x : x + 4] = True
    chance = np.random.default_rng(0).random(gland.shape)
    masks = {"gland": gland, "lesion": lesion, "edge": edge & gland, "cube": cube}
    masks |= {"ragged": edge & (chance < 0.55), "speckled": lesion & (chance < 0.5)}
    if case.series == "terraced":
        image = image_like(to_array(image) // 150 * 150, image)
    if case.series == "uniform":
        image = image * 0 + 130
    mask = image_like(masks[case.mask], image)
    return (image[:, :, z], mask[:, :, z]) if case.series == "t2w slice" else (image, mask)


def ask_pyradiomics(cases, data, python, home):
    for name, case in cases.items():
        folder = home / name
        folder.mkdir()
        for image, stem in zip(inputs(data / "lesions" / "ProstateX-0000", case), ("image", "mask"), strict=True):
            sitk.WriteImage(image, folder / f"{stem}.nrrd")
        sections = {"setting": case.setting, "voxelSetting": case.voxel, "imageType": case.images}
        sections |= {"featureClass": case.classes}
        written = {key: section for key, section in sections.items() if section} or {"setting": {"label": 1}}
        (folder / "parameters.json").write_text(json.dumps(written))
        (folder / "voxelwise.json").write_text(json.dumps(case.voxel is not None))
    subprocess.run([python, ORACLE, home], check=True)
    return home


@pytest.fixture(scope="module")
def voxel_answers(data, peer, tmp_path_factory):
    return ask_pyradiomics(VOXEL_CASES, data, peer("pyradiomics"), tmp_path_factory.mktemp("voxels"))


@pytest.fixture(scope="module")
def region_answers(data, peer, tmp_path_factory):
    return ask_pyradiomics(REGION_CASES, data, peer("pyradiomics"), tmp_path_factory.mktemp("regions"))


def job(folder):
    images = (sitk.ReadImage(folder / f"{stem}.nrrd") for stem in ("image", "mask"))
    return *images, read_parameter_file(folder / "parameters.json")


def disagreements(found, folder):
    with np.load(folder / "expected.npz") as file:
        expected = dict(file)
    assert set(found) == set(expected)
    wrong = {}
    for name, theirs in expected.items():
        # Where the answer is 0, pyradiomics leaves rounding of 1e-16, whose root is 1e-8.
        zero = 1e-7 if name.endswith(("MCC", "Imc2")) else 1e-10
        close = np.isclose(found[name], theirs, rtol=1e-5, atol=zero, equal_nan=True)
        if not close.all():
            wrong[name] = np.asarray(found[name])[~close][:3].tolist(), theirs[~close][:3].tolist()
    return wrong


@pytest.mark.parametrize("name", VOXEL_CASES)
def test_voxel_maps_agree(voxel_answers, name):
    image, mask, settings = job(voxel_answers / name)
    maps = voxel_features(image, mask, settings).cropped(settings.kernel_radius)
    assert len(maps.names) == 93
    assert not disagreements({feature: to_array(maps.image(feature)) for feature in maps.names}, voxel_answers / name)


@pytest.mark.parametrize("name", REGION_CASES)
def test_region_features_agree(region_answers, name):
    (region,) = region_features(*job(region_answers / name))
    assert not disagreements(region.values, region_answers / name)
