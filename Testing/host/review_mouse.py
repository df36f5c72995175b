"""The mouse in the red view, through Slicer's own handling of it."""

import functools

import numpy as np
import slicer
import vtk

from Testing.host.views import view


@functools.cache
def _red():
    red = view("Red")
    red.style = slicer.vtkMRMLSliceViewInteractorStyle()
    red.style.SetSliceLogic(red.slice)
    red.style.SetDisplayableManagers(red.managers)
    red.interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
    red.interactor.SetSize(*red.window.GetSize())
    red.interactor.Enable()
    red.style.SetInteractor(red.interactor)
    return red


def _send(position_ras, *events):
    red = _red()
    to_ras = slicer.util.arrayFromVTKMatrix(red.slice.GetSliceNode().GetXYToRAS())
    x, y = np.linalg.solve(to_ras, [*position_ras, 1])[:2].round().astype(int).tolist()
    for event in events:
        red.interactor.SetEventInformation(x, y)
        red.interactor.InvokeEvent(event)


def click_at(position_ras):
    _red().grab()
    _send(position_ras, "MouseMoveEvent", "LeftButtonPressEvent", "LeftButtonReleaseEvent")


def drag(start_ras, end_ras):
    _red().grab()
    _send(start_ras, "MouseMoveEvent", "LeftButtonPressEvent")
    for position in np.linspace(start_ras, end_ras, 4)[1:]:
        _send(position, "MouseMoveEvent")
    _send(end_ras, "LeftButtonReleaseEvent")
