"""result-1.json is the demo's result in format 1. It is never regenerated: every later release must open it."""

import json
from pathlib import Path

from ProstateCADLib.export.result_json import summary_from_json


def test_a_result_of_format_1_opens_whole():
    text = Path(__file__).with_name("result-1.json").read_text()
    stored, summary = json.loads(text), summary_from_json(text)
    assert (summary.case_score, summary.gland_volume_ml) == (stored["case_score"], stored["gland_volume_ml"])
    assert list(summary.lesions[0].box.centre_lps_mm) == stored["lesions"][0]["box"]["centre_lps_mm"]
    assert summary.choices["t2w"].sources == (stored["series"]["t2w"],)
