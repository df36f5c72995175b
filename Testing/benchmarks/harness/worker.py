"""The process in which one feature is measured."""

import importlib
import os

from Testing.benchmarks.harness import timing


def rows_of(name, scratch, once):
    from Testing.benchmarks.harness import inputs

    inputs.scratch, timing.once = scratch, once
    os.environ["PROSTATECAD_REVIEWS"] = str(scratch / "reviews")  # else the user's own folder
    rows = []
    for row in importlib.import_module(f"Testing.benchmarks.speed.{name}").rows():
        print(row, flush=True)
        rows.append(row)
    return rows
