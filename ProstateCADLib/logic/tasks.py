"""The work behind the Logic's calls. It knows no MRML, so it runs in Slicer and in a job's process alike."""

from pathlib import Path
from typing import Any

from ProstateCADLib.analysis import Analysis
from ProstateCADLib.study.study import Study


def analyze_source(source: Path | Study, **options: Any) -> Analysis:
    # Imported here so that starting a job does not load onnxruntime into Slicer's own process.
    from ProstateCADLib.pipeline import analyze

    return analyze(source, **options)
