"""A lesion's risk as text, as JSON, and as a point on the ROC curve."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING

from ProstateCADLib.evaluation.estimates import Estimate
from ProstateCADLib.evaluation.plots.canvas import COLOURS, panels, unit_square
from ProstateCADLib.evaluation.plots.curves import ROC_AXES
from ProstateCADLib.prediction.calculator.inputs import INPUTS, listed
from ProstateCADLib.prediction.calculator.risk import Risk
from ProstateCADLib.prediction.calculator.verdict import RULE_ERROR_RATE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOTICE = "For research; not a medical device."


def risk_to_text(risk: Risk) -> str:
    found, rows = risk.verdict, f"{risk.row}s"
    tp, fn, tn, fp = found.counts.counts
    if found.call == "positive":
        kind = "Positive"
        errors = f"{fp} of {fp + tn} {rows} without {risk.outcome} scored this high"
        predictive = f"{tp} of {tp + fp} {rows} that scored this high had it"
    else:
        kind = "Negative"
        errors = f"{fn} of {fn + tp} {rows} with {risk.outcome} scored this low"
        predictive = f"{tn} of {tn + fn} {rows} that scored this low did not have it"
    ratio = found.likelihood_ratio
    lines = {
        "Score (estimated chance)": f"{risk.score:.3f}; the call is positive from {found.threshold:.3f}",
        f"False-{found.call} rate": f"{_shown(found.error_rate, '.1%')}: {errors}",
        f"{kind} predictive value": f"{_shown(found.predictive_value, '.1%')}: {predictive}",
        f"{kind} likelihood ratio": _shown(ratio, ".3f" if ratio.value < 1 else ".2f").replace("inf", "infinite"),
        "Sensitivity at this score": _shown(found.sensitivity, ".1%"),
        "Specificity at this score": _shown(found.specificity, ".1%"),
        "AUC with these inputs": _shown(risk.auc, ".3f"),
        "Inputs used": ", ".join(f"{INPUTS[n].label} {INPUTS[n].shown(v)}" for n, v in risk.inputs_used.items()),
        "Model": f"{risk.model}; licence: {risk.licence}",
    }
    basis = (
        f"Figures, with 95% intervals, are from cross-validation on {tp + fn + tn + fp} {rows}, "
        f"{(tp + fn) / (tp + fn + tn + fp):.0%} with {risk.outcome}. Predictive values hold at that prevalence."
    )
    width = max(map(len, lines))
    table = [f"  {name:{width}}  {text}" for name, text in lines.items()]
    return "\n".join([headline(risk), *table, "", *risk.notes, basis, NOTICE])


def headline(risk: Risk) -> str:
    found = risk.verdict
    rule = f"Rules it {found.rule}, at under {RULE_ERROR_RATE:.0%} false {found.call}s" if found.rule else None
    return f"{found.call.capitalize()} for {risk.outcome}. {rule or 'Rules it neither in nor out'}."


def risk_to_json(risk: Risk) -> str:
    content = asdict(risk)
    del content["curve"]
    curve = {"sensitivity": risk.curve.sensitivity.tolist(), "specificity": risk.curve.specificity.tolist()}
    stored = content.pop("verdict") | content | {"notice": NOTICE, "roc_curve": curve}
    finite = json.loads(json.dumps(stored), parse_constant=lambda _: None)  # JSON has no infinity
    return json.dumps(finite, indent=2)


def risk_plot(risk: Risk) -> Figure:
    figure, (axes,) = panels(size=(5.4, 5.8))
    found, curve = risk.verdict, risk.curve
    shade = {"alpha": 0.15, "linewidth": 0}
    axes.axvspan(0, RULE_ERROR_RATE, color=COLOURS[1], label=f"Under {RULE_ERROR_RATE:.0%} false positives", **shade)
    axes.axhspan(
        1 - RULE_ERROR_RATE, 1, color=COLOURS[2], label=f"Under {RULE_ERROR_RATE:.0%} false negatives", **shade
    )
    axes.plot(1 - curve.specificity, curve.sensitivity, label=f"AUC {_shown(risk.auc, '.3f')}")
    point = 1 - found.specificity.value, found.sensitivity.value
    axes.plot(*point, "o", color="black", markersize=9, label=f"This {risk.row}, score {risk.score:.3f}")
    unit_square(axes, *ROC_AXES)
    axes.set_title(headline(risk).replace(". ", ".\n"), fontsize="medium")
    axes.legend(loc="lower right", fontsize="small")
    caption = f"From {listed(risk.inputs_used)}; cross-validated on {sum(found.counts.counts)} {risk.row}s."
    figure.supxlabel(f"{textwrap.fill(caption, 85)}\n{NOTICE}", fontsize="x-small")
    return figure


def _shown(estimate: Estimate, style: str) -> str:
    value = format(estimate.value, style)
    return value if estimate.low is None else f"{value} ({estimate.low:{style}} to {estimate.high:{style}})"
