"""Zones by the network, beside lavlab-taps, and by atlases, beside elastix."""

import shutil

from ProstateCADLib.segmentation.atlas.cohort import read_atlases, read_t2w
from ProstateCADLib.segmentation.zones import segment_zones
from Testing.benchmarks import segmentation_elastix
from Testing.benchmarks.harness import desktop, inputs
from Testing.benchmarks.harness.open_chain import taps
from Testing.benchmarks.harness.page import Peer, Row
from Testing.benchmarks.harness.timing import Cost, call, command, single


def interfaces(t2w, **options):
    """The command, the Logic and the panel."""
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    by_command = command("segment", inputs.as_files(t2w=t2w)["t2w"].parent, *flags, *inputs.output("zones.nii.gz"))
    node = desktop.loaded(t2w=t2w)["t2w"]
    logic = call(desktop.logic("ProstateCADSegmentation").segment, node, **options)
    panel = desktop.panel("ProstateCADSegmentation")
    desktop.fill(panel, image=node, **{name: str(value) for name, value in options.items()})
    return by_command, logic, desktop.job(panel.job_bar)


def by_atlases(cases, t2w, *, everywhere):
    cohort, atlases, size = inputs.new_folder(), [], f"{len(cases)} atlases"
    for case in cases:
        shutil.copytree(case.folder, cohort / case.name, copy_function=shutil.copyfile)
    yield Row("Preparing atlases", size, single(lambda: atlases.extend(read_atlases(cohort))))
    peer = Peer("with elastix", Cost.on_one_thread(segmentation_elastix.by_elastix(t2w, atlases)[1]))
    yield Row("`atlas-c`, prepared", size, call(segment_zones, t2w, method="atlas-c", atlas=atlases), peers=[peer])
    if everywhere:
        yield Row("`atlas-c`, with preparing", size, None, *interfaces(t2w, method="atlas-c", atlas=cohort))


def rows():
    for name in inputs.SIZES:
        t2w = inputs.study(name).t2w
        peers = [Peer("lavlab-taps", taps(name)[0], "command")] if name == inputs.SMALL else []
        yield Row("Network", name, call(segment_zones, t2w), *interfaces(t2w), peers)
    *cases, target = segmentation_elastix.cases_of(segmentation_elastix.SITES[0])
    for count in (2, 20):
        yield from by_atlases(cases[:count], read_t2w(target), everywhere=count == 2)
