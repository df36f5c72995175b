"""MRML nodes in, MRML nodes out.

Importing this package loads nothing, since `worker` and `tasks` run in a process that has no Slicer.
"""
