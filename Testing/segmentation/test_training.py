"""PyTorch lives in an environment of its own, so the command runs there."""

import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.grids import to_array
from ProstateCADLib.models.model import load_model
from ProstateCADLib.segmentation.zones import segment_zones
from ProstateCADLib.study.phantom import phantom_zones
from Testing.resources import ROOT


@pytest.fixture
def cohort(phantom, tmp_path):
    for case, kind in (("a", "zones"), ("b", "gland")):
        (tmp_path / "cohort" / case).mkdir(parents=True)
        zones = phantom_zones(phantom.t2w)
        sitk.WriteImage(phantom.t2w, tmp_path / "cohort" / case / "t2w.nrrd")
        sitk.WriteImage(zones if kind == "zones" else zones > 0, tmp_path / "cohort" / case / f"{kind}.nii.gz")
    return tmp_path / "cohort"


def test_training_goes_on_from_the_shipped_network(peer, cohort, phantom, tmp_path):
    shipped = ROOT / "ProstateCADLib" / "models" / "zones"
    arguments = ["train", cohort, "-o", tmp_path / "model", "--method", "zones", "--minutes", "0.05"]
    subprocess.run([peer("torch"), "-m", "ProstateCADLib", *arguments, "--start-from", shipped], cwd=ROOT, check=True)
    model = load_model(tmp_path / "model")
    assert model.graphs != load_model(shipped).graphs
    assert model.card.training["patients"] == 2 and str(tmp_path) not in model.card.to_json()
    found = segment_zones(phantom.t2w, model=model).gland
    assert dice(to_array(found) > 0, to_array(phantom_zones(phantom.t2w)) > 0) > 0.85


def in_torch(peer, check, *arguments):
    """Runs a function of `in_torch.py`, and returns what it measured."""
    command = [peer("torch"), "-m", "Testing.segmentation.in_torch", check, *arguments]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)


def test_training_goes_on_from_a_stored_unet(peer, cohort):
    # Fresh weights would differ from the stored ones by tenths.
    assert in_torch(peer, "change_of_a_stored_unet", cohort) < 0.01


def test_training_begins_at_the_given_encoder(peer, cohort, tmp_path):
    assert in_torch(peer, "least_likeness_to_the_encoder", cohort, tmp_path / "resnet.safetensors") > 0.99


def test_an_encoder_that_is_no_resnet_is_refused_by_name(peer, cohort, tmp_path):
    (tmp_path / "notes.safetensors").write_text("not weights")
    arguments = [
        "train",
        cohort,
        "-o",
        tmp_path / "model",
        "--method",
        "zones",
        "--encoder",
        tmp_path / "notes.safetensors",
    ]
    done = subprocess.run([peer("torch"), "-m", "ProstateCADLib", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode and "notes.safetensors as the safetensors file of a ResNet-18" in done.stderr
    assert not (tmp_path / "model").exists()


def test_the_graph_gives_each_volume_what_pytorch_gives_it_in_a_batch(peer):
    assert in_torch(peer, "largest_error_of_the_graph") < 1e-3


def test_muon_keeps_singular_vectors_and_levels_their_values(peer):
    lowest, highest, off_diagonal = in_torch(peer, "orthogonalised_in_the_singular_basis")
    # The published coefficients leave the values between about 0.7 and 1.2.
    assert lowest > 0.65 and highest < 1.25 and off_diagonal < 1e-3


def test_a_patchs_labels_lie_on_its_image(peer):
    overlaps = in_torch(peer, "overlaps_of_patches_with_their_labels")
    assert len(overlaps) >= 20 and min(overlaps) > 0.9


def test_the_loss_forgives_either_zone_only_where_none_was_drawn(peer):
    # One voxel in three is wrong by 40 nats; the smoothed Dice is 1 for the gland, 3/4 and 1/2 for the zones.
    assert np.allclose(in_torch(peer, "losses"), [0, 0, 0, 40 / 3 + 1 - (1 + 3 / 4 + 1 / 2) / 3])


def test_without_pytorch_the_message_says_what_to_install(cohort, tmp_path, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, _, error = command("train", cohort, "-o", tmp_path / "model", "--method", "zones")
    assert status == 1 and "train-networks" in error
