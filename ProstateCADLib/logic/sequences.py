"""Diffusion images from Slicer's two kinds of four-dimensional node: sequences and MultiVolumes."""

import math
import re
from collections.abc import Mapping

import SimpleITK as sitk
import slicer

from ProstateCADLib.errors import InputError
from ProstateCADLib.logic.conversion import read_frames, read_volume

_B_VALUE_NAME = re.compile(r"(^|\.)b([-_ ]?val(ue)?s?)?$", re.IGNORECASE)  # "b", "b-value", "Siemens.B-value"
_REMEDY = "Analyse the study's DICOM folder instead, or choose an ADC map and a high b-value image."


def read_diffusion(given: slicer.vtkMRMLNode | Mapping[float, slicer.vtkMRMLVolumeNode]) -> dict[float, sitk.Image]:
    """Images by ascending b-value. `given` is a sequence, its proxy volume, a MultiVolume or volumes by b-value."""
    if isinstance(given, Mapping):
        return {float(b): read_volume(given[b]) for b in sorted(given)}
    node = _sequence_of(given) or given
    if node.IsA("vtkMRMLSequenceNode"):
        proxy = proxy_of(node)
        parent = proxy.GetParentTransformNode() if proxy else None
        volumes = [node.GetNthDataNode(n) for n in range(node.GetNumberOfDataNodes())]
        if not all(volume.IsA("vtkMRMLVolumeNode") for volume in volumes):
            raise InputError(f"{node.GetName()} is not a sequence of volumes. {_REMEDY}")
        frames = [frame for volume in volumes for frame in read_frames(volume, parent)]
    else:
        frames = read_frames(node, node.GetParentTransformNode())
    b_values = _b_values(node)
    if not len(frames) == len(b_values) == len(set(b_values)):
        raise InputError(f"{node.GetName()} does not have one image for each b-value. {_REMEDY}")
    return {b: frames[b_values.index(b)] for b in sorted(b_values)}


def proxy_of(node: slicer.vtkMRMLNode) -> slicer.vtkMRMLNode | None:
    """The node that shows a sequence in the scene. It carries the parent transform and the place in the study."""
    for browser in slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode"):
        if browser.IsSynchronizedSequenceNodeID(node.GetID(), True):
            return browser.GetProxyNode(node)
    return None


def _sequence_of(proxy: slicer.vtkMRMLNode) -> slicer.vtkMRMLSequenceNode | None:
    browsers = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")
    return next(filter(None, (browser.GetSequenceNode(proxy) for browser in browsers)), None)


def _b_values(node: slicer.vtkMRMLNode) -> list[float]:
    """Only labels that are said to be b-values count: a sequence loaded from DICOM is indexed by frame number."""
    labels: list[str] = []
    if _B_VALUE_NAME.search(node.GetAttribute("MultiVolume.FrameIdentifyingDICOMTagName") or ""):
        labels = (node.GetAttribute("MultiVolume.FrameLabels") or "").split(",")
    elif node.IsA("vtkMRMLSequenceNode") and _B_VALUE_NAME.search(node.GetIndexName()):
        labels = [node.GetNthIndexValue(n) for n in range(node.GetNumberOfDataNodes())]
    try:
        b_values = [float(label) for label in labels]
    except ValueError:
        b_values = []
    if not b_values or not all(0 <= b < math.inf for b in b_values):
        raise InputError(f"{node.GetName()} does not state its b-values. {_REMEDY}")
    return b_values
