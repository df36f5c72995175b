"""How quickly Annotation Review answers: `python -m Testing.benchmarks.review [STUDY]`."""

import itertools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from ProstateCADLib.pipeline import analyze
from ProstateCADLib.review import autosave
from Testing.host import pythonqt
from Testing.host.application import click, load_modules, select_module, selected_widget
from Testing.resources import DATA, ROOT

REPEATS, FINDINGS = 30, 12


def report(name, work, repeats=REPEATS):
    wall, cpu = [], []
    for _ in range(repeats):
        start = time.perf_counter(), time.process_time()
        work()
        pythonqt.application.processEvents()
        wall.append(1000 * (time.perf_counter() - start[0]))
        cpu.append(1000 * (time.process_time() - start[1]))
    print(f"{name:<44}{statistics.median(cpu):12.1f}{max(cpu):12.1f}{statistics.median(wall):13.1f}")


def main(study):
    load_modules(ROOT / "ProstateCAD")
    from Testing.host.review_panel import session, show
    from Testing.host.views import view

    analysis = analyze(study)
    show(analysis)
    print(f"{study.name + ', ms':<44}{'median CPU':>12}{'most CPU':>12}{'median wall':>13}")
    report("opening the module and its review", lambda: select_module("ProstateCADReview"), 1)
    panel, scores, sizes = selected_widget().panel, itertools.cycle((3, 4)), itertools.count(8)
    centre = analysis.summary.lesions[0].centre_lps_mm
    print(f"with {len(session().review.findings)} findings")
    report("  next finding", lambda: click(panel.findings.next))
    report("  a score, saved to disk", lambda: click(panel.finding.dwi.buttons[next(scores)]))
    added = FINDINGS - len(session().review.findings)
    report("  adding a lesion", lambda: session().add(centre, next(sizes)), added)
    print(f"with {FINDINGS} findings")
    report("  next finding", lambda: click(panel.findings.next))
    report("  a score, saved to disk", lambda: click(panel.finding.dwi.buttons[next(scores)]))
    report("  undo", lambda: click(panel.findings.undo))
    report("  the timer's look at the scene", panel.poll)
    click(panel.restart)
    views = [view(name) for name in ("Red", "Green", "Yellow")]
    for one in views:
        one.grab()

    def step_and_draw():
        click(panel.findings.next)
        for one in views:
            one.window.Render()

    print("the model's findings, three views drawn in software")
    report("  next finding", step_and_draw, 10)
    click(panel.findings.outlines)
    report("  the same without the review's outlines", step_and_draw, 10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ[autosave.VARIABLE] = folder
        main(Path(sys.argv[1]) if sys.argv[1:] else DATA / "studies" / "ProstateX-0002.zip")
