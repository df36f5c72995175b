"""How quickly Annotation Review answers."""

import itertools

from ProstateCADLib.review import edits
from Testing.benchmarks.harness import desktop, inputs
from Testing.benchmarks.harness.page import Row
from Testing.benchmarks.harness.timing import call, single
from Testing.host.application import click
from Testing.host.views import view


def actions(panel, session):
    size, scores = f"{len(session.review.findings)} findings", itertools.cycle((3, 4))
    views = [view(name) for name in ("Red", "Green", "Yellow")]

    def step_and_draw():
        click(panel.findings.next)
        for one in views:
            one.window.Render()

    yield Row("Next finding", size, logic=call(session.step), panel=desktop.action(click, panel.findings.next))
    yield Row(
        "A score",
        size,
        library=call(edits.score, session.review, session.finding.number, dwi=5),
        logic=call(lambda: session.score(dwi=next(scores))),
        panel=desktop.action(lambda: click(panel.finding.dwi.buttons[next(scores)])),
    )
    yield Row("Undo", size, logic=call(session.undo), panel=desktop.action(click, panel.findings.undo))
    for one in views:
        one.grab()
    yield Row("Next finding, with three views drawn", size, panel=desktop.action(step_and_draw))


def rows():
    centre = desktop.analysed(inputs.SMALL).summary.lesions[0].centre_lps_mm
    panel, session = desktop.panel("ProstateCADReview"), desktop.logic("ProstateCADReview").open()
    for count in (2, 20):
        added = [single(session.add, centre, 8 + n / 2) for n in range(len(session.review.findings), count)]
        if added:
            yield Row("Adding a lesion", f"{count} findings", logic=added[-1])
        yield from actions(panel, session)
