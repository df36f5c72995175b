"""An analysis as nodes of the scene. Publishing again updates the same nodes."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
import slicer
import vtk

from ProstateCADLib.analysis import Analysis, Summary
from ProstateCADLib.export.result_json import summary_from_json, summary_to_json
from ProstateCADLib.grids import bounding_box
from ProstateCADLib.logic import appearance, segments
from ProstateCADLib.logic.conversion import to_ras, write_volume
from ProstateCADLib.logic.state import state_node
from ProstateCADLib.prediction.findings import Box

VOLUME_NAMES = {"t2w": "T2W", "adc": "ADC", "high_b": "high b", "probability": "probability"}


@dataclass(frozen=True)
class Results:
    """The nodes lie in world coordinates, the volumes on the T2W's grid. One that the user has deleted is None."""

    name: str
    """The folder, zip or T2W volume that was analysed."""
    summary: Summary
    t2w: slicer.vtkMRMLScalarVolumeNode
    adc: slicer.vtkMRMLScalarVolumeNode
    high_b: slicer.vtkMRMLScalarVolumeNode
    probability: slicer.vtkMRMLScalarVolumeNode
    segmentation: slicer.vtkMRMLSegmentationNode
    """Segments "zone1", "zone2", "lesion1", "lesion2" and so on."""
    boxes: dict[int, slicer.vtkMRMLMarkupsROINode]
    """By lesion number, counted from 1."""
    table: slicer.vtkMRMLTableNode

    @classmethod
    def in_scene(cls) -> "Results | None":
        """The results of the last analysis that succeeded."""
        text = state_node().GetParameter("result.summary")
        if not text:
            return None
        summary = summary_from_json(text)
        return cls(
            name=state_node().GetParameter("result.name"),
            summary=summary,
            boxes={n: box for n in range(1, len(summary.lesions) + 1) if (box := _find(f"box{n}"))},
            **{role: _find(role) for role in (*VOLUME_NAMES, "segmentation", "table")},
        )

    @property
    def volumes(self) -> list[slicer.vtkMRMLScalarVolumeNode]:
        return [node for role in VOLUME_NAMES if (node := getattr(self, role))]


def publish(analysis: Analysis, name: str) -> Results:
    summary, state = analysis.summary, state_node()
    state.UnsetParameter("result.summary")  # until the last line, the scene holds no result rather than a mixture

    for role, label in VOLUME_NAMES.items():
        write_volume(_renew(role, "vtkMRMLScalarVolumeNode", label), getattr(analysis, role))
    _set_windows(analysis)
    colours = _renew("colours", "vtkMRMLColorTableNode", "colours")
    appearance.colour_probability(_find("probability"), colours, summary.lesion_threshold)
    _write_segmentation(analysis)
    _write_boxes({number: lesion.box for number, lesion in enumerate(summary.lesions, 1) if lesion.box})
    _write_table(_renew("table", "vtkMRMLTableNode", "findings"), summary)

    with slicer.util.NodeModify(state):
        state.SetParameter("result.name", name)
        state.SetParameter("result.summary", summary_to_json(summary))
    results = Results.in_scene()
    assert results
    return results


def _find(role: str) -> slicer.vtkMRMLNode | None:
    return state_node().GetNodeReference(f"result.{role}")


def _renew(role: str, kind: str, label: str) -> slicer.vtkMRMLNode:
    """The node of a role, made if need be, and cut loose from what tied it to the earlier result."""
    node = _find(role)
    if node is None:
        node = slicer.mrmlScene.AddNewNodeByClass(kind, f"ProstateCAD {label}")
        state_node().SetNodeReferenceID(f"result.{role}", node.GetID())
    node.SetName(f"ProstateCAD {label}")
    if node.GetStorageNode():  # else Save would write this patient over the files of the last
        slicer.mrmlScene.RemoveNode(node.GetStorageNode())
    if node.IsA("vtkMRMLTransformableNode"):
        node.SetAndObserveTransformNodeID(None)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
    return node


def _set_windows(analysis: Analysis) -> None:
    gland = sitk.GetArrayViewFromImage(analysis.zones) > 0
    appearance.window_t2w(_find("t2w"), sitk.GetArrayViewFromImage(analysis.t2w)[bounding_box(gland)])
    appearance.window_adc(_find("adc"))
    appearance.window_high_b(_find("high_b"), sitk.GetArrayViewFromImage(analysis.high_b)[gland])


def _write_segmentation(analysis: Analysis) -> None:
    state, earlier = state_node(), _find("segmentation")
    if earlier and segments.fingerprint(earlier) != state.GetParameter("result.segments"):
        # The user's corrections are not ours to overwrite.
        earlier.SetName(f"{state.GetParameter('result.name')} segmentation (edited)")
        earlier.SetDisplayVisibility(False)
        state.SetNodeReferenceID("result.segmentation", None)
    node = _renew("segmentation", "vtkMRMLSegmentationNode", "segmentation")
    node.SetReferenceImageGeometryParameterFromVolumeNode(_find("t2w"))
    segments.write_segments(node, analysis)
    state.SetParameter("result.segments", segments.fingerprint(node))


def _write_boxes(boxes: dict[int, Box]) -> None:
    state = state_node()
    for role in [state.GetNthNodeReferenceRole(n) for n in range(state.GetNumberOfNodeReferenceRoles())]:
        number, node = role.removeprefix("result.box"), state.GetNodeReference(role)
        if node and number.isdigit() and int(number) not in boxes:
            for part in filter(None, (node, node.GetDisplayNode(), node.GetStorageNode())):
                slicer.mrmlScene.RemoveNode(part)
    for number, box in boxes.items():
        _write_box(_renew(f"box{number}", "vtkMRMLMarkupsROINode", f"lesion {number}"), box)


def _write_box(node: slicer.vtkMRMLMarkupsROINode, box: Box) -> None:
    placement = np.eye(4)
    placement[:3, :3] = to_ras(np.array(box.axes_lps)).T
    placement[:3, 2] = np.cross(placement[:3, 0], placement[:3, 1])  # Slicer expects a right-handed frame
    placement[:3, 3] = to_ras(box.centre_lps_mm)
    with slicer.util.NodeModify(node):
        node.GetObjectToNodeMatrix().DeepCopy(slicer.util.vtkMatrixFromArray(placement))
        node.SetSize(*box.size_mm)
        node.SetCenter(placement[:3, 3])
    appearance.style_box(node)


def _write_table(node: slicer.vtkMRMLTableNode, summary: Summary) -> None:
    lesions = summary.lesions
    centres = to_ras(np.reshape([lesion.centre_lps_mm for lesion in lesions], (-1, 3)))
    columns = {
        "Lesion": (vtk.vtkIntArray, range(1, len(lesions) + 1)),
        "Score": (vtk.vtkDoubleArray, [lesion.score for lesion in lesions]),
        "Zone": (vtk.vtkStringArray, [lesion.zone for lesion in lesions]),
        "Sector": (vtk.vtkStringArray, [lesion.sector for lesion in lesions]),
        "Diameter (mm)": (vtk.vtkDoubleArray, [lesion.diameter_mm for lesion in lesions]),
        "Volume (mL)": (vtk.vtkDoubleArray, [lesion.volume_ml for lesion in lesions]),
        "Mean ADC (1e-6 mm²/s)": (vtk.vtkDoubleArray, [lesion.adc_mean or np.nan for lesion in lesions]),
        "Attention box": (vtk.vtkStringArray, ["yes" if lesion.box else "no" for lesion in lesions]),
        **{f"{axis} (mm)": (vtk.vtkDoubleArray, centres[:, n]) for n, axis in enumerate("RAS")},
    }
    table = vtk.vtkTable()
    for name, (kind, values) in columns.items():
        column = kind()
        column.SetName(name)
        for value in values:
            column.InsertNextValue(value)
        table.AddColumn(column)
    node.SetAndObserveTable(table)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)
