"""The pictures of the manual, which show only the synthetic phantom. Each file here has a `take(folder)`."""

from pathlib import Path

import matplotlib
import slicer
from PIL import Image, ImageDraw, ImageFont

from Testing.host import pythonqt
from Testing.host.application import run, select_module, selected_widget
from Testing.host.examination import dicom_folder
from Testing.host.views import view

SIDE, GAP, PANEL_WIDTH = 440, 4, 480
FONT = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
other_study = None
"""In place of the phantom, to look at a real study. Its pictures are not for the repository."""


def panel_of(module_name):
    select_module(module_name)
    return selected_widget().panel


def analysed_panel():
    """The ProstateCAD module's panel, once it has analysed the study."""
    panel = panel_of("ProstateCAD")
    panel.study.path.text = str(other_study or dicom_folder())
    panel.study.numbers["psa_ng_ml"].value, panel.study.numbers["age_years"].value = 7.2, 66
    run(panel.job_bar)
    return panel


def save_panel(panel, path):
    """A panel or one of its forms, as tall as it needs to be."""
    widget = pythonqt.real(panel.widget)
    for _ in range(10):  # nested layouts settle over several turns of the event loop
        pythonqt.application.processEvents()
        widget.window().resize(PANEL_WIDTH, widget.window().heightForWidth(PANEL_WIDTH))
    assert widget.window().width() == PANEL_WIDTH, f"the panel needs {widget.window().width()} pixels"
    assert widget.grab().save(str(path))


def save_views(captions, path, columns=2):
    """`captions` by view name ("Red", "3D", "Green" or "Yellow"), in reading order."""
    rows = -(-len(captions) // columns)
    picture = Image.new("RGB", (columns * (SIDE + GAP) - GAP, rows * (SIDE + GAP) - GAP), "white")
    for number, (name, caption) in enumerate(captions.items()):
        tile = Image.fromarray(view(name, (SIDE, SIDE)).grab())
        font = ImageFont.truetype(FONT, 17)
        ImageDraw.Draw(tile).text((10, 8), caption, "white", font, stroke_width=2, stroke_fill="black")
        picture.paste(tile, (number % columns * (SIDE + GAP), number // columns * (SIDE + GAP)))
    picture.save(path, optimize=True)


def open_views():
    for name in ("Red", "Green", "Yellow", "3D"):
        view(name, (SIDE, SIDE))
    slicer.mrmlScene.Clear()
