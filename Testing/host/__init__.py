"""A stand-in for desktop Slicer: the real MRML of the slicer-core wheel, under real Qt widgets.

scene.py        the scene, module logics and the view nodes of the four-up layout
views.py        those views, rendered offscreen by Slicer's displayable managers
pythonqt.py     the `qt` module, with PythonQt's rules
widgets.py      the ctk and qMRML widgets that the panels use
application.py  `slicer.app`, scripted module classes, translation and package installation
stand_ins/      further parts of the application, a file for each
screenshots/    the pictures of the manual, a file for each module
"""
