"""What the node remembers of a study that it has answered and deleted: digests only."""

import json
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Receipt:
    models: str
    images: frozenset[str]
    """The MR images that were analysed together."""

    def answers(self, images: Set[str], models: str) -> bool:
        return not images or (images <= self.images and models == self.models)

    def to_bytes(self) -> bytes:
        return json.dumps({"models": self.models, "images": sorted(self.images)}).encode()


def read_receipt(path: Path) -> Receipt | None:
    try:
        stored = json.loads(path.read_bytes())
        return Receipt(stored["models"], frozenset(stored["images"]))
    except (FileNotFoundError, ValueError, KeyError, TypeError):  # at worst the study is analysed once more
        return None
