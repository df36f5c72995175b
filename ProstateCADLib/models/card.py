"""model.json: what a model is, what it needs, where it came from and how well it did."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Card:
    name: str
    method: str
    inputs: list[str]
    """Series roles."""
    preprocessing: dict[str, Any]
    thresholds: dict[str, float] = field(default_factory=dict)
    calibration: dict[str, Any] = field(default_factory=dict)
    field_strengths_t: list[float] = field(default_factory=list)
    """Empty when the training data did not say."""
    licence: str = "not stated"
    training_data: list[dict[str, str]] = field(default_factory=list)
    """Each source, with its credit and licence."""
    training: dict[str, Any] = field(default_factory=dict)
    """The command, and how much it saw."""
    figures: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2, ensure_ascii=False) + "\n"

    @classmethod
    def from_mapping(cls, stored: Mapping[str, Any]) -> "Card":
        """Entries of a user's own are allowed, and ignored."""
        return cls(**{entry.name: stored[entry.name] for entry in fields(cls) if entry.name in stored})
