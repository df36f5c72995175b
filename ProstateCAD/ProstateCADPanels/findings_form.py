"""The results: case figures, warnings, the findings and the series that they come from."""

import qt
from slicer.i18n import tr as _

from ProstateCADLib.analysis import Summary
from ProstateCADLib.logic import views
from ProstateCADLib.logic.results import Results
from ProstateCADLib.prediction.findings import Lesion
from ProstateCADPanels import widgets

_MOST_ROWS_UNSCROLLED = 6


class FindingsForm:
    def __init__(self) -> None:
        self._results: Results | None = None
        self.heading = widgets.text_label(style="font-weight: bold;")
        self.figures, self.verdict, self.series = widgets.text_label(), widgets.text_label(), widgets.text_label()
        self.warnings = widgets.text_label(style=widgets.WARNING_STYLE)
        self.table = _findings_table()
        self.table.connect("itemSelectionChanged()", self._jump)
        self.table.connect("cellClicked(int,int)", self._jump)  # also when the row was selected already
        self.colour_map = qt.QCheckBox(_("Colour map"))
        self.colour_map.toolTip = _("Show each voxel's score in colour on the T2W.")
        self.colour_map.connect("clicked(bool)", views.set_colour_map)
        self.reset_button = widgets.button(_("Reset views"), _("Show T2W, ADC and high b at the first finding."))
        self.reset_button.connect("clicked()", self._show)
        self.earlier_button = widgets.button("", _("Bring the results that the scene holds back into the views."))
        self.earlier_button.connect("clicked()", self._show)

        self.section = widgets.section(_("Findings"))
        controls = widgets.row(self.colour_map, self.reset_button)
        content = widgets.column(self.heading, self.figures, self.warnings, self.verdict, self.table, controls)
        qt.QVBoxLayout(self.section).addWidget(content)
        self._series_section = widgets.section(_("Series used"))
        qt.QVBoxLayout(self._series_section).addWidget(self.series)
        self.widget = widgets.column(self.earlier_button, self.section, self._series_section)

    def refresh(self, *, busy: bool) -> None:
        """Findings are listed only while they are in the views, so the two always tell of the same patient."""
        results = Results.in_scene()
        shown = results is not None and views.are_results_shown()
        self.section.visible = self._series_section.visible = shown
        self.earlier_button.visible = results is not None and not shown and not busy
        self.colour_map.checked = views.is_colour_map_on()
        earlier, self._results = self._results, results
        if results and (not earlier or (earlier.name, earlier.summary) != (results.name, results.summary)):
            self._fill(results.name, results.summary)

    def _fill(self, name: str, summary: Summary) -> None:
        self.earlier_button.text = _("Show the earlier result: {name}").format(name=name[:40].replace("&", "&&"))
        self.heading.text = _("{name} (synthetic phantom)").format(name=name) if summary.synthetic else name
        self.figures.text = _figures(summary)
        widgets.set_text(self.warnings, "\n".join(summary.quality))
        self.verdict.text = _verdict(summary)
        self.series.text = _series(summary)
        self.table.clearSelection()
        self.table.rowCount = len(summary.lesions)
        self.table.visible = bool(summary.lesions)
        for row, lesion in enumerate(summary.lesions):
            for column, text in enumerate(_cells(row + 1, lesion)):
                item = qt.QTableWidgetItem(text)
                item.setTextAlignment(qt.Qt.AlignCenter)
                font = item.font()
                font.setBold(lesion.box is not None)
                item.setFont(font)
                self.table.setItem(row, column, item)
        rows = min(len(summary.lesions), _MOST_ROWS_UNSCROLLED)
        self.table.setFixedHeight((rows + 1) * self.table.verticalHeader().defaultSectionSize + 4)

    def _jump(self) -> None:
        selected = self.table.selectedItems()
        if self._results and selected:
            views.jump_to_lesion(self._results, selected[0].row() + 1)

    def _show(self) -> None:
        self.table.clearSelection()
        if results := Results.in_scene():
            views.show_results(results)


def _findings_table() -> qt.QTableWidget:
    columns = {
        _("No."): _("Lesions in bold have an attention box."),
        _("Score"): _("The highest score in the lesion, from 0 to 1. It is not a PI-RADS category."),
        _("Sector"): _("The PI-RADS v2.1 sector."),
        _("mm"): _("The longest diameter within one slice."),
        _("mL"): _("The volume."),
        _("ADC"): _("The mean ADC, in 1e-6 mm²/s."),
    }
    table = qt.QTableWidget(0, len(columns))
    table.toolTip = _("Click a finding to move the views to it.")
    table.setHorizontalHeaderLabels(list(columns))
    for column, tooltip in enumerate(columns.values()):
        table.horizontalHeaderItem(column).setToolTip(tooltip)
    table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    table.verticalHeader().visible = False
    table.horizontalHeader().setFixedHeight(table.verticalHeader().defaultSectionSize)
    table.horizontalHeader().minimumSectionSize = 48
    table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    table.horizontalHeader().setSectionResizeMode(2, qt.QHeaderView.Stretch)
    return table


def _cells(number: int, lesion: Lesion) -> tuple[str, ...]:
    adc = "–" if lesion.adc_mean is None else f"{lesion.adc_mean:.0f}"
    return (
        str(number),
        f"{lesion.score:.2f}",
        lesion.sector,
        f"{lesion.diameter_mm:.0f}",
        f"{lesion.volume_ml:.2f}",
        adc,
    )


def _figures(summary: Summary) -> str:
    lines = [
        _("Case score: {score:.2f} (0 to 1)").format(score=summary.case_score),
        _("Gland volume: {volume:.0f} mL").format(volume=summary.gland_volume_ml),
    ]
    if summary.psa_density_ng_ml_ml is not None:
        text = _("PSA density: {density:.2f} ng/mL² (PSA {psa:g} ng/mL)")
        lines.append(text.format(density=summary.psa_density_ng_ml_ml, psa=summary.psa_ng_ml))
    return "\n".join(lines)


def _verdict(summary: Summary) -> str:
    if not summary.lesions:
        text = _(
            "The analysis finished and found no lesion from a score of {least:.2f}. This does not rule out cancer."
        )
    elif all(lesion.box for lesion in summary.lesions):
        text = _("Lesions from a score of {least:.2f}. Click one to go to it.")
    else:
        text = _("Lesions from a score of {least:.2f}; those in bold have a box. Click one to go to it.")
    return str(text.format(least=summary.lesion_threshold))


def _series(summary: Summary) -> str:
    titles = {"t2w": _("T2W"), "adc": _("ADC"), "dwi": _("DWI"), "hbv": _("High b")}
    return "\n".join(f"{titles.get(role, role)}: {choice.label}" for role, choice in summary.choices.items())
