"""Attention boxes as Slicer ROI markups."""

import json
from collections.abc import Sequence
from typing import Any

from ProstateCADLib.export.colours import BOX_COLOUR
from ProstateCADLib.prediction.findings import Box, Lesion

# Slicer reads the format's version from this address, and never fetches it.
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)


def boxes_to_json(lesions: Sequence[Lesion]) -> str:
    markups = [_roi(f"Lesion {number}", lesion.box) for number, lesion in enumerate(lesions, 1) if lesion.box]
    return json.dumps({"@schema": SCHEMA, "markups": markups}, indent=2) + "\n"


def _roi(name: str, box: Box) -> dict[str, Any]:
    return {
        "type": "ROI",
        "name": name,
        "coordinateSystem": "LPS",
        "coordinateUnits": "mm",
        "locked": True,
        "roiType": "Box",
        "center": box.centre_lps_mm,
        "size": box.size_mm,
        # Row by row, with the box's axes as columns.
        "orientation": [axis[row] for row in range(3) for axis in box.axes_lps],
        # Slicer shrinks a box that has no control point to nothing.
        "controlPoints": [{"position": box.centre_lps_mm}],
        "display": {"color": BOX_COLOUR, "selectedColor": BOX_COLOUR, "fillOpacity": 0.0, "handlesInteractive": False},
    }
