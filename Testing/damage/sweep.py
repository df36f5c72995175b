"""Damages every kind of input, and prints how the cases ended. The status is 1 if any ended badly.

python -m Testing.damage.sweep FOLDER --seed 1 --times 10 --only dicom zip
"""

import argparse
import os
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

ONE_THREAD = dict.fromkeys(("ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, in which inputs that end badly are kept")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--times", type=float, default=1, help="the number of cases, against the test suite's")
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help="how the kinds' names begin")
    options = parser.parse_args()
    os.environ.update(ONE_THREAD)  # threads would not survive a fork
    warnings.simplefilter("ignore")

    from Testing.damage import dicom, models, pathology, records, tables, volumes
    from Testing.damage.trial import GOOD_ENDS, try_target

    total = Counter()
    for target in (target for kind in (dicom, volumes, models, records, tables, pathology) for target in kind.TARGETS):
        if not target.name.startswith(tuple(options.only)):
            continue
        start, numbers = time.monotonic(), range(round(target.cases * options.times))
        ends = try_target(target, options.folder / target.name, options.seed, numbers)
        counts = Counter(end if end in GOOD_ENDS else "faults" for end in ends.values())
        print(f"{target.name}: {_listed(counts)} in {time.monotonic() - start:.1f} s", flush=True)
        for number, end in ends.items():
            if end not in GOOD_ENDS:
                print(f"    case {number}: {end}", flush=True)
        total += counts
    print(f"{total.total()} cases: {_listed(total)}")
    return int(total["faults"] > 0)


def _listed(counts):
    return ", ".join(f"{counts[end]} {end}" for end in ("right", "refused", "faults"))


if __name__ == "__main__":
    sys.exit(main())
