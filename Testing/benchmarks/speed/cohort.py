"""Sixty studies: two workers against one, and a run that is killed halfway. All three must write the same."""

import json
import time

from pydicom import dcmread

from Testing.benchmarks.harness import inputs
from Testing.benchmarks.harness.batches import batch_command, cohort_of, count_done, start
from Testing.benchmarks.harness.page import Row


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


def rows(count=60):
    cohort, size = cohort_of(count), f"{count} studies"
    one, two, resumed = (inputs.new_folder() for _ in range(3))
    yield Row("One worker", size, command=batch_command(cohort, one, 1))
    yield Row("Two workers", size, command=batch_command(cohort, two, 2))
    yield Row("Nothing left to do", size, command=batch_command(cohort, two, 2))
    process = start(cohort, resumed, 2)
    while process.poll() is None and count_done(resumed) < count / 2:
        time.sleep(0.05)
    process.kill()
    process.wait()
    yield Row("Resumed after a kill", f"{count - count_done(resumed)} left", command=batch_command(cohort, resumed, 2))
    assert outputs(one) == outputs(two) == outputs(resumed)
