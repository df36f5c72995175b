import io
import sys

from ProstateCADLib.cli.main import main
from Testing.study.small_study import SCAN, write_volumes


def test_without_a_command_the_help_says_where_to_begin(command):
    status, _, error = command()
    assert status == 2 and "analyze" in error and "prostatecad demo" in error


def test_a_pipe_in_a_windows_code_page_takes_any_letters(tmp_path, monkeypatch):
    write_volumes(tmp_path, 前立腺_t2w=SCAN.t2w())
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(piped := io.BytesIO(), "cp1252"))
    assert main(["inspect", str(tmp_path)]) == 0
    assert rb"\u524d\u7acb\u817a_t2w" in piped.getvalue()
