"""Window levels, colours and line styles of the result nodes."""

import numpy as np
import slicer

from ProstateCADLib.export.colours import BOX_COLOUR
from ProstateCADLib.grids import Array

ADC_WINDOW = (300, 2400)
"""In 1e-6 mm²/s. Fixed, so that a grey means the same in every patient."""
_RAMP = np.array([(0.1, 0.8, 0.3), (1.0, 0.9, 0.1), (1.0, 0.1, 0.1)])  # from the lesion threshold to 1
_T2W_AND_3D_VIEWS = ("vtkMRMLSliceNodeRed", "vtkMRMLViewNode1")


def window_t2w(node: slicer.vtkMRMLScalarVolumeNode, nearby_values: Array) -> None:
    """From the gland and the fat around it: the gland alone can be so dark that the capsule would burn out."""
    _set_window(node, 0, 1.1 * np.percentile(nearby_values, 99))


def window_adc(node: slicer.vtkMRMLScalarVolumeNode) -> None:
    _set_window(node, *ADC_WINDOW)


def window_high_b(node: slicer.vtkMRMLScalarVolumeNode, gland_values: Array) -> None:
    """Ordinary gland stays dark grey, so that a study without a bright spot does not seem to have one."""
    median, peak = np.percentile(gland_values, [50, 99.9])
    _set_window(node, 0.25 * median, max(2.5 * median, peak))


def colour_probability(
    node: slicer.vtkMRMLScalarVolumeNode, colours: slicer.vtkMRMLColorTableNode, threshold: float
) -> None:
    """Clear below the threshold, then green to red, with a legend."""
    with slicer.util.NodeModify(colours):
        colours.SetTypeToUser()
        colours.SetHideFromEditors(False)  # the Save dialog skips hidden nodes
        colours.SetNumberOfColors(256)
        for index, colour in enumerate(_ramp(np.linspace(0, 1, 256))):
            colours.SetColor(index, str(index), *colour, 1.0)
    display = node.GetDisplayNode()
    display.SetAndObserveColorNodeID(colours.GetID())
    display.SetThreshold(threshold, 1)
    display.SetApplyThreshold(True)
    _set_window(node, threshold, 1)
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(node)
    with slicer.util.NodeModify(legend):
        legend.SetTitleText("Score")
        legend.SetLabelFormat("%.2f")
        legend.SetNumberOfLabels(3)
        legend.SetSize(0.12, 0.35)
        legend.SetPosition(0.97, 0.06)
        legend.SetVisibility3D(False)


def lesion_colour(score: float, threshold: float) -> tuple[float, ...]:
    """The colour of the lesion's peak in the colour map."""
    return tuple(_ramp(np.interp([score], [threshold, 1], [0, 1]))[0])


def style_segmentation(node: slicer.vtkMRMLSegmentationNode) -> None:
    """Outlines on the T2W alone, which leaves the diffusion images clear; in 3D, solid lesions in a glassy gland."""
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        for view_id in _T2W_AND_3D_VIEWS:
            display.AddViewNodeID(view_id)
        display.SetVisibility2DFill(False)
        display.SetSliceIntersectionThickness(2)
        for segment_id in node.GetSegmentation().GetSegmentIDs():
            is_zone = segment_id.startswith("zone")
            display.SetSegmentVisibility(segment_id, True)
            display.SetSegmentOpacity3D(segment_id, 0.25 if is_zone else 1.0)
            display.SetSegmentOpacity2DOutline(segment_id, 0.8)
            display.SetSegmentVisibility2DOutline(segment_id, is_zone)


def style_box(node: slicer.vtkMRMLMarkupsROINode) -> None:
    """A bare outline: a fill, handles, a label or the centre point would hide the lesion."""
    node.SetLocked(True)
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetSelectedColor(BOX_COLOUR)
        display.SetColor(BOX_COLOUR)
        display.SetFillVisibility(False)
        display.SetHandlesInteractive(False)
        display.SetGlyphType(display.Vertex2D)  # hiding the point would hide the box in 3D
        display.SetPropertiesLabelVisibility(False)


def _ramp(positions: Array) -> Array:
    return np.column_stack([np.interp(positions, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T])


def _set_window(node: slicer.vtkMRMLScalarVolumeNode, low: float, high: float) -> None:
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(float(low), float(high))
