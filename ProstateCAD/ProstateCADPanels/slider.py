"""A slider over the hundredths from 0 to 1, with its value beside it."""

from collections.abc import Callable

import qt

from ProstateCADPanels import widgets


class Slider:
    def __init__(self, tooltip: str, moved: Callable[[float], object], least: float = 0, most: float = 1) -> None:
        self._moved = moved
        self.slider, self.label = qt.QSlider(qt.Qt.Horizontal), qt.QLabel()
        self.slider.minimum, self.slider.maximum, self.slider.toolTip = round(100 * least), round(100 * most), tooltip
        self.slider.connect("valueChanged(int)", self._on_moved)
        self.widget = widgets.row(self.slider, self.label)

    def show(self, value: float) -> None:
        was_blocked = self.slider.blockSignals(True)
        self.slider.value, self.label.text = round(100 * value), f"{value:.2f}"
        self.slider.blockSignals(was_blocked)

    def _on_moved(self, hundredths: int) -> None:
        self.show(hundredths / 100)
        self._moved(hundredths / 100)
