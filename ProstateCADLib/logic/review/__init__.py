"""A review in the scene. Importing this package loads nothing, since `tasks` runs in a process that has no Slicer."""
