"""Feature names, which are pyradiomics': IMAGE_CLASS_FEATURE, as in `log-sigma-1-0-mm-3D_glcm_Contrast`."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ProstateCADLib.errors import InputError
from ProstateCADLib.features.settings import RadiomicsSettings
from ProstateCADLib.features.shape import SHAPE_CLASSES
from ProstateCADLib.features.texture.classes import CLASSES

Plan = dict[str, dict[str, list[str]]]
"""Image name to class to features."""

_CATALOGUE: Mapping[str, Mapping[str, Any]] = {**SHAPE_CLASSES, **{name: c.formulas for name, c in CLASSES.items()}}
_ONLY_BY_NAME = {"StandardDeviation", "Compactness1", "Compactness2", "SphericalDisproportion"}  # redundant ones
_LOG_NAME = re.compile(r"log-sigma-(\d+(?:-\d+)?)-mm-3D")


def log_name(sigma_mm: float) -> str:
    return f"log-sigma-{str(sigma_mm).replace('.', '-')}-mm-3D"


def log_sigma_mm(image_name: str) -> float | None:
    """None unless the name is that of a Laplacian-of-Gaussian image."""
    match = _LOG_NAME.fullmatch(image_name)
    return (float(match[1].replace("-", ".")) or None) if match else None


def plan_features(settings: RadiomicsSettings) -> Plan:
    """What the settings ask for. A name that includes its image needs no other setting to switch that image on."""
    enabled = ["original"] * settings.original + [log_name(sigma) for sigma in settings.log_sigmas_mm]
    for sigma in settings.log_sigmas_mm:
        if not log_sigma_mm(log_name(sigma)):  # a name with an exponent would pass for the original image's
            raise InputError(f"A sigma of {sigma:g} mm is out of range. Give one near the size of a voxel.")
    plan: Plan = {}
    for request in settings.features or _CATALOGUE:
        parts, images = request.split("_"), enabled
        if len(parts) > 1 and (parts[0] == "original" or log_sigma_mm(parts[0])):
            images = [parts.pop(0)]
        class_name, *named = parts
        if class_name not in _CATALOGUE or len(named) > 1 or not set(named) <= set(_CATALOGUE[class_name]):
            raise _unknown(request)
        features = named or sorted(set(_CATALOGUE[class_name]) - _ONLY_BY_NAME)
        for image in ["original"] if class_name in SHAPE_CLASSES else images:
            planned = plan.setdefault(image, {}).setdefault(class_name, [])
            planned += [feature for feature in features if feature not in planned]
    return plan


def without_shape(plan: Plan) -> Plan:
    kept = {image: {name: classes[name] for name in classes if name in CLASSES} for image, classes in plan.items()}
    return {image: classes for image, classes in kept.items() if classes}


def full_names(image_name: str, classes: Mapping[str, Iterable[str]]) -> list[str]:
    return [f"{image_name}_{name}_{feature}" for name, features in classes.items() for feature in features]


def _unknown(request: str) -> InputError:
    known = [*_CATALOGUE, *(f"{name}_{feature}" for name, features in _CATALOGUE.items() for feature in features)]
    close = difflib.get_close_matches("_".join(request.split("_")[-2:]), known, n=1)
    return InputError(
        f"{request!r} is not a feature of an original or Laplacian-of-Gaussian image. "
        f"Name a class ({', '.join(_CATALOGUE)}) or a feature, such as {close[0] if close else 'glcm_Contrast'}."
    )
