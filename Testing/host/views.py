"""The four-up layout's views, rendered offscreen by Slicer's own displayable managers. Needs OSMesa."""

import ctypes.util
import functools

import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkRenderingOpenGL2 import vtkOSOpenGLRenderWindow

from Testing.host.scene import boot

SLICE_MANAGERS = ("SegmentationsDisplayableManager2D", "MarkupsDisplayableManager", "ColorLegendDisplayableManager")
THREE_D_MANAGERS = (
    "CameraDisplayableManager",
    "ViewDisplayableManager",
    "SegmentationsDisplayableManager3D",
    "MarkupsDisplayableManager",
    "OrientationMarkerDisplayableManager",
)


def can_render():
    return ctypes.util.find_library("OSMesa") is not None


@functools.cache
def view(name, size=(480, 400)):
    """The view called "Red", "Green", "Yellow" or "3D"."""
    return View(name, size)


class View:
    def __init__(self, name, size):
        self.renderer, self.window = vtk.vtkRenderer(), vtkOSOpenGLRenderWindow()
        self.window.SetMultiSamples(0)
        self.window.SetSize(*size)
        self.window.AddRenderer(self.renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        self.slice = boot().slices.get(name)
        if self.slice:
            factory, managers = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance(), SLICE_MANAGERS
            node = self.slice.GetSliceNode()
            self.slice.ResizeSliceNode(*size)
            self.image = vtk.vtkActor2D(mapper=vtk.vtkImageMapper(color_window=255, color_level=127.5))
            self.image.GetProperty().SetDisplayLocationToBackground()
            self.renderer.AddViewProp(self.image)
            self.renderer.GetActiveCamera().ParallelProjectionOn()
        else:
            factory, managers = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance(), THREE_D_MANAGERS
            node = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLViewNode")
        node.SetMappedInLayout(True)
        factory.SetMRMLApplicationLogic(boot().application)
        for manager in managers:
            if not factory.IsDisplayableManagerRegistered("vtkMRML" + manager):
                factory.RegisterDisplayableManager("vtkMRML" + manager)
        self.managers = slicer.vtkMRMLDisplayableManagerGroup()
        self.managers.Initialize(factory, self.renderer)
        self.managers.SetMRMLDisplayableNode(node)

    def grab(self):
        """The picture as an RGB array, top row first."""
        if self.slice:
            connection = self.slice.GetImageDataConnection()
            self.image.GetMapper().SetInputConnection(connection)
            self.image.SetVisibility(connection is not None)
        self.window.Render()
        shot = vtk.vtkWindowToImageFilter(input=self.window, read_front_buffer=False)
        shot.Update()
        width, height = self.window.GetSize()
        return vtk_to_numpy(shot.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1].copy()
