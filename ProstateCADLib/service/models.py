"""The models that a batch or the node works with."""

from pathlib import Path

from ProstateCADLib.digests import digest


def models_digest(model: str | Path | None, zones_model: Path | None) -> str:
    """Of the cards too, which hold the thresholds. A model that cannot be used is refused here, before any study."""
    from ProstateCADLib.models.model import load_model, shipped_model
    from ProstateCADLib.prediction.detectors import load_detector

    models = load_detector(model).model, load_model(zones_model) if zones_model else shipped_model("zones")
    return digest([(one.label, one.card.to_json()) for one in models])
