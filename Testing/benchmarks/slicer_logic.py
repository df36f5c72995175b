"""What the Slicer side adds to the library's time: `python -m Testing.benchmarks.slicer_logic [STUDY...]`."""

import os
import statistics
import sys
import time
from pathlib import Path

from ProstateCADLib.pipeline import analyze
from ProstateCADLib.study.reader import read_study
from Testing.host.application import load_modules, open_widget, run
from Testing.resources import DATA, ROOT

REPEATS = 3


def seconds(work):
    """Medians of the wall time and of the CPU time, which includes child processes."""
    samples = []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        work()
        samples.append((time.perf_counter() - wall, sum(os.times()[:4]) - cpu))
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def measure(study, logic, panel):
    def through_panel():
        panel.study.path.text = str(study)
        run(panel.job_bar)

    routes = {
        "library": lambda: analyze(read_study(study)),
        "Logic, blocking": lambda: logic.analyze(study),
        "Logic, job": lambda: logic.start(study).result(),
        "panel": through_panel,
    }
    logic.analyze(study)  # imports and file caches
    times = {name: seconds(work) for name, work in routes.items()}
    print(f"\n{study.name:<24}{'wall s':>8}{'CPU s':>8}{'CPU / library':>15}")
    for name, (wall, cpu) in times.items():
        print(f"{name:<24}{wall:8.2f}{cpu:8.2f}{cpu / times['library'][1]:15.2f}")


def main(studies):
    module = load_modules(ROOT / "ProstateCAD")["ProstateCAD"]
    widget = open_widget(module)
    for study in studies:
        measure(study, module.script.ProstateCADLogic(), widget.panel)
    widget.cleanup()


if __name__ == "__main__":
    main([Path(path) for path in sys.argv[1:]] or [DATA / "studies" / f"ProstateX-{n}.zip" for n in ("0002", "0218")])
