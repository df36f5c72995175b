"""The Pathology panel: a section for each step from slides to the MRI."""

from ProstateCADPanels.panel import Panel
from ProstateCADPanels.pathology.grading_form import GradingForm
from ProstateCADPanels.pathology.map_form import MapForm
from ProstateCADPanels.pathology.mri_form import MriForm
from ProstateCADPanels.pathology.slides_form import SlidesForm


class PathologyPanel(Panel):
    def __init__(self) -> None:
        super().__init__("pathology")
        self.slides, self.grading = SlidesForm(self), GradingForm(self)
        self.map, self.mri = MapForm(self), MriForm(self)
        self.lay_out(self.slides.widget, self.grading.widget, self.map.widget, self.mri.widget)

    def suggest(self) -> None:
        self.mri.suggest()

    def refresh(self) -> None:
        for form in (self.slides, self.grading, self.map, self.mri):
            form.refresh()
