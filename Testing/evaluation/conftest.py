import json
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk

from Testing.resources import ROOT


@pytest.fixture
def evaluate(command):
    """Runs `prostatecad evaluate ARGUMENTS --json`, which must succeed, and gives its result."""

    def run(*arguments):
        status, printed, errors = command("evaluate", *arguments, "--json")
        assert status == 0, errors
        return json.loads(printed)

    return run


@pytest.fixture
def refusal(command):
    """Runs `prostatecad evaluate ARGUMENTS`, which must be refused as bad input, and gives the message."""

    def run(*arguments):
        status, printed, errors = command("evaluate", *arguments)
        assert (status, printed) == (2, "")
        return errors

    return run


@pytest.fixture
def oracle(peer, tmp_path):
    def ask(question, **arrays):
        np.savez(tmp_path / "question.npz", **arrays)
        script = ROOT / "Testing" / "peers" / "evaluation_oracles.py"
        return json.loads(subprocess.check_output([peer("evaluation"), script, tmp_path / "question.npz", question]))

    return ask


@pytest.fixture
def volume(tmp_path):
    """Saves an array under the test's folder."""

    def save(name, voxels, spacing=(0.6, 0.6, 3.0), origin=(10.0, 20.0, 30.0)):
        image = sitk.GetImageFromArray(voxels.astype(np.uint8) if voxels.dtype == bool else voxels)
        image.SetSpacing(spacing)
        image.SetOrigin(origin)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        sitk.WriteImage(image, tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def table(tmp_path):
    """Saves lines of text under the test's folder."""

    def save(*lines, name="table.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return save
