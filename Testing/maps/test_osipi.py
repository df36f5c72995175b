"""The OSIPI DCE-DSC-MRI test results (Apache-2.0), every case at OSIPI's tolerances."""

import csv
import io
import itertools
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ProstateCADLib.maps.concentration import ratio_to_mmol_l
from ProstateCADLib.maps.input_function import InputFunction, parker, parker_blood_mmol_l
from ProstateCADLib.maps.relaxation import t1_map
from ProstateCADLib.maps.tofts import fit_tofts
from ProstateCADLib.study.study import FlipAngles
from Testing.maps.images import image, row


@pytest.fixture(scope="module")
def cases(data):
    def read(name, count):
        with zipfile.ZipFile(data / "reference/osipi_dce.zip") as archive:
            (member,) = (member for member in archive.namelist() if member.endswith(f"/{name}.csv"))
            text = archive.read(member).decode("utf-8-sig")
        rows = [
            {
                key.strip(): cell if key == "label" else np.array(cell.split(), float).squeeze()
                for key, cell in cells.items()
            }
            for cells in csv.DictReader(io.StringIO(text))
        ]
        assert len(rows) == count
        return rows

    return read


def test_concentration(cases):
    for case in cases("SI2Conc_data", 5):
        ratio = case["s"] / case["s"][1 : int(case["numbaselinepts"])].mean()
        found = ratio_to_mmol_l(ratio, 1000 * case["T1base"], 1000 * case["TR"], case["FA"], case["r1"])
        assert_allclose(found, case["conc"], atol=1e-5, rtol=1e-5, err_msg=case["label"])


@pytest.mark.parametrize(("name", "count"), [("ParkerAIF_ref", 1931), ("ParkerAIF_ref_with_delay", 1800)])
def test_parker(cases, name, count):
    for label, rows in itertools.groupby(cases(name, count), lambda case: case["label"]):
        minutes, blood, delay_s = np.array([(case["time"], case["Cb"], case["delay"]) for case in rows]).T
        times_s = np.round(60 * minutes, 9)
        for found in parker_blood_mmol_l(times_s - delay_s), parker(haematocrit=0).delayed(delay_s[0]).at(times_s):
            assert_allclose(found, blood, atol=1e-4, rtol=0.01, err_msg=label)


@pytest.mark.parametrize(("name", "count"), [("dce_DRO_data_tofts", 25), ("dce_DRO_data_extended_tofts", 15)])
def test_tofts(cases, name, count):
    for case in cases(name, count):
        fit = fit_tofts(case["C"][None], case["t"], InputFunction(case["ta"], case["ca"]), extended="vp" in case)
        assert_allclose(fit.ktrans_per_min, case["Ktrans"], atol=0.005, rtol=0.1, err_msg=case["label"])
        assert_allclose(fit.ve, case["ve"], atol=0.05, rtol=0, err_msg=case["label"])
        assert_allclose(fit.vp, case.get("vp", 0), atol=0.025, rtol=0, err_msg=case["label"])


@pytest.mark.parametrize(
    ("name", "count", "tr_to_ms", "r1_per_s"),
    [
        ("t1_brain_data", 76, 1000, lambda case: case["R1"]),
        ("t1_quiba_data", 45, 1000, lambda case: 1000 * case["R1"]),
        ("t1_prostate_data", 50, 1, lambda case: 1000 / case["T1 nonlinear"]),
    ],
)
def test_t1(cases, name, count, tr_to_ms, r1_per_s):
    for case in cases(name, count):
        images = {angle: image(signal) for angle, signal in zip(case["FA"], case["s"], strict=True)}
        found = row(t1_map(FlipAngles(images, tr_to_ms * case["TR"][0])).time_ms)
        assert_allclose(1000 / found, r1_per_s(case), atol=0.05, rtol=0.05, err_msg=case["label"])
