"""A real PACS on loopback, with its own settings and storage."""

import io
import json
import os
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from pydicom import dcmread

from Testing.service.waiting import LOOPBACK, held_port, until

PROGRAM = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")


class Orthanc:
    def __init__(self, port, http_port):
        self.port, self._url = port, f"http://{LOOPBACK}:{http_port}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, path, body=None):
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        with self._opener.open(self._url + path, data, timeout=90) as response:
            content = response.read()
        return dcmread(io.BytesIO(content)) if path.endswith("/file") else json.loads(content)

    def is_up(self):
        with suppress(OSError):
            return self.call("/system")

    def results(self, study):
        """Our series in a study, by description."""
        series = self.call(f"/studies/{study}/series")
        ours = [one for one in series if one["MainDicomTags"].get("Manufacturer") == "ProstateCAD"]
        return [(one["MainDicomTags"]["SeriesDescription"], one["Instances"]) for one in ours]


@contextmanager
def running_orthanc(folder, node_port, certificates=None):
    if not (PROGRAM and shutil.which("cc")):
        pytest.skip("needs the Debian packages orthanc and build-essential")
    folder.mkdir()
    shim = folder / "loopback_only.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, Path(__file__).with_name("loopback_only.c")], check=True)
    with held_port() as port, held_port() as http_port, (folder / "log").open("w") as log:
        node = {"AET": "PROSTATECAD", "Host": LOOPBACK, "Port": node_port, "UseDicomTls": bool(certificates)}
        settings = {
            "StorageDirectory": str(folder / "storage"),
            "IndexDirectory": str(folder / "storage"),
            "SyncStorageArea": False,
            "HttpPort": http_port,
            "HttpThreadsCount": 2,
            "RemoteAccessAllowed": False,
            "DicomAet": "PACS",
            "DicomPort": port,
            "DicomAlwaysAllowStore": False,
            "DicomModalities": {"node": node},
            "Plugins": [],
        }
        if certificates:
            settings |= {
                "DicomTlsEnabled": True,
                "DicomTlsCertificate": str(certificates / "pacs.crt"),
                "DicomTlsPrivateKey": str(certificates / "pacs.key"),
                "DicomTlsTrustedCertificates": str(certificates / "node.crt"),
            }
        (folder / "orthanc.json").write_text(json.dumps(settings))
        environment = os.environ | {"LD_PRELOAD": str(shim), "TCP_NODELAY": "1"}
        process = subprocess.Popen([PROGRAM, folder / "orthanc.json"], env=environment, stdout=log, stderr=log)
        try:
            orthanc = Orthanc(port, http_port)
            until(lambda: process.poll() is not None or orthanc.is_up())
            assert process.poll() is None, (folder / "log").read_text()
            assert {one.laddr.ip for one in psutil.Process(process.pid).net_connections()} == {LOOPBACK}
            yield orthanc
        finally:
            process.kill()
            process.wait()
