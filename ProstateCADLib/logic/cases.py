"""Which examination a node belongs to. The views and panels show one case at a time, so that two never mix."""

import uuid

import slicer

from ProstateCADLib.logic.state import state_node

_MADE_FOR, _SOURCE_OF = "ProstateCAD.MadeFor", "ProstateCAD.SourceOf"


def case_of(node: slicer.vtkMRMLNode | None) -> str:
    """Empty for a node that no step has made or worked on."""
    return str((node and (node.GetAttribute(_MADE_FOR) or node.GetAttribute(_SOURCE_OF))) or "")


def case_for(*nodes: slicer.vtkMRMLNode | None) -> str:
    """The case of a step's inputs. If none has one, the first begins a new case."""
    if case := next(filter(None, map(case_of, nodes)), ""):
        return case
    next(filter(None, nodes)).SetAttribute(_SOURCE_OF, case := new_case())
    return case


def new_case() -> str:
    return uuid.uuid4().hex


def mark(node: slicer.vtkMRMLNode, case: str) -> None:
    """Mark a node that a step made: it leaves the views when another case comes on show."""
    node.SetAttribute(_MADE_FOR, case)


def is_ours(node: slicer.vtkMRMLNode) -> bool:
    return node.GetAttribute(_MADE_FOR) is not None


def case_on_show() -> str:
    return str(state_node().GetParameter("view.case"))


def show_only(case: str) -> None:
    """Take what was made for other cases out of the views. It stays in the scene."""
    foreign = [node for node in slicer.mrmlScene.GetNodes() if node.GetAttribute(_MADE_FOR) not in (None, case)]
    for node in foreign:
        if node.IsA("vtkMRMLDisplayableNode") and not node.IsA("vtkMRMLVolumeNode"):
            node.SetDisplayVisibility(False)
    ids = {node.GetID() for node in foreign}
    for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        for layer in ("Background", "Foreground", "Label"):
            if getattr(layers, f"Get{layer}VolumeID")() in ids:
                getattr(layers, f"Set{layer}VolumeID")(None)
    for plot in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
        if plot.GetPlotChartNodeID() in ids:
            plot.SetPlotChartNodeID(None)
    for node in foreign:
        refresh_legend(node)
    state = state_node()
    with slicer.util.NodeModify(state):
        if case != state.GetParameter("result.case"):
            state.SetParameter("view.shown", "false")
        state.SetParameter("view.case", case)


def refresh_legend(node: slicer.vtkMRMLNode) -> None:
    """By itself a legend notices only the layers that the user changes."""
    if node.IsA("vtkMRMLVolumeNode") and (legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(node)):
        legend.Modified()
