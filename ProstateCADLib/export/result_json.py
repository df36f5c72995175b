"""result.json: a Summary as text, and back."""

import json
from dataclasses import asdict, fields
from typing import Any

from ProstateCADLib import __version__
from ProstateCADLib.analysis import Summary
from ProstateCADLib.errors import InputError
from ProstateCADLib.prediction.findings import Box, Lesion
from ProstateCADLib.prediction.suggestion import default_high_threshold
from ProstateCADLib.segmentation.measurements import GlandMeasurements
from ProstateCADLib.study.study import Choice

FORMAT_VERSION = 2
NOTICE = "ProstateCAD is research software, not a medical device."


def summary_to_json(summary: Summary) -> str:
    content = asdict(summary)
    choices = content.pop("choices")
    stored = {
        "format_version": FORMAT_VERSION,
        "software": f"ProstateCAD {__version__}",
        "notice": NOTICE,
        "gland_volume_ml": summary.gland_volume_ml,
        **content,
        "series": {role: choice["sources"][0] for role, choice in choices.items()},
        "selection": choices,
    }
    return json.dumps(stored, indent=2, allow_nan=False) + "\n"


def summary_from_json(text: str) -> Summary:
    try:
        stored = json.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"This result has format {stored['format_version']}. Update ProstateCAD to open it.")
        if stored["format_version"] == 1:
            stored |= {"suggested_pirads": None, "high_threshold": default_high_threshold(stored["lesion_threshold"])}
        stored["choices"] = {role: Choice(**_tuples(choice)) for role, choice in stored["selection"].items()}
        stored["gland"] = GlandMeasurements(**stored["gland"])
        stored["lesions"] = [
            Lesion(**_tuples(lesion | {"box": lesion["box"] and Box(**_tuples(lesion["box"]))}))
            for lesion in stored["lesions"]
        ]
        return Summary(**_tuples({entry.name: stored[entry.name] for entry in fields(Summary)}))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"This is not a whole ProstateCAD result ({error!r}). Analyse the study again.") from error


def _tuples(entries: dict[str, Any]) -> dict[str, Any]:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {name: frozen(value) for name, value in entries.items()}
