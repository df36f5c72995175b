"""The button that starts a job, with its progress, its Cancel button and its failure."""

import logging
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from ProstateCADLib.errors import Cancelled, InputError, ProstateCADError
from ProstateCADLib.logic.jobs import Job
from ProstateCADPanels import widgets
from ProstateCADPanels.packages import ensure_packages

_POLL_INTERVAL_MS = 50


class JobBar:
    def __init__(self, text: str, tooltip: str, start: Callable[[], Job[Any]], changed: Callable[[], None]) -> None:
        """`changed` is called when a job starts or ends."""
        self._start, self._changed = start, changed
        self._job: Job[Any] | None = None
        self.start_button = widgets.button(text, tooltip)
        self.start_button.minimumHeight = 34
        self.start_button.connect("clicked()", self._on_start)
        self.progress = qt.QProgressBar()
        self.cancel_button = widgets.button(_("Cancel"), _("Stop the run."))
        self.cancel_button.connect("clicked()", self.cancel)
        self.status, self.error = widgets.text_label(), widgets.text_label(style=widgets.ERROR_STYLE)
        self._progress_row = widgets.row(self.progress, self.cancel_button)
        self.widget = widgets.column(self.start_button, self._progress_row, self.status, self.error)
        self._timer = qt.QTimer()
        self._timer.interval = _POLL_INTERVAL_MS
        self._timer.connect("timeout()", self._poll)
        self._progress_row.visible = False
        self.clear_messages()

    @property
    def running(self) -> bool:
        return self._job is not None

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
            self._poll()

    def clear_messages(self) -> None:
        widgets.set_text(self.status, "")
        widgets.set_text(self.error, "")

    def _on_start(self) -> None:
        self.clear_messages()
        try:
            ensure_packages()
            job = self._start()
        except Exception as error:
            self._report(error)
            return
        self.progress.value = 0
        widgets.set_text(self.status, _("Starting"))
        self._set_job(job)
        self._timer.start()

    def _poll(self) -> None:
        job = self._job
        if job is None:
            return
        if not job.poll():
            self.progress.value = round(100 * job.fraction)
            self.status.text = job.message or self.status.text
            return
        self._timer.stop()
        self.clear_messages()
        self._set_job(None)
        try:
            job.result()
        except Exception as error:
            self._report(error)

    def _set_job(self, job: Job[Any] | None) -> None:
        self._job = job
        self.start_button.visible = job is None
        self._progress_row.visible = job is not None
        self._changed()

    def _report(self, error: Exception) -> None:
        if isinstance(error, Cancelled):
            widgets.set_text(self.status, _("Cancelled. This run gave no result."))
            return
        if not isinstance(error, InputError):
            logging.error("A ProstateCAD run failed", exc_info=error)
        cause = str(error) if isinstance(error, ProstateCADError) else f"{type(error).__name__}: {error}"
        widgets.set_text(self.error, _("The run failed and gave no result.\n{cause}").format(cause=cause))
