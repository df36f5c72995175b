"""Zones and lesions as the segments of one segmentation node."""

import json

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ProstateCADLib.analysis import Analysis
from ProstateCADLib.export.colours import ZONE_COLOURS, ZONE_NAMES
from ProstateCADLib.grids import bounding_box
from ProstateCADLib.logic import appearance
from ProstateCADLib.logic.conversion import ijk_to_ras

_LABEL_MAP = "Binary labelmap"


def write_segments(node: slicer.vtkMRMLSegmentationNode, analysis: Analysis) -> None:
    """Replace the node's segments. Lesions overlap zones, so each kind has a layer of its own."""
    segmentation = node.GetSegmentation()
    segmentation.RemoveAllSegments()
    node.RemoveClosedSurfaceRepresentation()
    with slicer.util.NodeModify(node):
        segmentation.SetSourceRepresentationName(_LABEL_MAP)
        zones, lesions = _layer(analysis.zones), _layer(analysis.lesion_labels)
        for value, name in ZONE_NAMES.items():
            segmentation.AddSegment(_segment(zones, value, name, ZONE_COLOURS[value]), f"zone{value}")
        for number, lesion in enumerate(analysis.summary.lesions, 1):
            colour = appearance.lesion_colour(lesion.score, analysis.summary.lesion_threshold)
            name = f"Lesion {number} ({lesion.sector})"
            segmentation.AddSegment(_segment(lesions, number, name, colour), f"lesion{number}")
        node.CreateClosedSurfaceRepresentation()
    appearance.style_segmentation(node)


def fingerprint(node: slicer.vtkMRMLSegmentationNode) -> str:
    """The number of voxels in each segment: editing changes it, while saving and reopening does not."""
    segmentation, counts = node.GetSegmentation(), {}
    for segment_id in segmentation.GetSegmentIDs():
        segment = segmentation.GetSegment(segment_id)
        layer = segment.GetRepresentation(_LABEL_MAP)
        labels = np.empty(0) if layer is None or layer.IsEmpty() else vtk_to_numpy(layer.GetPointData().GetScalars())
        counts[segment_id] = int(np.count_nonzero(labels == segment.GetLabelValue()))
    return json.dumps(counts)


def _layer(labels: sitk.Image) -> vtk.vtkImageData:
    """The part of a label map that holds labels; surfaces are made much faster from it than from the whole."""
    array = sitk.GetArrayViewFromImage(labels)
    part = bounding_box(array)
    layer = slicer.vtkOrientedImageData()
    layer.SetExtent([end for axis in part[::-1] for end in (axis.start, axis.stop - 1)])
    layer.SetImageToWorldMatrix(ijk_to_ras(labels))
    layer.GetPointData().SetScalars(numpy_to_vtk(array[part].ravel(), deep=True))
    return layer


def _segment(layer: vtk.vtkImageData, value: int, name: str, colour: tuple[float, ...]) -> slicer.vtkSegment:
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(colour)
    segment.SetLabelValue(value)
    segment.AddRepresentation(_LABEL_MAP, layer)
    return segment
