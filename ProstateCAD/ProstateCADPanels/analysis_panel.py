"""The panel of the ProstateCAD module. It mirrors the scene, so the console and a reopened scene fill it too."""

from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _

from ProstateCADLib.logic import views
from ProstateCADLib.logic.inputs import Inputs
from ProstateCADLib.logic.jobs import Job
from ProstateCADLib.logic.main_job import start_analysis
from ProstateCADLib.logic.results import Results
from ProstateCADLib.logic.state import state_node
from ProstateCADPanels import widgets
from ProstateCADPanels.findings_form import FindingsForm
from ProstateCADPanels.job_bar import JobBar
from ProstateCADPanels.study_form import StudyForm


class AnalysisPanel(slicer.util.VTKObservationMixin):
    def __init__(self) -> None:
        super().__init__()
        self.study = StudyForm(self._on_inputs_edited)
        tooltip = _("Segment the gland, score every voxel and mark the suspicious regions.")
        self.job_bar = JobBar(_("Analyze"), tooltip, self._start, self._refresh)
        self.findings = FindingsForm()
        self.notice = widgets.text_label(_("For research only; not a medical device."), "font-style: italic;")
        self.widget = widgets.column(self.study.widget, self.job_bar.widget, self.findings.widget, self.notice)

        scene = slicer.mrmlScene
        self._saved_inputs = Inputs()
        self.addObserver(state_node(), vtk.vtkCommand.ModifiedEvent, self._refresh)
        self.addObserver(scene, scene.EndImportEvent, self._refresh)
        self.addObserver(scene, scene.EndCloseEvent, self._on_scene_closed)
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._on_node_removed)
        views.guard_against_other_patients()
        self._refresh()

    def close(self) -> None:
        self.job_bar.cancel()
        self.removeObservers()
        self.study.close()

    def _start(self) -> Job[Results]:
        self.study.mark_used()
        return start_analysis(self.study.inputs())

    def _on_inputs_edited(self) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            self._saved_inputs = self.study.inputs()
            self._saved_inputs.save()
            self._refresh()

    def _on_scene_closed(self, *_event: Any) -> None:
        self.job_bar.cancel()
        self.job_bar.clear_messages()
        self._refresh()

    @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
    def _on_node_removed(self, _scene: Any, _event: str, node: slicer.vtkMRMLNode) -> None:
        self.study.forget(node)

    def _refresh(self, *_event: Any) -> None:
        if slicer.mrmlScene.IsClosing() or slicer.mrmlScene.IsImporting():
            return
        inputs, running = Inputs.in_scene(), self.job_bar.running
        if inputs != self._saved_inputs:
            self._saved_inputs = inputs
            self.study.fill(inputs)
        self.study.widget.enabled = not running
        self.job_bar.start_button.enabled = bool(inputs.path or inputs.t2w)
        if views.are_results_shown() and not running:
            self.job_bar.clear_messages()
        self.findings.refresh(busy=running)
