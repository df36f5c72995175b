"""The ProstateCAD module: a study in, findings out. Slicer loads this file at start-up, so it imports little."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ProstateCADPanels
import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

if TYPE_CHECKING:
    from ProstateCADLib.logic.inputs import Inputs
    from ProstateCADLib.logic.jobs import Job
    from ProstateCADLib.logic.results import Results


class ProstateCAD(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("ProstateCAD")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Prostate")]
        parent.dependencies = ["Colors", "Markups", "Segmentations", "Sequences", "Tables", "Volumes"]
        parent.contributors = ["The ProstateCAD contributors"]
        parent.icon = qt.QIcon(ProstateCADPanels.icon_path("ProstateCAD"))
        parent.helpText = _(
            "<p>Shows where clinically significant cancer is likely in a prostate MRI study.</p>"
            "<p>Choose a DICOM folder or zip, or volumes that are already loaded, and press <b>Analyze</b>. "
            "The study needs an axial T2-weighted image and diffusion images. "
            "The red view then shows the T2W with the zones and the colour map, the green view the ADC, "
            "and the yellow view the high b-value image. Click a finding to go to it.</p>"
            "<p>For research only; not a medical device.</p>"
        )
        parent.acknowledgementText = _(
            "The code is under the BSD-3-Clause licence. The card of each model, model.json, names the data that it "
            "was trained on and their licences."
        )


class ProstateCADWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from ProstateCADPanels.analysis_panel import AnalysisPanel

        super().setup()
        self.panel = AnalysisPanel()
        self.layout.addWidget(self.panel.widget)
        self.layout.addStretch(1)

    def enter(self) -> None:
        self.panel.study.suggest_volumes()

    def cleanup(self) -> None:
        self.panel.close()


class ProstateCADLogic(ScriptedLoadableModuleLogic):
    """The main job for the Python console and scripts.

    from ProstateCAD import ProstateCADLogic
    results = ProstateCADLogic().analyze("study.zip", psa_ng_ml=7.2)
    print(results.summary.lesions)
    """

    def analyze(self, path: Path | str | None = None, **options: Any) -> Results:
        """Analyse a folder or zip, or the nodes `t2w`, `adc`, `hbv` and `dwi`, and show the results.

        Also takes the options of `ProstateCADLib.pipeline.analyze`, such as `psa_ng_ml`, `model` and `progress`.
        """
        from ProstateCADLib.logic.main_job import analyze

        return analyze(_take_inputs(path, options), **options)

    def start(self, path: Path | str | None = None, **options: Any) -> Job[Results]:
        """The same in another process. The job has `poll()`, `fraction`, `message`, `cancel()` and `result()`."""
        from ProstateCADLib.logic.main_job import start_analysis

        return start_analysis(_take_inputs(path, options), **options)

    def results(self) -> Results | None:
        """The scene's results, also after it was saved and reopened."""
        from ProstateCADLib.logic.results import Results

        return Results.in_scene()


def _take_inputs(path: Path | str | None, options: dict[str, Any]) -> Inputs:
    """Move the inputs out of `options`, once the packages that the job needs are there."""
    from ProstateCADPanels.packages import ensure_packages

    from ProstateCADLib.logic.inputs import Inputs

    ensure_packages()
    given = {name: options.pop(name) for name in Inputs.__dataclass_fields__ if name in options}
    return Inputs(Path(path) if path else None, **given)


class ProstateCADTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_the_lesion_of_the_phantom_is_found()

    def test_the_lesion_of_the_phantom_is_found(self) -> None:
        """Goes from volume nodes through a job's process to the result nodes."""
        from ProstateCADLib.logic.conversion import add_volume, to_ras
        from ProstateCADLib.study.phantom import LESION_CENTRE_LPS_MM, make_phantom

        self.delayDisplay(_("Analysing a synthetic phantom"))
        phantom = make_phantom()
        assert phantom.t2w is not None
        t2w = add_volume(phantom.t2w, "Synthetic phantom T2W")
        dwi = {b: add_volume(image, f"Synthetic phantom b={b:g}") for b, image in phantom.dwi.items()}
        results = ProstateCADLogic().start(t2w=t2w, dwi=dwi).result()

        self.assertIn(1, results.boxes, "The phantom's lesion has no attention box")
        self.assertLess(math.dist(results.boxes[1].GetCenterWorld(), to_ras(LESION_CENTRE_LPS_MM)), 5)
        self.delayDisplay(_("Test passed"))
