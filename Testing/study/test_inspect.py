import json

from Testing.study.scanners import PATIENT, SPOILED, Scanner, save
from Testing.study.small_study import SCAN, write_volumes


def test_inspect_shows_roles_reasons_and_every_series(tmp_path, command):
    scanner = Scanner("GE")
    t2w, dwi, adc = scanner.t2w(), scanner.dwi(), scanner.adc()
    phases = [scanner.series(10 + n, "lava", [(SCAN.phase(n), {})], **SPOILED) for n in range(3)]
    save(tmp_path, t2w, dwi, adc, *phases, scanner.t2w(number=1, description="3-plane loc"))
    status, output, _ = command("inspect", tmp_path, "--json")
    found = json.loads(output)
    expected = {"t2w": t2w, "adc": adc, "dwi": dwi, "dce": phases[0]}
    assert (status, found["b_values"]) == (0, [50, 800, 1400])
    assert found["series"] == {role: datasets[0].SeriesInstanceUID for role, datasets in expected.items()}
    assert found["selection"]["dce"]["sources"] == [phase[0].SeriesInstanceUID for phase in phases]
    assert [row["number"] for row in found["all_series"]] == [1, 4, 6, 7, 10, 11, 12]
    assert any("60 s per phase" in warning for warning in found["quality"])

    _, text, _ = command("inspect", tmp_path)
    for part in ("10-12", "localiser", "its pixels follow the diffusion decay", "b-values: 50, 800, 1400"):
        assert part in text
    assert not any(value in text + output for value in PATIENT.values())


def test_an_ambiguous_study_is_still_listed(tmp_path, command):
    write_volumes(tmp_path, a_t2w=SCAN.t2w(), b_t2w=SCAN.t2w())
    status, output, message = command("inspect", tmp_path)
    assert (status, "a_t2w.nii.gz" in output, "--t2w" in message) == (2, True, True)
    status, output, _ = command("inspect", tmp_path, "--t2w", "b_t2w.nii.gz", "--json")
    found = json.loads(output)
    assert (status, found["series"]) == (0, {"t2w": "b_t2w.nii.gz"})
    assert "needs diffusion images" in found["quality"][0]
