"""Two workers against one, and memory along the way: python -m Testing.benchmarks.batch [--studies N] [--kill]

The cohort repeats the six real DICOM studies. --kill adds a run that is killed halfway and restarted.
"""

import argparse
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from pydicom import dcmread

from Testing.resources import DATA


def start(cohort, out, workers):
    command = [sys.executable, "-m", "ProstateCADLib", "batch", cohort, "-o", out, "--workers", str(workers)]
    return psutil.Popen(command, stdout=subprocess.DEVNULL)


def count_done(out):
    return len(list(out.glob("[!.]*/result.json")))


def measure(cohort, out, workers, count):
    """Prints the time, and the peak of all processes' memory in each third of the cohort."""
    began, before, peaks = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN), [0, 0, 0]
    process = start(cohort, out, workers)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            third = min(2, 3 * count_done(out) // count)
            used = sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
            peaks[third] = max(peaks[third], used)
        time.sleep(0.2)
    seconds, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert (process.returncode, count_done(out)) == (0, count)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    memory = ", ".join(f"{peak / 2**20:.0f}" for peak in peaks)
    print(f"--workers {workers}: {seconds:6.1f} s, {cpu_s:6.1f} s of CPU; peak MB by thirds of the cohort: {memory}")
    return seconds


def outputs(out):
    """All but the clock times, and batch.json, which has digests of the files that hold them."""
    found = {}
    for file in [*out.glob("*.csv"), *out.glob("[!.]*/**/*.*")]:
        if file.name == "result.json":
            found[file.relative_to(out)] = json.loads(file.read_bytes()) | {"timings_s": None}
        elif file.suffix == ".dcm":
            found[file.relative_to(out)] = hash(
                repr([one.value for one in dcmread(file).iterall() if one.VR not in ("DA", "TM", "SQ")])
            )
        elif file.name != "batch.json":
            found[file.relative_to(out)] = hash(file.read_bytes())
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=60)
    parser.add_argument("--kill", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cohort, one, two, resumed = (Path(scratch, name) for name in ("cohort", "one", "two", "resumed"))
        cohort.mkdir()
        studies = itertools.cycle(sorted((DATA / "studies").glob("ProstateX-????.zip")))
        for number in range(options.studies):
            (cohort / f"{number:04}.zip").symlink_to(next(studies))
        ratio = measure(cohort, one, 1, options.studies) / measure(cohort, two, 2, options.studies)
        print(f"Two workers are {ratio:.2f} times as fast. Same outputs: {outputs(one) == outputs(two)}")
        print("With nothing left to do:")
        measure(cohort, two, 2, options.studies)
        if options.kill:
            process = start(cohort, resumed, 2)
            while process.poll() is None and count_done(resumed) < options.studies / 2:
                time.sleep(0.05)
            process.kill()
            process.wait()
            print(f"Killed after {count_done(resumed)} studies, and restarted:")
            measure(cohort, resumed, 2, options.studies)
            print(f"Same outputs: {outputs(resumed) == outputs(two)}")


if __name__ == "__main__":
    main()
