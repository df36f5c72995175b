"""What to analyse: a study on disk, or volumes in the scene."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import slicer

from ProstateCADLib.errors import InputError
from ProstateCADLib.logic.conversion import read_volume
from ProstateCADLib.logic.results import Results
from ProstateCADLib.logic.sequences import proxy_of, read_diffusion
from ProstateCADLib.logic.state import state_node
from ProstateCADLib.study import words
from ProstateCADLib.study.roles import BIPARAMETRIC, ROLES
from ProstateCADLib.study.study import Choice, Study

_NUMBERS = ("psa_ng_ml", "age_years")
_LEAST_HIGH_B_VALUE = 1400


@dataclass(frozen=True)
class Inputs:
    path: Path | None = None
    """A DICOM folder or zip, or a folder of named volumes. Give either this or the nodes."""
    t2w: slicer.vtkMRMLScalarVolumeNode | None = None
    adc: slicer.vtkMRMLScalarVolumeNode | None = None
    hbv: slicer.vtkMRMLScalarVolumeNode | None = None
    dwi: slicer.vtkMRMLNode | Mapping[float, slicer.vtkMRMLScalarVolumeNode] | None = None
    """A sequence or MultiVolume of diffusion images, or volumes by b-value."""
    psa_ng_ml: float | None = None
    age_years: float | None = None

    @classmethod
    def in_scene(cls) -> "Inputs":
        state = state_node()
        path = state.GetParameter("input.path")
        numbers = {name: float(text) for name in _NUMBERS if (text := state.GetParameter(f"input.{name}"))}
        nodes = {role: state.GetNodeReference(f"input.{role}") for role in BIPARAMETRIC}
        return cls(Path(path) if path else None, **nodes, **numbers)

    def save(self) -> None:
        state = state_node()
        with slicer.util.NodeModify(state):
            for name in ("path", *_NUMBERS):
                state.SetParameter(f"input.{name}", str(getattr(self, name) or ""))
            for role in BIPARAMETRIC:
                node = getattr(self, role)
                state.SetNodeReferenceID(
                    f"input.{role}", node.GetID() if isinstance(node, slicer.vtkMRMLNode) else None
                )

    def source(self) -> tuple[str, Path | Study]:
        """A name for the study, and its path or a copy of its volumes."""
        nodes = {role: self._nodes(role) for role in BIPARAMETRIC if getattr(self, role)}
        if self.path:
            if nodes:
                raise InputError("Both a path and loaded volumes were given. Give one or the other.")
            path = self.path.expanduser().resolve()
            return path.name, path
        if self.t2w is None:
            raise InputError("No study was given. Choose a folder or zip, or a loaded T2W with its diffusion images.")
        _check_one_study(nodes)
        names = {role: tuple(node.GetName() for node in group) for role, group in nodes.items()}
        return self.t2w.GetName(), Study(
            t2w=read_volume(self.t2w),
            adc=read_volume(self.adc) if self.adc else None,
            hbv=read_volume(self.hbv) if self.hbv else None,
            hbv_b_value=words.named_b_value(self.hbv.GetName()) if self.hbv else None,
            dwi=read_diffusion(self.dwi) if self.dwi else {},
            choices={role: Choice(names[role], ", ".join(names[role]), "chosen in Slicer") for role in names},
        )

    def _nodes(self, role: str) -> list[slicer.vtkMRMLNode]:
        given = getattr(self, role)
        nodes = list(given.values()) if isinstance(given, Mapping) else [given]
        kinds = (slicer.vtkMRMLVolumeNode, slicer.vtkMRMLSequenceNode) if role == "dwi" else slicer.vtkMRMLVolumeNode
        if not all(isinstance(node, kinds) for node in nodes):
            raise InputError(f"{role} must be a volume node. slicer.util.getNode(name) finds one by its name.")
        return nodes


def _check_one_study(nodes: Mapping[str, list[slicer.vtkMRMLNode]]) -> None:
    """Refuse a volume in two roles, and volumes that Slicer's DICOM browser filed under different studies."""
    roles: dict[slicer.vtkMRMLNode, str] = {}
    for role, group in nodes.items():
        for node in group:
            if roles.setdefault(node, role) != role:
                raise InputError(
                    f"{node.GetName()} is chosen as both the {ROLES[roles[node]]} and the {ROLES[role]}. "
                    "Choose a different volume for each."
                )
    by_study = {study: node.GetName() for node in roles if (study := _study_item(node))}
    if len(by_study) > 1:
        first, second, *_ = by_study.values()
        raise InputError(f"{first} and {second} belong to different studies. Choose volumes of one study.")


def _study_item(node: slicer.vtkMRMLNode) -> int:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(proxy_of(node) or node)
    return int(item and tree.GetItemAncestorAtLevel(item, "Study"))


def suggest_volumes() -> dict[str, slicer.vtkMRMLScalarVolumeNode]:
    """The loaded volume for each role whose name fits exactly one. Where several fit, the user must choose."""
    results = Results.in_scene()
    ignored = results.volumes if results else []
    volumes = [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        if node.GetClassName() == "vtkMRMLScalarVolumeNode" and node not in ignored
    ]
    fitting = {role: [node for node in volumes if _role_named(node.GetName() or "") == role] for role in BIPARAMETRIC}
    return {role: nodes[0] for role, nodes in fitting.items() if len(nodes) == 1}


def _role_named(name: str) -> str | None:
    text = words.plain(name)
    if any(other.search(text) for other in (words.LOCALISER, words.EXPONENTIAL_ADC, words.OTHER_MAP, words.LABELS)):
        return None
    if words.ADC.search(text):
        return "adc"
    calculated = words.CALCULATED.search(text) and words.DIFFUSION.search(text)
    if calculated or words.HIGH_B.search(text) or (words.named_b_value(name) or 0) >= _LEAST_HIGH_B_VALUE:
        return "hbv"
    return "t2w" if words.T2.search(text) and not re.search("sag|cor", text) else None
