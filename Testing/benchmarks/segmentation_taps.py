"""`prostatecad segment` against the command of lavlab-taps, from start to exit on the same NIfTI file.

Takes names of studies, and needs `Testing/peers/install taps`. The glands that both are scored on were made by
PI-CAI's model, not by people.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import SimpleITK as sitk

from ProstateCADLib.evaluation.overlap import dice
from ProstateCADLib.grids import to_array
from ProstateCADLib.study.masks import read_mask
from ProstateCADLib.study.reader import read_study
from Testing.resources import DATA, peer_python


def timed(*command):
    """CPU and elapsed seconds."""
    before, start = sum(os.times()[2:4]), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before, time.perf_counter() - start


def main(studies):
    print(f"{'study':16}{'command':13}{'gland Dice':>11}{'CPU s':>8}{'speed-up':>10}{'elapsed s':>11}{'speed-up':>10}")
    for study in studies:
        t2w = read_study(DATA / "studies" / f"{study}.zip", roles=("t2w",)).t2w
        truth = to_array(read_mask(DATA / "studies" / "labels" / study / "gland.nii.gz", t2w)) > 0
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as results:
            image, output = Path(folder, "t2w.nii.gz"), Path(results, "mask.nii.gz")
            sitk.WriteImage(t2w, image)
            commands = {
                "lavlab-taps": (peer_python("taps").with_name("taps"), "segment", image, output, "--exact"),
                "ProstateCAD": (sys.executable, "-m", "ProstateCADLib", "segment", folder, "-o", output),
            }
            seconds = {}
            for name, command in commands.items():
                cpu, elapsed = seconds[name] = timed(*command)
                overlap = dice(to_array(read_mask(output, t2w)) > 0, truth)
                output.unlink()
                peer_cpu, peer_elapsed = seconds["lavlab-taps"]
                print(
                    f"{study:16}{name:13}{overlap:11.3f}{cpu:8.1f}{peer_cpu / cpu:9.1f}x"
                    f"{elapsed:11.1f}{peer_elapsed / elapsed:9.1f}x",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:] or ["ProstateX-0002"])
