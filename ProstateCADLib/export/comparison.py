"""What has changed since the prior study, in sentences."""

from collections.abc import Iterator

from ProstateCADLib.export.contents import readers_category
from ProstateCADLib.export.wording import tidy
from ProstateCADLib.review.follow_up import changes
from ProstateCADLib.review.model import Finding, PriorLesion, Review


def comparison(review: Review) -> Iterator[str]:
    """Nothing without a prior study."""
    if review.prior is None:
        return
    if not review.prior.reviewed:
        yield "The prior lesions are the software's; no reader has confirmed them."
    if review.prior.warning:
        yield tidy(review.prior.warning)
    for change in (rows := changes(review)):
        if change.now:
            yield f"Lesion {change.now.number}: {_measured(change.before, change.now) if change.before else 'new'}."
        elif change.before:
            lesion = change.before.lesion
            yield f"Prior lesion {change.before.number} ({lesion.sector}, {lesion.diameter_mm:.0f} mm): not marked now."
    if not rows:
        yield "No lesion then or now."


def _measured(before: PriorLesion, now: Finding) -> str:
    old, new = before.lesion, now.lesion
    parts = [f"{old.diameter_mm:.0f} to {new.diameter_mm:.0f} mm", f"{old.volume_ml:.2f} to {new.volume_ml:.2f} mL"]
    if old.adc_mean and new.adc_mean:
        parts.append(f"ADC {old.adc_mean:.0f} to {new.adc_mean:.0f} µm²/s")
    if before.category and (category := readers_category(now)):
        parts.append(f"PI-RADS {before.category} to {category}")
    return "from " + ", ".join(parts)
