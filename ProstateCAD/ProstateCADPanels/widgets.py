"""Small widgets that the panels share."""

from collections.abc import Sequence

import ctk
import qt
import slicer

WARNING_STYLE = "background: #fff3cd; color: #4d3a00; border-radius: 3px; padding: 6px;"
ERROR_STYLE = "background: #f8d7da; color: #58151c; border-radius: 3px; padding: 6px;"


def text_label(text: str = "", style: str = "") -> qt.QLabel:
    """Wraps, can be copied, and never takes a file name or series description for markup."""
    label = qt.QLabel(text)
    label.setTextFormat(qt.Qt.PlainText)
    label.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    label.wordWrap = True
    label.styleSheet = style
    return label


def set_text(label: qt.QLabel, text: str) -> None:
    """An empty label takes no room."""
    label.text = text
    label.visible = bool(text)


def button(text: str, tooltip: str) -> qt.QPushButton:
    widget = qt.QPushButton(text)
    widget.toolTip = tooltip
    return widget


def section(title: str, *, collapsed: bool = False) -> ctk.ctkCollapsibleButton:
    widget = ctk.ctkCollapsibleButton()
    widget.text = title
    widget.collapsed = collapsed
    return widget


def row(*widgets: qt.QWidget) -> qt.QWidget:
    return _holder(qt.QHBoxLayout, widgets)


def column(*widgets: qt.QWidget) -> qt.QWidget:
    return _holder(qt.QVBoxLayout, widgets)


def node_selector(node_types: Sequence[str], tooltip: str) -> slicer.qMRMLNodeComboBox:
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = list(node_types)
    selector.showChildNodeTypes = False
    selector.noneEnabled = True
    selector.addEnabled = False
    selector.removeEnabled = False
    selector.toolTip = tooltip
    selector.setMRMLScene(slicer.mrmlScene)
    return selector


def _holder(layout_class: type, widgets: Sequence[qt.QWidget]) -> qt.QWidget:
    holder = qt.QWidget()
    layout = layout_class(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder
