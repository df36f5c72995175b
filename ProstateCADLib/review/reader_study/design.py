"""Who reads which cases, in what order and with what help."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args

from ProstateCADLib.errors import InputError

Mode = Literal["unassisted", "concurrent", "first-reader", "second-reader"]
MODES: tuple[Mode, ...] = get_args(Mode)
DEFAULT_WASHOUT_DAYS = 30.0
MOST_READERS, MOST_BLOCKS, LONGEST_WASHOUT_DAYS = 200, 50_000, 3650


@dataclass(frozen=True)
class Reader:
    name: str
    experience: str = ""


@dataclass(frozen=True)
class Plan:
    readers: tuple[Reader, ...]
    modes: tuple[Mode, ...] = ("unassisted", "concurrent")
    """One session for each, in this order."""
    readers_per_case: int | None = None
    """Fewer than all make a balanced incomplete block design."""
    washout_days: float = DEFAULT_WASHOUT_DAYS
    counterbalanced: bool = False
    """Each reader starts one mode later than the last."""
    seed: int | None = None

    def __post_init__(self) -> None:
        names = [reader.name.strip().casefold() for reader in self.readers]
        if not 0 < len(names) <= MOST_READERS or not all(names) or len(set(names)) < len(names):
            raise InputError(f"Give 1 to {MOST_READERS} readers, each with a name of their own.")
        if not self.modes or len(set(self.modes)) < len(self.modes) or not set(self.modes) <= set(MODES):
            raise InputError(f"Give each mode once. Choose from {', '.join(MODES)}.")
        if not 0 < self.block_size <= len(names):
            raise InputError(f"A case cannot have {self.block_size} readers. Give 1 to {len(names)}.")
        if math.comb(len(names), self.block_size) > MOST_BLOCKS:
            raise InputError(f"The readers form over {MOST_BLOCKS:,} groups of {self.block_size}. Use smaller groups.")
        if not 0 <= self.washout_days <= LONGEST_WASHOUT_DAYS:
            raise InputError(f"A washout of {self.washout_days:g} days is not possible. Give 0 to 3650.")
        if self.seed is not None and self.seed < 0:
            raise InputError("The seed is negative. Give a whole number from 0.")

    @property
    def block_size(self) -> int:
        return len(self.readers) if self.readers_per_case is None else self.readers_per_case


@dataclass(frozen=True)
class Sitting:
    """One reader's session."""

    mode: Mode
    cases: tuple[str, ...]
    """Their codes, in the order of reading."""


def sittings(plan: Plan, codes: Sequence[str], positive: Sequence[bool], seed: int) -> list[tuple[Sitting, ...]]:
    """For each reader. They meet the same cases in every session, each time in a new order."""
    import numpy as np  # the command's help imports this module

    random, read = np.random.default_rng(seed), assign(plan, positive, seed)
    result = []
    for place, cases in enumerate(read):
        with_cancer = sum(positive[case] for case in cases)
        if min(with_cancer, len(cases) - with_cancer) < 2:
            raise InputError(
                f"{plan.readers[place].name} would read {with_cancer} cases with significant cancer and "
                f"{len(cases) - with_cancer} without. The statistics need two of each: add cases or readers per case."
            )
        first = place % len(plan.modes) if plan.counterbalanced else 0
        modes = plan.modes[first:] + plan.modes[:first]
        result.append(tuple(Sitting(mode, tuple(codes[case] for case in random.permutation(cases))) for mode in modes))
    return result


def assign(plan: Plan, positive: Sequence[bool], seed: int) -> list[list[int]]:
    """The cases of each reader.

    Every group of readers takes a case in turn, the positive cases first, as in Mehralivand et al. Where the cases do
    not go round evenly, the next goes to the group whose readers, and then whose pairs, have had the fewest.
    """
    import numpy as np

    random, count = np.random.default_rng([seed, 1]), len(plan.readers)
    blocks = np.array(list(combinations(range(count), plan.block_size)))
    turns, together = np.zeros(len(blocks)), np.zeros((count, count))
    read: list[list[int]] = [[] for _ in range(count)]
    for status in (True, False):
        alike = np.zeros(count)
        for case in random.permutation(np.flatnonzero(np.equal(positive, status))).tolist():
            due = random.permutation(np.flatnonzero(turns == turns.min()))
            groups = blocks[due]
            pairs = together[groups[:, :, None], groups[:, None, :]].sum(axis=(1, 2))
            chosen = due[np.lexsort((pairs, together.diagonal()[groups].sum(axis=1), alike[groups].sum(axis=1)))[0]]
            turns[chosen] += 1
            alike[blocks[chosen]] += 1
            together[np.ix_(blocks[chosen], blocks[chosen])] += 1
            for reader in blocks[chosen]:
                read[reader].append(case)
    return read
