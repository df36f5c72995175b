"""The host refuses what PythonQt refuses, so a panel that passes here is written in Slicer's idiom."""

import pytest
import slicer

from Testing.host.fixtures import skip_without_qt

skip_without_qt()

from Testing.host.application import click
from Testing.host.pythonqt import qt


@pytest.mark.usefixtures("module")
@pytest.mark.parametrize(
    "code",
    [
        "qt.QLineEdit().text()",
        "qt.QTableWidget().rowCount()",
        "qt.QLabel('a', wordWrap=True)",
        "qt.QWidget().lesion = 1",
        "qt.QComboBox().count = 1",
        "qt.QTableWidgetItem().text = 'a'",
        "qt.Qt.Checked.value",
        "qt.QtWidgets.QLabel()",
        "qt.QPushButton().connect('clickd()', print)",
        "qt.QSpinBox().valueChanged[int]",
        "slicer.qMRMLNodeComboBox().setNodeTypes([])",
    ],
)
def test_a_pyside_idiom_is_refused(code):
    with pytest.raises((AttributeError, TypeError, ValueError)):
        exec(code, {"qt": qt, "slicer": slicer})


def test_clicked_overwrites_a_default_argument():
    seen, button = [], qt.QPushButton()
    button.clicked.connect(lambda lesion=7: seen.append(lesion))
    button.connect("clicked()", lambda lesion=7: seen.append(lesion))
    button.show()
    click(button)
    assert seen == [False, 7]
