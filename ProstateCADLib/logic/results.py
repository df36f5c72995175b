"""An analysis as nodes of the scene."""

import functools
import json
from dataclasses import dataclass
from typing import Any

import slicer

from ProstateCADLib.analysis import Analysis, Summary
from ProstateCADLib.errors import InputError
from ProstateCADLib.export.result_json import summary_from_json
from ProstateCADLib.logic import cases, changes, nodes, segments
from ProstateCADLib.logic.conversion import read_frames
from ProstateCADLib.logic.state import state_node

VOLUME_NAMES = {"t2w": "T2W", "adc": "ADC", "high_b": "high b", "probability": "probability"}
_parse_summary = functools.lru_cache(maxsize=1)(summary_from_json)


@dataclass(frozen=True)
class Results:
    """The nodes lie in world coordinates, the volumes on the T2W's grid. One that the user has deleted is None."""

    name: str
    """The folder, zip, DICOM study or T2W volume that was analysed."""
    summary: Summary
    t2w: slicer.vtkMRMLScalarVolumeNode
    adc: slicer.vtkMRMLScalarVolumeNode
    high_b: slicer.vtkMRMLScalarVolumeNode
    probability: slicer.vtkMRMLScalarVolumeNode
    segmentation: slicer.vtkMRMLSegmentationNode
    """Segments "zone1", "zone2", "lesion1", "lesion2" and so on."""
    boxes: dict[int, slicer.vtkMRMLMarkupsROINode]
    """By lesion number, counted from 1."""
    table: slicer.vtkMRMLTableNode
    case: str

    @classmethod
    def in_scene(cls) -> "Results | None":
        """The results of the last analysis that succeeded."""
        state = state_node()
        text = state.GetParameter("result.summary")
        if not text:
            return None
        if not state.GetParameter("result.case"):
            _give_a_case()
        summary = _parse_summary(text)
        return cls(
            name=state.GetParameter("result.name"),
            summary=summary,
            boxes={n: box for n in range(1, len(summary.lesions) + 1) if (box := nodes.find(f"result.box{n}"))},
            case=state.GetParameter("result.case"),
            **{role: nodes.find(f"result.{role}") for role in (*VOLUME_NAMES, "segmentation", "table")},
        )

    @classmethod
    def required(cls) -> "Results":
        if results := cls.in_scene():
            return results
        raise InputError("The scene holds no result. Analyse a study first.")

    @property
    def volumes(self) -> list[slicer.vtkMRMLScalarVolumeNode]:
        return [node for role in VOLUME_NAMES if (node := getattr(self, role))]

    @property
    def edited_segments(self) -> set[str]:
        return changes.edited(self.segmentation, published_segments()) if self.segmentation else set()

    @property
    def is_corrected(self) -> bool:
        """Whether the segments hold the user's work, from before or after the analysis."""
        return bool(self.edited_segments or state_node().GetParameter("result.corrected"))

    @property
    def is_stale(self) -> bool:
        """Whether an outline has been corrected, or one image moved against another, since the analysis."""
        parents = {node.GetTransformNodeID() for node in (self.t2w, self.adc, self.high_b) if node}
        return len(parents) > 1 or bool(self.edited_segments)

    def analysis(self) -> Analysis:
        """A copy of the images and segments, without the parent transforms that the summary knows nothing of."""
        if len(self.volumes) < len(VOLUME_NAMES) or not self.segmentation:
            raise InputError("A node of the result has been deleted. Analyse the study again.")
        images: dict[str, Any] = {role: read_frames(getattr(self, role), None)[0] for role in VOLUME_NAMES}
        present = segments.names(self.segmentation)
        lesions = {f"lesion{n}": n for n in range(1, len(self.summary.lesions) + 1) if f"lesion{n}" in present}
        zones, labels = (
            segments.read_labels(self.segmentation, values, images["t2w"], in_world=False)
            for values in (segments.zone_values(self.segmentation), lesions)
        )
        return Analysis(summary=self.summary, zones=zones, lesion_labels=labels, **images)


def published_segments() -> dict[str, str | int]:
    """The fingerprint of each segment, as the analysis left it."""
    return dict(json.loads(state_node().GetParameter("result.segments") or "{}"))


def _give_a_case() -> None:
    """A scene of release 0.1 knows no cases."""
    state, case = state_node(), "release 0.1"
    with slicer.util.NodeModify(state):
        state.SetParameter("result.case", case)
        for node in nodes.find_all("result.").values():
            cases.mark(node, case)
        if state.GetParameter("view.shown") == "true":
            state.SetParameter("view.case", case)
