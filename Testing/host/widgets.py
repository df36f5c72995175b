"""Stand-ins for ctk and qMRML widgets. Each has only members that the header of the real class exposes to Python."""

import slicer

from Testing.host.pythonqt import Core, Property, Signal, Widgets


def stored(kind, name, default, changed=None):
    """A Q_PROPERTY; `changed` names the method to call after a write."""

    def write(self, value):
        self.__dict__["_" + name] = value
        if changed:
            getattr(self, changed)()

    return Property(kind, lambda self: self.__dict__.get("_" + name, default), write)


class ctkCollapsibleButton(Widgets.QGroupBox):
    """CTK, Libs/Widgets/ctkCollapsibleButton.h."""

    text = Property(str, lambda self: self.title(), lambda self, value: self.setTitle(value))
    collapsed = stored(bool, "collapsed", False, "_fold")

    def _fold(self):
        self.setMaximumHeight(24 if self.property("collapsed") else 2**24 - 1)


class qMRMLNodeComboBox(Widgets.QWidget):
    """Slicer, Libs/MRML/Widgets/qMRMLNodeComboBox.h."""

    SIGNALS = ("currentNodeChanged(vtkMRMLNode*)",)
    currentNodeChanged = Signal(object)
    nodeTypes = stored("QStringList", "nodeTypes", [], "_refresh")
    noneEnabled = stored(bool, "noneEnabled", False, "_refresh")
    showChildNodeTypes = stored(bool, "showChildNodeTypes", True, "_refresh")
    addEnabled = stored(bool, "addEnabled", True)
    removeEnabled = stored(bool, "removeEnabled", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._id, self._observers, self._box = None, "", [], Widgets.QComboBox()
        Widgets.QHBoxLayout(self).addWidget(self._box)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self._box.activated.connect(lambda _: self._announce())

    def setMRMLScene(self, scene):
        for tag in self._observers:
            self._scene.RemoveObserver(tag)
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent) if scene else ()
        self._scene, self._observers = scene, [scene.AddObserver(e, lambda *_: self._refresh()) for e in events]
        self._refresh()

    def currentNode(self):
        return self._scene.GetNodeByID(self._id) if self._id else None

    def setCurrentNode(self, node):
        self._box.setCurrentIndex(self._box.findData(node.GetID() if node else ""))
        self._announce()

    def _refresh(self):
        previous_row = self._box.currentIndex()
        self._box.clear()
        if self.noneEnabled:
            self._box.addItem("None", "")
        for kind in self.nodeTypes if self._scene else ():
            for node in slicer.util.getNodesByClass(kind):
                if (self.showChildNodeTypes or node.GetClassName() == kind) and not node.GetHideFromEditors():
                    self._box.addItem(node.GetName(), node.GetID())
        row = self._box.findData(self._id)
        # As in any QComboBox, a neighbour takes the place of a current row that is removed.
        self._box.setCurrentIndex(row if row >= 0 else max(0, min(previous_row, self._box.count() - 1)))
        self._announce()

    def _announce(self):
        previous, self._id = self._id, self._box.currentData() or ""
        if previous != self._id:
            self.currentNodeChanged.emit(self.currentNode())


class qSlicerScriptedLoadableModule(Core.QObject):
    """Slicer, Base/QTGUI/qSlicerScriptedLoadableModule.h: the `parent` of a scripted module."""

    path = stored(str, "path", "")
    title = stored(str, "title", "")
    categories = stored("QStringList", "categories", [])
    contributors = stored("QStringList", "contributors", [])
    dependencies = stored("QStringList", "dependencies", [])
    helpText = stored(str, "helpText", "")
    acknowledgementText = stored(str, "acknowledgementText", "")
    icon = stored("QIcon", "icon", None)
