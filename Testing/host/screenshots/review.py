"""Annotation Review, and a reader study's worklist."""

import tempfile
from pathlib import Path

import slicer

from ProstateCADLib.pipeline import analyze
from ProstateCADLib.review.reader_study.create import create_study
from ProstateCADLib.review.reader_study.design import Plan, Reader
from ProstateCADLib.study.cohort import Case
from ProstateCADLib.study.phantom import make_phantom
from Testing.host.application import choose, click, click_row, unfold
from Testing.host.review_panel import session, show, submit, type_into
from Testing.host.screenshots import panel_of, save_panel, save_views


def take(folder):
    analysis = analyze(make_phantom(), psa_ng_ml=7.2)
    with tempfile.TemporaryDirectory() as scratch:
        panel = _review(analysis, folder)
        slicer.mrmlScene.Clear()
        _worklist(panel, analysis, Path(scratch), folder)
        slicer.mrmlScene.Clear()


def _review(analysis, folder):
    show(analysis, "Synthetic phantom")
    panel = panel_of("ProstateCADReview")
    form = panel.finding
    session().add((-1, 16, -11), 9)
    for button in (form.t2w.buttons[2], form.dwi.buttons[2]):
        click(button)
    click_row(panel.findings.table, 0)
    for button in (form.t2w.buttons[4], form.dwi.buttons[4], form.biopsy):
        click(button)
    click(form.extension.buttons["absent"])
    type_into(panel.case.reader, "Reader A")
    click(panel.case.confirm)
    save_panel(panel, folder / "review.png")
    click(panel.findings.overlays.boxes)
    click(form.move)
    save_views({"Red": "T2W", "Green": "ADC"}, folder / "review-views.png")
    return panel


def _worklist(panel, analysis, scratch, folder):
    cases = [Case(str(n), scratch, str(n), isup=2 * (n % 2), psa_ng_ml=7.2, age_years=66) for n in range(4)]
    create_study(cases, scratch / "study", Plan((Reader("R1"),)), lambda *_, **__: analysis)
    unfold(panel.study.section)
    panel.study.folder.edit.text = str(scratch / "study")
    choose(panel.study.reader, "R1")
    for _ in range(2):
        click(panel.study.open)
        submit(panel)
    click(panel.study.open)
    click(panel.study.pause)
    panel.study.folder.edit.blockSignals(True)
    panel.study.folder.edit.text = "study"  # the picture shows no folder of this machine
    save_panel(panel, folder / "review-worklist.png")
