"""PyTorch lives in an environment of its own, so the command runs there."""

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


LOSSES = """
import torch
from ProstateCADLib.segmentation.training.fit import loss_of
def loss(predicted, labels):
    logits = 40.0 * torch.nn.functional.one_hot(torch.tensor(predicted), 3).T.reshape(1, 3, 1, 1, -1)
    print(float(loss_of(logits, torch.tensor(labels).reshape(1, 1, 1, -1))))
loss([0, 1, 2], [0, 1, 2]); loss([0, 1, 2], [0, 3, 3]); loss([0, 1, 2], [0, 1, -1]); loss([0, 1, 1], [0, 1, 2])
"""


def test_the_loss_forgives_either_zone_only_where_none_was_drawn(peer):
    printed = subprocess.run([peer("torch"), "-c", LOSSES], cwd=ROOT, check=True, capture_output=True).stdout
    # One voxel in three is wrong by 40 nats; the smoothed Dice is 1 for the gland, 3/4 and 1/2 for the zones.
    assert np.allclose([float(word) for word in printed.split()], [0, 0, 0, 40 / 3 + 1 - (1 + 3 / 4 + 1 / 2) / 3])


def test_without_pytorch_the_message_says_what_to_install(cohort, tmp_path, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, _, error = command("train", cohort, "-o", tmp_path / "model", "--method", "zones")
    assert status == 1 and "train-networks" in error
