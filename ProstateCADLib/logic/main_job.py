"""The main job in Slicer: a study or loaded volumes in, result nodes on show out."""

import functools
import uuid
from typing import Any

from ProstateCADLib.analysis import Analysis
from ProstateCADLib.errors import Cancelled
from ProstateCADLib.logic import views
from ProstateCADLib.logic.inputs import Inputs
from ProstateCADLib.logic.jobs import Job
from ProstateCADLib.logic.results import Results, publish
from ProstateCADLib.logic.state import state_node
from ProstateCADLib.logic.tasks import analyze_source
from ProstateCADLib.progress import Progress, silent


def analyze(inputs: Inputs, *, progress: Progress = silent, **options: Any) -> Results:
    """Analyse in this process, and show the results. `options` are those of `pipeline.analyze`, such as `model`."""
    run = _Run(inputs, options)
    return run.deliver(run.task(progress=progress))


def start_analysis(inputs: Inputs, **options: Any) -> Job[Results]:
    """The same in another process. Loaded volumes are copied now, so the scene may change meanwhile."""
    run = _Run(inputs, options)
    return Job(run.task, run.deliver, run.check_wanted)


class _Run:
    def __init__(self, inputs: Inputs, options: dict[str, Any]) -> None:
        # Earlier results leave the views first, so that they cannot pass for those of a run that fails.
        views.hide_results()
        self._token = uuid.uuid4().hex
        state_node().SetParameter("run", self._token)
        self._name, source = inputs.source()
        inputs.save()
        clinical = {"psa_ng_ml": inputs.psa_ng_ml, "age_years": inputs.age_years}
        self.task = functools.partial(analyze_source, source, **clinical, **options)

    def check_wanted(self) -> None:
        if state_node().GetParameter("run") != self._token:
            raise Cancelled("The scene was closed, or another run was started.")

    def deliver(self, analysis: Analysis) -> Results:
        self.check_wanted()
        results = publish(analysis, self._name)
        views.show_results(results)
        return results
