"""The cost of a call or of a process."""

import json
import resource
import subprocess
import sys
import time
from dataclasses import dataclass

MOST_RUNS = 5
once = False

# A process's peak memory starts from its parent's, so a small process stands between the two.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
print([time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6])
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Cost:
    elapsed_s: float
    cpu_s: float
    peak_mb: float | None = None
    pause_s: float | None = None
    """The longest work of Slicer's own thread between two turns of its event loop."""

    @classmethod
    def on_one_thread(cls, cpu_s):
        return cls(cpu_s, cpu_s)

    def __str__(self):
        return f"{self.elapsed_s:.3g} s ({self.cpu_s:.3g} CPU)" + (f" {self.peak_mb:.0f} MB" if self.peak_mb else "")


def cpu_s():
    """Of this process, and of its children that have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def best(measure, budget_s):
    """The quickest of up to five runs; none starts once `budget_s` is spent."""
    costs = [measure()]
    while not once and len(costs) < MOST_RUNS and sum(cost.elapsed_s for cost in costs) < budget_s:
        costs.append(measure())
    return min(costs, key=lambda cost: cost.elapsed_s)


def single(work, *arguments, **options):
    began, before = time.perf_counter(), cpu_s()
    work(*arguments, **options)
    return Cost(time.perf_counter() - began, cpu_s() - before)


def call(work, *arguments, **options):
    return best(lambda: single(work, *arguments, **options), 1.5)


def process(*arguments, budget_s=1.0):
    """From start to exit."""

    def measure():
        launch = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *map(str, arguments)]
        ended = subprocess.run(launch, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return Cost(*json.loads(ended.stdout))

    return best(measure, budget_s)


def command(*arguments, **options):
    return process(sys.executable, "-m", "ProstateCADLib", *arguments, **options)
