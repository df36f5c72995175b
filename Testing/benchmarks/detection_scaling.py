"""The memory of one fit, on the labelled crops and on 210 copies of them.

python -m Testing.benchmarks.detection_scaling CACHE [METHOD]
"""

import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

from ProstateCADLib.prediction.training.cache import Cache
from ProstateCADLib.prediction.training.examples import Example
from ProstateCADLib.prediction.training.fitting import fit
from ProstateCADLib.prediction.training.learners import learner_for
from ProstateCADLib.prediction.training.preparation import prepare
from ProstateCADLib.progress import silent
from ProstateCADLib.study.cohort import read_cohort
from Testing.resources import DATA


def main(folder, method="two-stage"):
    learner, cases = learner_for(method), [case for case in read_cohort(DATA / "lesions") if not case.disputed]
    prepared = prepare(cases, learner, Cache(Path(folder)), silent).examples
    for count in (len(prepared), 210):
        examples = []
        for number in range(count):
            one = prepared[number % len(prepared)]
            case = replace(one.case, name=str(number), patient=str(number))
            examples.append(Example.of(case, one.load, list(one.names), count))
        start = time.process_time()
        fit(learner, examples, 0)
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{count} cases: {time.process_time() - start:.0f} CPU seconds, {peak_gb:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
