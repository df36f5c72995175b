"""Choosing the study: a folder or zip, or loaded volumes; and the patient's PSA and age."""

from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ProstateCADLib.logic.inputs import Inputs, suggest_volumes
from ProstateCADPanels import widgets


class StudyForm:
    def __init__(self, changed: Callable[[], None]) -> None:
        """`changed` is called after each edit."""
        self._changed = changed
        self._filling = False
        self._used: set[str] = set()
        self.from_disk = qt.QRadioButton(_("Folder or zip"))
        self.from_disk.toolTip = _("Read a study from disk. Its series are found automatically.")
        self.from_scene = qt.QRadioButton(_("Loaded volumes"))
        self.from_scene.toolTip = _("Use volumes that are already in Slicer, where the views show them.")
        self.from_disk.checked = True
        self._disk_page, self._scene_page = self._make_disk_page(), self._make_scene_page()
        self.numbers = {
            "psa_ng_ml": _number_box(2, 10000, _(" ng/mL"), _("Optional. Gives the PSA density.")),
            "age_years": _number_box(0, 120, _(" years"), _("Optional. Recorded with the result.")),
        }
        patient = qt.QWidget()
        form = qt.QFormLayout(patient)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(_("PSA:"), self.numbers["psa_ng_ml"])
        form.addRow(_("Age:"), self.numbers["age_years"])
        self.widget = widgets.section(_("Study"))
        choice = widgets.row(self.from_disk, self.from_scene)
        qt.QVBoxLayout(self.widget).addWidget(widgets.column(choice, self._disk_page, self._scene_page, patient))
        self._scene_page.visible = False

        self.from_scene.connect("toggled(bool)", self._on_source_toggled)
        self.path.connect("textChanged(QString)", self._on_other_study)
        for role, selector in self.selectors.items():
            selector.connect("currentNodeChanged(vtkMRMLNode*)", self._on_t2w if role == "t2w" else self._slot(role))
        for name, box in self.numbers.items():
            box.connect("valueChanged(double)", self._slot(name))

    def inputs(self) -> Inputs:
        numbers = {name: box.value or None for name, box in self.numbers.items()}
        if self.from_scene.checked:
            return Inputs(**{role: selector.currentNode() for role, selector in self.selectors.items()}, **numbers)
        text = self.path.text.strip().strip('"')  # Windows puts quotes around a copied path
        return Inputs(Path(text) if text else None, **numbers)

    def fill(self, inputs: Inputs) -> None:
        self._filling = True
        try:
            if inputs.path or inputs.t2w:
                (self.from_disk if inputs.path else self.from_scene).checked = True
            self.path.text = str(inputs.path or "")
            for role, selector in self.selectors.items():
                selector.setCurrentNode(getattr(inputs, role))
            for name, box in self.numbers.items():
                box.value = getattr(inputs, name) or 0
        finally:
            self._filling = False
        self.mark_used()

    def mark_used(self) -> None:
        """The entries now belong to this study. Those not edited since are emptied when another is chosen."""
        self._used = {*self.numbers, *self.selectors} - {"t2w"}

    def suggest_volumes(self) -> None:
        """Unless something is chosen already, choose the loaded volumes whose names leave no doubt."""
        chosen = self.inputs()
        if chosen.path or any(selector.currentNode() for selector in self.selectors.values()):
            return
        suggested = suggest_volumes()
        if "t2w" in suggested:
            for role, node in suggested.items():
                self.selectors[role].setCurrentNode(node)
            self.from_scene.checked = True

    def forget(self, node: slicer.vtkMRMLNode) -> None:
        """Call before a node is deleted; its selector would otherwise slip to a neighbour."""
        for selector in self.selectors.values():
            if selector.currentNode() is node:
                selector.setCurrentNode(None)

    def close(self) -> None:
        self._filling = True
        for selector in self.selectors.values():
            selector.setMRMLScene(None)

    def _make_disk_page(self) -> qt.QWidget:
        self.path = qt.QLineEdit()
        self.path.placeholderText = _("Folder or zip of one study")
        self.path.toolTip = _("DICOM files in any arrangement, or volumes named t2w, adc, hbv or dwi_b800.")
        self.folder_button = widgets.button(_("Folder..."), _("Choose the folder of one study."))
        self.folder_button.connect("clicked()", self._choose_folder)
        self.zip_button = widgets.button(_("Zip..."), _("Choose the zip file of one study."))
        self.zip_button.connect("clicked()", self._choose_zip)
        return widgets.row(self.path, self.folder_button, self.zip_button)

    def _make_scene_page(self) -> qt.QWidget:
        scalar, series = ["vtkMRMLScalarVolumeNode"], ["vtkMRMLSequenceNode", "vtkMRMLMultiVolumeNode"]
        rows = {
            "t2w": (_("T2W:"), scalar, _("The axial T2-weighted image.")),
            "adc": (_("ADC:"), scalar, _("The ADC map. Not needed with a DWI series.")),
            "hbv": (_("High b:"), scalar, _("The high b-value image. Not needed with a DWI series.")),
            "dwi": (_("DWI series:"), series, _("Optional. A sequence or MultiVolume with two or more b-values.")),
        }
        page = qt.QWidget()
        form = qt.QFormLayout(page)
        form.setContentsMargins(0, 0, 0, 0)
        self.selectors = {}
        for role, (label, node_types, tooltip) in rows.items():
            self.selectors[role] = widgets.node_selector(node_types, tooltip)
            form.addRow(label, self.selectors[role])
        return page

    def _choose_folder(self) -> None:
        chosen = qt.QFileDialog.getExistingDirectory(self.widget, _("Folder of one study"), self.path.text)
        self.path.text = chosen or self.path.text

    def _choose_zip(self) -> None:
        chosen = qt.QFileDialog.getOpenFileName(self.widget, _("Zip of one study"), self.path.text, "Zip (*.zip)")
        self.path.text = chosen or self.path.text

    def _on_source_toggled(self) -> None:
        self._disk_page.visible = not self.from_scene.checked
        self._scene_page.visible = self.from_scene.checked
        if self.from_scene.checked and not self._filling:
            self.suggest_volumes()
        self._on_other_study()

    def _on_t2w(self, node: slicer.vtkMRMLNode | None) -> None:
        if node and not self._filling:
            for role in self._used & set(self.selectors):
                self.selectors[role].setCurrentNode(None)
        self._on_other_study()

    def _on_other_study(self) -> None:
        if not self._filling:
            for name in self._used & set(self.numbers):
                self.numbers[name].value = 0
        self._on_edit()

    def _slot(self, name: str) -> Callable[[], None]:
        def on_entry() -> None:
            self._used.discard(name)
            self._on_edit()

        return on_entry

    def _on_edit(self) -> None:
        if not self._filling:
            self._changed()


def _number_box(decimals: int, most: float, unit: str, tooltip: str) -> qt.QDoubleSpinBox:
    box = qt.QDoubleSpinBox()
    box.decimals, box.maximum, box.suffix, box.toolTip = decimals, most, unit, tooltip
    box.specialValueText = _("not given")
    return box
