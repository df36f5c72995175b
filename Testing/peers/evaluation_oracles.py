"""Runs in the `evaluation` peer: other libraries' answers, as JSON, for the arrays in an .npz file or a folder."""

import contextlib
import json
import sys
import time

import numpy as np


def detection(arrays):
    from picai_eval import evaluate

    metrics = evaluate(list(arrays["detections"]), list(arrays["truths"]), num_parallel_calls=1)
    lesions = [sorted(map(list, metrics.lesion_results[case])) for case in range(len(arrays["truths"]))]
    at_rates = [metrics.lesion_TPR_at_FPR(rate) for rate in arrays["rates"]]
    return {"ap": metrics.AP, "auroc": metrics.auroc, "lesions": lesions, "sensitivity": at_rates}


def statistics(arrays):
    import pandas
    import pingouin
    from medpy.metric import binary
    from statsmodels.stats.inter_rater import cohens_kappa
    from statsmodels.stats.multitest import multipletests

    kappas = [cohens_kappa(arrays["counts"], wt=weights) for weights in (None, "linear", "quadratic")]
    long = [(target, rater, value) for (target, rater), value in np.ndenumerate(arrays["ratings"])]
    icc = pingouin.intraclass_corr(pandas.DataFrame(long, columns=["t", "r", "x"]), "t", "r", "x")
    first, second, spacing = arrays["first"], arrays["second"], arrays["spacing"]
    columns = arrays["ratings"].T
    p_values = [
        pingouin.ttest(columns[a], columns[b], paired=True)["p-val"].iloc[0] for a, b in ((0, 1), (0, 2), (1, 2))
    ]
    return {
        "kappa": [[one.kappa, one.kappa_low, one.kappa_upp] for one in kappas],
        "icc": [[value, *limits] for value, limits in zip(icc["ICC"], icc["CI95%"], strict=True)],
        "dice": binary.dc(first, second),
        "distances": [measure(first, second, spacing) for measure in (binary.hd, binary.hd95, binary.assd)],
        "adjusted": list(multipletests(p_values, method="fdr_bh")[1]),
    }


def timed_detection(folder, workers):
    from picai_eval import evaluate_folder

    began, start = time.perf_counter(), time.process_time()
    evaluate_folder(folder, num_parallel_calls=int(workers), verbose=0)
    return {"elapsed_s": time.perf_counter() - began, "cpu_s": time.process_time() - start}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        if sys.argv[1] == "timed":
            answer = timed_detection(*sys.argv[2:])
        else:
            with np.load(sys.argv[1]) as given:
                answer = {"detection": detection, "statistics": statistics}[sys.argv[2]](given)
    print(json.dumps(answer, default=float))
