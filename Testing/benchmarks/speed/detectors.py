"""Each shipped detector, from images and their zones to lesions."""

from ProstateCADLib.maps.diffusion import diffusion_maps
from ProstateCADLib.pipeline import analyze
from ProstateCADLib.prediction.names import SHIPPED_DETECTORS
from ProstateCADLib.study.study import Study
from Testing.benchmarks.harness import desktop, inputs
from Testing.benchmarks.harness.page import Row
from Testing.benchmarks.harness.timing import call, command


def rows():
    for name in inputs.SIZES:
        study, zones = inputs.study(name), inputs.analysis(name).zones
        maps = diffusion_maps(study)
        images = {"t2w": study.t2w, "adc": maps.adc, "hbv": maps.high_b}
        files = inputs.as_files(**images)["t2w"].parent, "--zones", inputs.as_files(zones=zones)["zones"]
        for model in SHIPPED_DETECTORS:
            library = call(analyze, Study(**images), zones=zones, model=model)
            if name == inputs.LARGE and model != "default":  # what the interfaces add is the same for each
                yield Row(f"`{model}`", name, library)
                continue
            by_command = command("analyze", *files, "--model", model, *inputs.output())
            nodes = desktop.loaded(zones, **images)
            t2w = nodes.pop("t2w")
            logic = call(desktop.logic("ProstateCADPrediction").predict, t2w, **nodes, model=model)
            nodes = desktop.loaded(zones, **images)
            panel = desktop.panel("ProstateCADPrediction")
            desktop.fill(panel, image=nodes.pop("t2w"), **nodes, **{"detector.name": model})
            yield Row(f"`{model}`", name, library, by_command, logic, desktop.job(panel.job_bar))
