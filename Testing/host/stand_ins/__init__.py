"""Each file here stands in for one more part of desktop Slicer. `application.start` calls its `install()`."""
