"""Diffusion onto the T2W, beside elastix and plain SimpleITK."""

import SimpleITK as sitk

from ProstateCADLib.evaluation.registration import gland_points
from ProstateCADLib.registration.align import register
from Testing.benchmarks import registration_peers
from Testing.benchmarks.harness import desktop, inputs
from Testing.benchmarks.harness.page import Peer, Row
from Testing.benchmarks.harness.timing import Cost, best, call, command
from Testing.registration import pairs


def peers(fixed, moving, gland):
    given = *registration_peers.cropped(fixed, gland), moving, gland_points(gland)
    threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    tools = {"elastix": registration_peers.elastix, "SimpleITK": registration_peers.simpleitk}
    found = [Peer(name, best(lambda f=tool: Cost.on_one_thread(f(*given)[1]), 1)) for name, tool in tools.items()]
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    return found


def rows():
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    for name in inputs.SIZES:
        study, zones = inputs.study(name), inputs.analysis(name).zones
        given = {"t2w": study.t2w, "dwi": study.dwi[min(study.dwi)], "gland": zones > 0}
        library, files = call(register, *given.values()), inputs.as_files(**given)
        by_command = command("register", files["t2w"], files["dwi"], "--mask", files["gland"], *inputs.output("t.h5"))
        nodes = desktop.loaded(zones, t2w=study.t2w, dwi=given["dwi"])
        logic = desktop.logic("ProstateCADRegistration")
        by_logic = call(logic.register, nodes["t2w"], nodes["dwi"], region=nodes["zones"])
        panel = desktop.panel("ProstateCADRegistration")
        desktop.fill(panel, image=nodes["t2w"], moving=nodes["dwi"], region=nodes["zones"])
        yield Row("Affine", name, library, by_command, by_logic, desktop.job(panel.job_bar), peers(*given.values()))
        yield Row("B-spline", name, call(register, *given.values(), method="bspline"))
    for contrast in ("diffusion", "dce"):
        pair = pairs.t2w(), pairs.moved(contrast), pairs.gland()
        yield Row("Affine", f"displaced phantom, {contrast}", call(register, *pair), peers=peers(*pair))
