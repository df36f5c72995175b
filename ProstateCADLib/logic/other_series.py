"""The sagittal, coronal and DCE series of the result's study, shown in the yellow view in place of the high b."""

import functools

import SimpleITK as sitk
import slicer

from ProstateCADLib.errors import InputError
from ProstateCADLib.logic import appearance, layout, segments, sequences, views
from ProstateCADLib.logic.conversion import to_ras, write_volume
from ProstateCADLib.logic.inputs import Inputs
from ProstateCADLib.logic.main_job import origin_of
from ProstateCADLib.logic.products import Basis, Product
from ProstateCADLib.logic.results import Results
from ProstateCADLib.logic.steps import Step
from ProstateCADLib.logic.suggestions import companion
from ProstateCADLib.logic.tasks.studies import read_dce, read_other_planes
from ProstateCADLib.study.study import Dce

SERIES = {"high_b": "high b-value image", "sagittal": "sagittal T2W", "coronal": "coronal T2W", "dce": "DCE series"}
PLANES, DCE = Product("planes"), Product("dce")
_VIEW = "Yellow"


def volume_of(results: Results, name: str) -> slicer.vtkMRMLScalarVolumeNode | None:
    """None until the series is loaded. For the DCE, the volume that shows one phase."""
    if name not in SERIES:
        raise InputError(f"There is no series called {name}. Choose from {', '.join(SERIES)}.")
    if name == "high_b":
        return results.high_b
    node = _product(name).nodes.get(name) if _product(name).record.get("case") == results.case else None
    if node is None and (t2w := Inputs.in_scene("analysed").t2w):
        node = companion(t2w, name)
    return sequences.proxy_of(node) if node and node.IsA("vtkMRMLSequenceNode") else node


def is_lacking(results: Results, name: str) -> bool:
    """Whether the study has been searched for the series in vain."""
    record = _product(name).record
    return name != "high_b" and record.get("case") == results.case and name not in record["found"]


def shown(results: Results) -> str | None:
    volume = layout.background(_VIEW)
    return next((name for name in SERIES if volume and volume is volume_of(results, name)), None)


def show(name: str) -> slicer.vtkMRMLScalarVolumeNode:
    """A series that is loaded, through the finding nearest to the slice on show."""
    results = Results.required()
    if not (volume := volume_of(results, name)):
        raise InputError(f"No {SERIES[name]} of this study was found.")
    if not views.are_results_shown():
        views.show_results(results)
    centre, width_mm = layout.extent_of(results.segmentation or results.t2w)
    is_axial = name in ("high_b", "dce")
    grid, orientation = (results.t2w, "Axial") if is_axial else (volume, name.capitalize())
    layout.show_in_view(
        _VIEW, volume, grid, orientation, layout.onto_red_slice(centre) if is_axial else centre, width_mm
    )
    lesions = [to_ras(lesion.centre_lps_mm) for lesion in results.summary.lesions]
    if lesions and not is_axial:
        layout.jump_view(
            _VIEW, min(lesions, key=lambda at: round(sum((layout.onto_red_slice(at) - at) ** 2) / 9)), volume
        )
    return volume


def loading_step(name: str) -> Step[slicer.vtkMRMLScalarVolumeNode] | None:
    """Reads the series from the study's files and shows it. None if there is nothing to read: call `show`."""
    results = Results.required()
    if volume_of(results, name) or is_lacking(results, name) or name == "high_b" or not (origin := origin_of(results)):
        return None
    basis = Basis.of(results.t2w)

    def deliver_planes(images: dict[str, tuple[sitk.Image, float]]) -> slicer.vtkMRMLScalarVolumeNode:
        with PLANES.making(basis, found=list(images)) as maker:
            for plane, (image, white) in images.items():
                appearance.set_window(node := maker.node(plane, "vtkMRMLScalarVolumeNode", SERIES[plane]), 0, white)
                write_volume(node, image)
        return show(name)

    def deliver_dce(found: tuple[Dce, int, float] | None) -> slicer.vtkMRMLScalarVolumeNode:
        DCE.remove()
        with DCE.making(basis, found=["dce"] * bool(found)) as maker:
            if found:
                dce, early, white = found
                kinds = {"dce": "Sequence", "browser": "SequenceBrowser", "phase": "ScalarVolume"}
                labels = {"dce": "DCE", "browser": "DCE browser", "phase": "DCE phase"}
                parts = [maker.node(role, f"vtkMRML{kind}Node", labels[role]) for role, kind in kinds.items()]
                sequences.write_dce(dce, *parts)
                parts[1].SetSelectedItemNumber(early)
                appearance.set_window(parts[2], 0, white)
        return show(name)

    gland = segments.read_gland(results.segmentation, origin.t2w) if results.segmentation else origin.t2w > 0
    read, deliver = (read_dce, deliver_dce) if name == "dce" else (read_other_planes, deliver_planes)
    return Step("series", functools.partial(read, origin, gland), deliver, needs=basis.needs)


def _product(name: str) -> Product:
    return DCE if name == "dce" else PLANES
