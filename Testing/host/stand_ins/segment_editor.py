"""What qMRMLSegmentEditorWidget.cxx does to the scene when it finds new nodes in its parameter node."""

import slicer

_seen = {}


def enter():
    editor = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
    if not (editor and editor.GetSegmentationNode()):
        return
    node, source = editor.GetSegmentationNode(), editor.GetSourceVolumeNode()
    if node is not _seen.get("segmentation"):  # updateWidgetFromSegmentationNode
        editor.SetSelectedSegmentID(node.GetSegmentation().GetNthSegmentID(0))
    if source is not _seen.get("source"):  # showSourceVolumeInSliceViewers
        for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            is_shown = source.GetID() in (layers.GetBackgroundVolumeID(), layers.GetForegroundVolumeID())
            if not is_shown and node.GetDisplayNode().IsDisplayableInView(f"vtkMRMLSliceNode{layers.GetLayoutName()}"):
                layers.SetBackgroundVolumeID(source.GetID())
                layers.SetForegroundVolumeID(None)
    _seen.update(segmentation=node, source=source)


def install():
    """`application.select_module` calls `enter`."""
