"""One risk from typed values."""

from ProstateCADLib.prediction.calculator.inputs import INPUTS
from ProstateCADLib.prediction.calculator.risk import lesion_risk
from Testing.benchmarks.harness import desktop
from Testing.benchmarks.harness.page import Row
from Testing.benchmarks.harness.timing import call, command
from Testing.host.application import unfold

VALUES = {"pirads": "4", "psa_ng_ml": "7.2", "age_years": "66", "prostate_volume_ml": "40"}


def rows():
    library = call(lesion_risk, VALUES)
    by_command = command("risk", *(f"--{INPUTS[name].option}={value}" for name, value in VALUES.items()))
    logic = call(desktop.logic("ProstateCADPrediction").risk, VALUES)
    panel = desktop.panel("ProstateCADPrediction")
    unfold(panel.calculator.widget)
    desktop.fill(panel, **{f"risk.{name}": value for name, value in VALUES.items()})
    yield Row(
        "Risk, with its error rate", "4 values", library, by_command, logic, desktop.job(panel.calculator.job_bar)
    )
