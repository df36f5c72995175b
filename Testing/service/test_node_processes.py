"""The node in real processes: kills, crashes, and real studies through a real PACS."""

import logging
import os
import pickle
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pydicom import uid

from ProstateCADLib.service.node import answer, node
from ProstateCADLib.service.node.config import read_config
from Testing.resources import ROOT
from Testing.service.batch_cases import InlineWorker
from Testing.service.hospital import make_study, send, tally, tally_of
from Testing.service.orthanc import running_orthanc
from Testing.service.waiting import LOOPBACK, held_port, until

SETTINGS = """
spool = "spool"
port = {port}
quiet_s = 0.3
reserve_mb = 1
callers = [{{ae_title = "PACS", host = "127.0.0.1"}}]
pacs = {{ae_title = "PACS", host = "127.0.0.1", port = {pacs_port}}}
tls = {{certificate = '{keys}/node.crt', key = '{keys}/node.key', authorities = '{keys}/pacs.crt'}}
"""


def is_empty(spool):
    return not any(spool.glob("studies/*")) and not any(spool.glob("scratch/[!w]*"))


def test_killed_at_every_step_it_loses_and_doubles_nothing(config, archive, tmp_path):
    (tmp_path / "config").write_bytes(pickle.dumps(config))
    (tmp_path / "deaths").touch()
    command = [sys.executable, "-m", "Testing.service.mortal_node", tmp_path / "config"]
    nodes = subprocess.Popen(command, cwd=ROOT, start_new_session=True, stderr=subprocess.DEVNULL)
    study = make_study()
    unsent = list(study)

    def resume_sending():  # as a scanner does: what was acknowledged is never sent again
        statuses = send(config.port, unsent)
        unsent[:] = [image for image, status in zip(unsent, statuses, strict=True) if status != 0]
        return not unsent

    try:
        until(resume_sending)
        until(lambda: is_empty(config.spool) or nodes.poll() is not None)
        assert nodes.poll() is None
    finally:
        os.killpg(nodes.pid, signal.SIGKILL)
        nodes.wait()
    print(deaths := (tmp_path / "deaths").read_text())
    for step in ("scratch/* studies/*/new", "new/*.mr studies/*/images", "answer studies/*/outbox", "outbox/sr.dcm"):
        assert step in deaths
    assert all(step in deaths for step in ("socket.connect", "receipt.json receipts/*", "studies/* scratch/*"))
    objects = {dataset.SOPInstanceUID: dataset for dataset in archive.received}
    assert sorted(one.SOPClassUID for one in objects.values()) == [uid.SegmentationStorage, uid.ComprehensiveSRStorage]
    assert all(dataset == objects[dataset.SOPInstanceUID] for dataset in archive.received)
    assert all(dataset.ImageComments.startswith(tally_of(study)) for dataset in archive.received)


def test_an_analysis_that_crashes_or_hangs_stops_neither_the_listener_nor_other_studies(
    config, archive, monkeypatch, caplog, capfd
):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr("ProstateCADLib.service.node.analyst.TRIES", 1)
    with node.running_node(config, tally):
        for number, order in enumerate(["crash", "bug", "sound"]):
            assert send(config.port, make_study(number, StudyDescription=order)) == [0] * 4
        until(lambda: is_empty(config.spool))
    with node.running_node(replace(config, time_limit_s=0.1), tally):
        send(config.port, make_study(3, StudyDescription="hang"))
        until(lambda: "it took over 0.1 s" in caplog.text)
    notices = {one.PatientID for one in archive.received if one.ImageComments.endswith(answer.CRASHED)}
    assert (notices, archive.comments().count(tally_of(make_study(2)))) == ({"MRN-0", "MRN-1"}, 2)
    assert "crashed or ran out of memory" in caplog.text
    assert "Mustermann" not in caplog.text + "".join(capfd.readouterr())


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    """Orthanc, and the settings of a node that it knows. They speak TLS both ways."""
    folder = tmp_path_factory.mktemp("site")
    with held_port() as port, running_orthanc(folder / "orthanc", port, certificates) as orthanc:
        (folder / "node.toml").write_text(SETTINGS.format(port=port, pacs_port=orthanc.port, keys=certificates))
        yield orthanc, folder / "node.toml"


def upload(orthanc, images, tmp_path):
    stored = []
    for image in images:
        image.save_as(tmp_path / "image", enforce_file_format=True)
        stored.append(orthanc.call("/instances", (tmp_path / "image").read_bytes())["ID"])
    return stored


def test_fetch_and_late_images_get_the_whole_study_from_the_pacs(site, command, monkeypatch, tmp_path):
    (orthanc, settings), analysed = site, []
    config, study = read_config(settings), make_study(series=(1, 2, 3), AccessionNumber="A1")
    monkeypatch.setattr(node, "Worker", InlineWorker)

    def counting(request):
        analysed.append(len(list(request.images.iterdir())))
        return {name: replace_series(one) for name, one in tally(request).items()}

    def replace_series(dataset):
        dataset.SeriesInstanceUID = dataset.SOPInstanceUID
        return dataset

    shared = [make_study(number, AccessionNumber="SHARED")[0] for number in (2, 3)]
    upload(orthanc, study[:4] + shared, tmp_path)
    for accession, status, cause in [
        ("A*", 2, "one whole accession number"),
        ("A2", 2, "no study with this accession number"),
        ("SHARED", 2, "2 patients"),
        ("A1", 1, "Check that `prostatecad serve` runs"),
    ]:
        outcome = command("fetch", accession, "--config", settings)
        assert (outcome[0], cause in outcome[2]) == (status, True)
    with node.running_node(config, counting):
        for _ in range(2):
            assert command("fetch", "A1", "--config", settings)[0] == 0
            until(lambda: is_empty(config.spool))
        orthanc.call("/modalities/node/store", upload(orthanc, study[4:], tmp_path))
        until(lambda: is_empty(config.spool))
    assert analysed == [4, 4, 6]


def test_a_real_study_comes_back_with_its_results_once(site, data, tmp_path):
    orthanc, settings = site
    spool, log = settings.with_name("spool"), tmp_path / "log"
    (study,) = {
        one["ParentStudy"] for one in orthanc.call("/instances", (data / "studies" / "ProstateX-0002.zip").read_bytes())
    }
    studies = orthanc.call("/studies")
    with log.open("w") as stream:
        server = subprocess.Popen(
            [sys.executable, "-m", "ProstateCADLib", "serve", "--config", settings], stderr=stream, cwd=ROOT
        )
    try:
        until(lambda: f"listens on {LOOPBACK}" in log.read_text())
        seen = []
        for _ in range(2):  # the second time, the study holds our results
            orthanc.call("/modalities/node/store", [study])
            until(lambda: is_empty(spool))
            seen.append(orthanc.results(study))
    finally:
        server.terminate()
        assert server.wait() == 0
    print(log.read_text())
    assert seen[0] == seen[1]
    assert orthanc.call("/studies") == studies
    assert log.read_text().count("analysing") == 1
    assert not any(secret in log.read_text() for secret in ("ProstateX", "1.3.6.1", "t2_tse", str(spool)))
    objects = {one.Modality: one for one in (orthanc.call(f"/instances/{ids[0]}/file") for _, ids in seen[0])}
    assert (len(seen[0]), objects.keys() >= {"SEG", "SR", "RTSTRUCT", "DOC"}) == (6, True)
    assert {one.PatientID for one in objects.values()} == {"ProstateX-0002"}
    lesion = next(roi.ROINumber for roi in objects["RTSTRUCT"].StructureSetROISequence if "1" in roi.ROIName)
    contours = next(one for one in objects["RTSTRUCT"].ROIContourSequence if one.ReferencedROINumber == lesion)
    points = np.concatenate([np.reshape(one.ContourData, (-1, 3)) for one in contours.ContourSequence])
    assert np.linalg.norm(points.mean(axis=0) - (-27.0, 41.5, -26.0)) < 10  # where PROSTATEx's biopsy found cancer
