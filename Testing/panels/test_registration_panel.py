import numpy as np
import pytest
import slicer

from Testing.host.fixtures import skip_without_qt

skip_without_qt()

from Testing.host.application import choose, click, refusal, run, unfold
from Testing.host.scene import layers, load_phantom, put_under, save_and_reopen

GLAND_RAS, SHIFT_MM = np.array([-6, -22, -14]), np.array([5, -4, 3])


@pytest.fixture
def volumes(scene):
    """The T2W, and two diffusion images that the scanner has misplaced."""
    t2w, dwi = load_phantom()
    for node, name in {dwi[50]: "adc", dwi[800]: "hbv"}.items():
        node.SetName(name)
        node.SetOrigin(node.GetOrigin() + SHIFT_MM)
    return t2w, dwi[50], dwi[800]


@pytest.fixture
def panel(volumes, open_panel, quick_jobs):
    return open_panel("ProstateCADRegistration")


def gland_in_world(node, own_position=GLAND_RAS + SHIFT_MM):
    node.TransformPointToWorld(own_position, found := np.zeros(3))
    return found


def test_nothing_moves_until_it_is_accepted_and_undo_puts_it_back(panel, volumes, tmp_path):
    t2w, adc, hbv = volumes
    assert [panel.fields[key] for key in ("image", "moving", "follower")] == [t2w, adc, hbv]
    click(panel.box_button)
    panel.fields["region"].SetCenter(GLAND_RAS)
    run(panel.job_bar)
    assert "adc would move 7." in panel.verdict.text
    (under_after, after), (under_before, before) = layers("Red"), layers("Green")
    assert under_after is under_before is t2w
    assert gland_in_world(after) == pytest.approx(GLAND_RAS, abs=0.5)
    assert gland_in_world(before) == pytest.approx(GLAND_RAS + SHIFT_MM)
    assert adc.GetParentTransformNode() is None
    panel.opacity.slider.value = 80
    assert slicer.util.getNode("vtkMRMLSliceCompositeNodeGreen").GetForegroundOpacity() == 0.8

    click(panel.accept_button)
    save_and_reopen(tmp_path / "scene.mrb")
    moved = [slicer.util.getNode(name) for name in ("adc", "hbv")]
    assert np.abs([gland_in_world(node) - GLAND_RAS for node in moved]).max() < 0.5
    assert panel.verdict.text.startswith("Accepted") and not panel.accept_button.enabled
    click(panel.undo_button)
    assert [node.GetParentTransformNode() for node in moved] == [None, None]
    assert not slicer.util.getNodes("adc*t2")
    assert not panel.result.visible


def test_a_deformation_under_a_parent_transform_lands_on_the_fixed_image_and_can_be_saved(panel, volumes, tmp_path):
    move = put_under(volumes)
    choose(panel.fields.widgets["method"], "bspline")
    panel.fields["region"] = None
    run(panel.job_bar)
    click(panel.accept_button)
    save_and_reopen(tmp_path / "scene.mrb")
    adc = slicer.util.getNode("adc")
    assert gland_in_world(adc) == pytest.approx(move(GLAND_RAS), abs=1)
    click(panel.undo_button)
    assert adc.GetParentTransformNode().GetName() == "parent"


def test_a_far_image_is_rejected_unless_it_is_marked_as_a_prior(panel, volumes):
    adc = volumes[1]
    adc.SetOrigin(np.add(adc.GetOrigin(), (0, 0, 200)))
    run(panel.job_bar)
    assert "rejected" in panel.warning.text
    assert not panel.accept_button.enabled
    unfold(panel.advanced)
    click(panel.fields.widgets["prior"])
    run(panel.job_bar)
    click(panel.accept_button)
    assert gland_in_world(adc, GLAND_RAS + SHIFT_MM + (0, 0, 200)) == pytest.approx(GLAND_RAS, abs=1)
    assert len(slicer.util.getNodes("adc to t2", useLists=True)["adc to t2"]) == 1


def test_a_bad_choice_is_explained(panel, volumes):
    t2w, adc, hbv = volumes
    put_under([hbv])
    assert "another transform" in refusal(panel.job_bar)
    panel.fields.widgets["moving"].setCurrentNode(t2w)
    assert panel.fields["follower"] is None
    assert "both fixed and moving" in refusal(panel.job_bar)
    panel.fields.widgets["moving"].setCurrentNode(adc)
    slicer.util.arrayFromVolume(adc)[:] = 7
    assert "adc is blank" in refusal(panel.job_bar)


def test_the_amber_preview_does_not_stay_over_the_findings(open_panel, analysed):
    panel = open_panel("ProstateCADRegistration")
    choose(panel.fields.widgets["method"], "rigid")
    run(panel.job_bar)
    assert layers("Green")[0] is analysed.t2w and panel.key.visible
    open_panel("ProstateCAD")
    assert (layers("Red"), layers("Green")) == ((analysed.t2w, analysed.probability), (analysed.adc, None))
    assert not open_panel("ProstateCADRegistration").key.visible
