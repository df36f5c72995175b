"""The command as a user gets it: installed outside the checkout, with only its declared dependencies."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

from Testing.resources import ROOT

pytestmark = pytest.mark.skipif(not (shutil.which("uv") and shutil.which("git")), reason="needs uv and git")


def run(*arguments, cwd):
    return subprocess.run(arguments, cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(source, tmp_path):
    if source == "wheel":
        run("uv", "build", "--wheel", "--out-dir", tmp_path, cwd=ROOT)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        requirement = f"git+{ROOT.as_uri()}"
    run("uv", "venv", "--python", sys.executable, "environment", cwd=tmp_path)
    run("uv", "pip", "install", "--python", "environment", requirement, cwd=tmp_path)
    command = shutil.which(
        "prostatecad", path=sysconfig.get_path("scripts", "venv", {"base": tmp_path / "environment"})
    )
    run(command, "demo", "-o", "demo", cwd=tmp_path)
    (tmp_path / "study").mkdir()
    for role in ("t2w", "adc", "hbv"):
        shutil.copy(tmp_path / "demo" / f"synthetic_{role}.nii.gz", tmp_path / "study" / f"{role}.nii.gz")
    run(command, "analyze", "study", "-o", "out", cwd=tmp_path)
    assert json.loads((tmp_path / "out" / "result.json").read_text())["lesions"][0]["sector"].startswith("left apex")
