"""Puts results in Slicer's four-up layout. It works on view nodes alone, so it is harmless without a main window."""

import functools

import numpy as np
import slicer
import vtk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.logic.conversion import to_ras
from ProstateCADLib.logic.results import Results
from ProstateCADLib.logic.state import state_node

SLICE_VIEWS = {"Red": "t2w", "Green": "adc", "Yellow": "high_b"}
_COLOUR_MAP_OPACITY = 0.55
_FIELD_OF_VIEW_MM = 100
_TOWARDS_CAMERA_RAS = np.array([-0.25, -0.3, -0.92])  # from the feet, as the slices are seen, and a little aslant


def are_results_shown() -> bool:
    return bool(state_node().GetParameter("view.shown") == "true")


def is_colour_map_on() -> bool:
    return bool(state_node().GetParameter("view.colour_map") != "false")


def show_results(results: Results) -> None:
    """T2W, ADC and high b on the slice of the first lesion, linked, and the gland in 3D."""
    layout = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    if layout:
        layout.SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    centre, width_mm = _gland_extent(results)
    for name, role in SLICE_VIEWS.items():
        layers, plane = _layers(name), _plane(name)
        if layers and plane:
            volume = getattr(results, role)
            layers.SetBackgroundVolumeID(volume.GetID() if volume else None)
            layers.SetForegroundVolumeID(None)
            layers.SetLabelVolumeID(None)
            layers.SetLinkedControl(True)
            layers.SetHotLinkedControl(True)
            _frame(plane, results, centre, max(_FIELD_OF_VIEW_MM, 1.3 * width_mm))
    _aim_camera(centre, width_mm)
    _selection().SetActiveVolumeID(results.t2w.GetID() if results.t2w else None)
    guard_against_other_patients()
    _set_overlays_visible(results, True)
    set_colour_map(is_colour_map_on())
    if results.summary.lesions:
        jump_to_lesion(results, 1)


def hide_results() -> None:
    """Take the results out of every view. They stay in the scene."""
    results = Results.in_scene()
    if results is None:
        return
    ours = {volume.GetID() for volume in results.volumes}
    for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if layers.GetBackgroundVolumeID() in ours:
            layers.SetBackgroundVolumeID(None)
        if layers.GetForegroundVolumeID() in ours:
            layers.SetForegroundVolumeID(None)
    _set_overlays_visible(results, False)
    _refresh_legend(results)


@functools.cache
def guard_against_other_patients() -> None:
    """From now on, hide the results when another volume or scene is loaded: they would be drawn over it."""

    def on_selection(selection: slicer.vtkMRMLSelectionNode, _event: str) -> None:
        if slicer.mrmlScene.IsImporting() or slicer.mrmlScene.IsClosing() or not are_results_shown():
            return
        results, active = Results.in_scene(), selection.GetActiveVolumeID()
        if results and active and active not in {volume.GetID() for volume in results.volumes}:
            hide_results()

    _selection().AddObserver(vtk.vtkCommand.ModifiedEvent, on_selection)
    slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.StartImportEvent, lambda *_event: hide_results())


def set_colour_map(on: bool) -> None:
    state_node().SetParameter("view.colour_map", "true" if on else "false")
    results, layers = Results.in_scene(), _layers("Red")
    if results and results.probability and layers and are_results_shown():
        layers.SetForegroundVolumeID(results.probability.GetID() if on else None)
        layers.SetForegroundOpacity(_COLOUR_MAP_OPACITY)
        _refresh_legend(results)


def jump_to_lesion(results: Results, number: int) -> None:
    """Move the slice views to the acquired slice nearest the centre of a lesion, counted from 1."""
    if not 1 <= number <= len(results.summary.lesions):
        raise InputError(f"There is no lesion {number}; the result has {len(results.summary.lesions)}.")
    position = _on_acquired_slice(results, to_ras(results.summary.lesions[number - 1].centre_lps_mm))
    for plane in filter(None, map(_plane, SLICE_VIEWS)):
        plane.JumpSliceByOffsetting(*position)
        column, row, _, _ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(plane.GetXYToRAS()), [*position, 1])
        width, height, _ = plane.GetDimensions()
        if not (0 <= column < width and 0 <= row < height):
            plane.JumpSliceByCentering(*position)


def _selection() -> slicer.vtkMRMLSelectionNode:
    return slicer.mrmlScene.GetNodeByID("vtkMRMLSelectionNodeSingleton")


def _layers(name: str) -> slicer.vtkMRMLSliceCompositeNode | None:
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceCompositeNode")


def _plane(name: str) -> slicer.vtkMRMLSliceNode | None:
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def _set_overlays_visible(results: Results, visible: bool) -> None:
    for node in filter(None, (results.segmentation, *results.boxes.values())):
        node.SetDisplayVisibility(visible)
    state_node().SetParameter("view.shown", "true" if visible else "false")


def _refresh_legend(results: Results) -> None:
    """By itself a legend notices only the layers that the user changes."""
    if results.probability and (legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(results.probability)):
        legend.Modified()


def _gland_extent(results: Results) -> tuple[Array, float]:
    """The centre in RAS, and the largest width in mm."""
    bounds = [0.0] * 6
    if node := results.segmentation or results.t2w:
        node.GetRASBounds(bounds)
    low, high = np.reshape(bounds, (3, 2)).T
    return (low + high) / 2, float(max(*(high - low), 30))


def _on_acquired_slice(results: Results, position: Array) -> Array:
    """Between two slices the views would blend them."""
    if not results.volumes:
        return position
    matrix = vtk.vtkMatrix4x4()
    results.volumes[0].GetIJKToRASMatrix(matrix)
    ijk_to_ras = slicer.util.arrayFromVTKMatrix(matrix)
    index = np.linalg.solve(ijk_to_ras, [*position, 1])
    across = np.argmax(np.abs(ijk_to_ras[2, :3]) / results.volumes[0].GetSpacing())
    index[across] = round(index[across])
    return np.asarray(ijk_to_ras @ index)[:3]


def _frame(plane: slicer.vtkMRMLSliceNode, results: Results, centre: Array, field_mm: float) -> None:
    plane.SetOrientationToAxial()
    if results.volumes:
        plane.RotateToVolumePlane(results.volumes[0])
    width, height, _ = plane.GetDimensions()
    mm_per_pixel = field_mm / max(min(width, height), 1)
    plane.SetFieldOfView(width * mm_per_pixel, height * mm_per_pixel, plane.GetFieldOfView()[2])
    plane.SetXYZOrigin(0, 0, 0)
    plane.JumpSliceByCentering(*_on_acquired_slice(results, centre))


def _aim_camera(centre: Array, width_mm: float) -> None:
    view = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLViewNode")
    if view:
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetOrientationMarkerType(view.OrientationMarkerTypeCube)
        view.SetOrientationMarkerSize(view.OrientationMarkerSizeSmall)
    camera = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLCameraNode")
    if camera:
        with slicer.util.NodeModify(camera):
            camera.SetFocalPoint(centre)
            camera.SetPosition(centre + 2.5 * width_mm * _TOWARDS_CAMERA_RAS)
            camera.SetViewUp((0, 1, 0))
            camera.GetCamera().OrthogonalizeViewUp()
            camera.GetCamera().SetClippingRange(0.1 * width_mm, 10 * width_mm)
