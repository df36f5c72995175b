"""The work behind the Logic's calls. It knows no MRML, so it runs in Slicer and in a job's process alike.

Each task imports the library inside itself, and gives plain values: Slicer's own process, which starts the task and
unpickles its outcome, would otherwise freeze while it loaded SciPy and onnxruntime.
"""
