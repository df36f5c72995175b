"""Regenerates Resources/Screenshots from a real study: `python -m Testing.host.screenshots [STUDY]`."""

import sys
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from Testing.host import pythonqt
from Testing.host.application import click, load_modules, open_widget, wait_until
from Testing.host.views import view
from Testing.resources import DATA, ROOT

FOLDER = ROOT / "Resources" / "Screenshots"
CAPTIONS = {"Red": "T2W, zones and score", "Green": "ADC", "Yellow": "High b-value", "3D": "Zones and lesions"}
SIDE, GAP = 480, 4
FONT = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"


def picture_of_views(views):
    picture = Image.new("RGB", (2 * SIDE + GAP, 2 * SIDE + GAP), "white")
    for name, (column, row) in {"Red": (0, 0), "3D": (1, 0), "Green": (0, 1), "Yellow": (1, 1)}.items():
        tile = Image.fromarray(views[name].grab())
        font = ImageFont.truetype(FONT, 18)
        ImageDraw.Draw(tile).text((10, 8), CAPTIONS[name], "white", font, stroke_width=2, stroke_fill="black")
        picture.paste(tile, (column * (SIDE + GAP), row * (SIDE + GAP)))
    return picture


def main(study):
    widget = open_widget(load_modules(ROOT / "ProstateCAD")["ProstateCAD"])
    views = {name: view(name, (SIDE, SIDE)) for name in CAPTIONS}
    panel = widget.panel
    panel.study.path.text = str(study)
    click(panel.job_bar.start_button)
    wait_until(lambda: not panel.job_bar.running)
    if panel.job_bar.error.text:
        sys.exit(panel.job_bar.error.text)

    picture_of_views(views).save(FOLDER / "views.png", optimize=True)
    panel.study.path.text = study.name  # the picture shows no folder of this machine
    pythonqt.application.processEvents()
    pythonqt.real(panel.widget).grab().save(str(FOLDER / "panel.png"))
    widget.cleanup()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DATA / "studies" / "ProstateX-0002.zip")
