"""How long the modules hold up Slicer's interface: `python -m Testing.benchmarks.slicer_panels [STUDY]`.

Times are CPU milliseconds of Slicer's own thread. The study needs sagittal, coronal and DCE series.
"""

import itertools
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from Testing.host import pythonqt
from Testing.host.application import click, finish, load_modules, select_module, selected_widget, unfold, wait_until
from Testing.host.views import view
from Testing.resources import DATA, ROOT

START_UP = """
import time
from Testing.host.application import load_modules, start
from Testing.resources import ROOT
start()
began = time.process_time()
count = len(load_modules(ROOT / "ProstateCAD"))
print(f"{f'Loading {count} modules at the start':<44}{1000 * (time.process_time() - began):6.0f}")
"""


def milliseconds(work):
    began = time.thread_time()
    work()
    pythonqt.application.processEvents()
    return 1000 * (time.thread_time() - began)


def report(name, figure, remark=""):
    print(f"{name:<44}{figure:6.0f}  {remark}")


def opened(name):
    report(f"Opening {name}, once", milliseconds(lambda: select_module(name)))
    return selected_widget().panel


def longest_pause(name, bar, button=None):
    began, turns = time.perf_counter(), [time.thread_time()]
    click(button or bar.start_button)
    wait_until(lambda: turns.append(time.thread_time()) or not bar.running, 600)
    finish(bar)
    pause = 1000 * max(later - earlier for earlier, later in itertools.pairwise(turns))
    report(f"{name}: longest pause", pause, f"in a run of {time.perf_counter() - began:.1f} s")


def repeated(name, act):
    """`act(n)` alone, and with the red view drawn again by the processor."""
    red = view("Red")
    red.grab()
    alone = statistics.median(milliseconds(lambda n=n: act(n)) for n in range(9))
    drawn = statistics.median(milliseconds(lambda n=n: (act(n), red.grab())) for n in range(9))
    report(name, alone, f"{drawn:.0f} with rendering")


def measure(study):
    load_modules(ROOT / "ProstateCAD")
    panel = opened("ProstateCAD")
    panel.study.path.text = str(study)
    longest_pause("Analyze", panel.job_bar)
    series = panel.findings.other_series
    for name in ("sagittal", "dce"):
        longest_pause(f"Reading the {name} series", series.job_bar, series.buttons[name])
    repeated("Changing series", lambda n: click(series.buttons[("coronal", "high_b")[n % 2]]))
    table = panel.findings.lesions.table
    repeated("Going to a finding", lambda n: (table.clearSelection(), table.selectRow(n % table.rowCount)))

    panel = opened("ProstateCADPrediction")
    repeated("Changing the threshold", lambda n: panel.threshold.slider.setValue(10 + 10 * n))
    longest_pause("Predict", panel.job_bar)
    panel = opened("ProstateCADSegmentation")
    report("Sectors", milliseconds(lambda: click(panel.sectors)))
    longest_pause("Segment", panel.job_bar)
    panel = opened("ProstateCADFeatures")
    longest_pause("Make maps", panel.quantities.job_bar)
    repeated("Changing the map", lambda n: panel.quantities.maps.table.selectRow(n))
    unfold(panel.radiomics.widget)
    longest_pause("Measure regions", panel.radiomics.table_bar)
    longest_pause("Make feature maps", panel.radiomics.maps_bar)
    panel = opened("ProstateCADRegistration")
    longest_pause("Register", panel.job_bar)


if __name__ == "__main__":
    subprocess.run([sys.executable, "-c", START_UP], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as both_zips:
        for path in () if sys.argv[1:] else (DATA / "studies").glob("ProstateX-0000*.zip"):
            shutil.copy(path, both_zips)
        measure(Path(sys.argv[1] if sys.argv[1:] else both_zips))
