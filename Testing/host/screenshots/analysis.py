from pathlib import Path

from Testing.host.application import unfold
from Testing.host.screenshots import analysed_panel, run, save_panel, save_views


def take(folder):
    panel = analysed_panel()
    captions = {"Red": "T2W, zones and score", "3D": "Zones and lesions", "Green": "ADC", "Yellow": "High b-value"}
    save_views(captions, folder / "views.png")
    buttons = panel.findings.other_series
    for name in ("sagittal", "dce"):
        run(buttons.job_bar, buttons.buttons[name])
        save_views({"Yellow": buttons.buttons[name].text}, folder / f"{name}.png", columns=1)
    unfold(panel.series.widget)
    run(panel.series.job_bar)
    panel.study.path.blockSignals(True)
    panel.study.path.text = Path(panel.study.path.text).name  # the picture shows no folder of this machine
    save_panel(panel, folder / "panel.png")
