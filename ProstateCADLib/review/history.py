"""Undo and redo, with every step saved before it counts."""

from collections import deque
from collections.abc import Callable, Hashable

from ProstateCADLib.review.model import Review

MOST_STEPS = 500


class History:
    def __init__(self, review: Review, save: Callable[[Review], None]) -> None:
        """If `save` raises, the step is not taken."""
        self.review, self._save = review, save
        self._past: deque[Review] = deque(maxlen=MOST_STEPS)
        self._future: list[Review] = []
        self._run: Hashable = None

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def record(self, review: Review, run: Hashable = None) -> None:
        """Steps in a row with one `run`, such as the letters of a comment, are undone together."""
        if review == self.review:
            return
        self._save(review)
        if run is None or run != self._run:
            self._past.append(self.review)
        self.review, self._run, self._future = review, run, []

    def undo(self) -> None:
        if self._past:
            self._save(self._past[-1])
            self._future.append(self.review)
            self.review, self._run = self._past.pop(), None

    def redo(self) -> None:
        if self._future:
            self._save(self._future[-1])
            self._past.append(self.review)
            self.review, self._run = self._future.pop(), None
