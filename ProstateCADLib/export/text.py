"""A Summary in a few lines, for a terminal."""

from ProstateCADLib.analysis import Summary
from ProstateCADLib.export.result_json import NOTICE


def summary_to_text(summary: Summary) -> str:
    lines = ["Synthetic phantom: no patient's images."] if summary.synthetic else []
    density = summary.psa_density_ng_ml_ml
    lines.append(
        f"Gland {summary.gland_volume_ml:.0f} mL" + ("" if density is None else f", PSA density {density:.2f}")
    )
    lines.append(f"Case score {summary.case_score:.2f} (a lesion is marked from {summary.lesion_threshold:.2f})")
    for number, lesion in enumerate(summary.lesions, 1):
        adc = "missing" if lesion.adc_mean is None else f"{lesion.adc_mean:.0f}"
        lines.append(
            f"Lesion {number}: score {lesion.score:.2f}, {lesion.sector}, {lesion.diameter_mm:.0f} mm, ADC {adc}"
        )
    if not summary.lesions:
        lines.append("No lesion reaches the threshold.")
    lines += [f"Warning: {warning}" for warning in summary.quality]
    return "\n".join([*lines, NOTICE])
