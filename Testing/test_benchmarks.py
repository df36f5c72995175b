"""The benchmarks' harness; never their times."""

import pkgutil
import sys

import pytest

from Testing.benchmarks import speed
from Testing.benchmarks.harness import page
from Testing.benchmarks.harness.page import Peer, Row
from Testing.benchmarks.harness.timing import Cost, process


def test_each_benchmark_has_its_place_on_the_page():
    assert set(page.blocks()) == {page.HARDWARE, *(found.name for found in pkgutil.iter_modules(speed.__path__))}


def test_a_table_gives_the_lesser_speed_up_and_no_empty_column():
    peer = Peer("other", Cost(elapsed_s=12, cpu_s=12), "command")
    row = Row("Read", "a zip", Cost(0.0123, 0.01), Cost(elapsed_s=2, cpu_s=4, peak_mb=1234), peers=[peer])
    assert page.table([row]).splitlines()[::2] == [
        "| Task | Input | Library | Command | Memory | Peer | Speed-up |",
        "| Read | a zip | 12 ms | 2.0 s | 1,234 MB | other, 12 s | 3.0× (command) |",
    ]


def test_writing_one_table_leaves_the_rest_of_the_page(tmp_path):
    text = "a\n<!-- benchmark: maps -->\n\n{}\n\n<!-- end -->\nb\n<!-- benchmark: maps_2 -->\nkept\n<!-- end -->\n"
    (path := tmp_path / "page.md").write_text(text.format("old"))
    page.write("maps", r"new \1", path)
    assert path.read_text() == text.format(r"new \1")


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks are for Linux")
def test_a_process_is_charged_its_own_memory_and_its_failure_is_no_timing():
    _ours = b"x" * 200_000_000
    assert 100 < process(sys.executable, "-c", "b'x' * 100_000_000", budget_s=0).peak_mb < 150
    with pytest.raises(AssertionError, match="broken"):
        process(sys.executable, "-c", "raise SystemExit('broken')")
