"""Gives each role its series."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ProstateCADLib.errors import InputError
from ProstateCADLib.study.choose_diffusion import choose_diffusion, pick_single
from ProstateCADLib.study.choose_quantitative import choose_quantitative
from ProstateCADLib.study.choose_t2w import choose_t2w
from ProstateCADLib.study.inventory import Inventory, choose_exam
from ProstateCADLib.study.picks import CHOSEN_BY_USER, Pick
from ProstateCADLib.study.roles import B_VALUES, ROLES
from ProstateCADLib.study.series import Kind, Series

_MOST_FILES_NAMED = 3


@dataclass(frozen=True)
class Selection:
    exam: tuple[Series, ...]
    picks: Mapping[str, Pick]
    warnings: tuple[str, ...]


def select(inventory: Inventory, roles: Collection[str], overrides: Mapping[str, str]) -> Selection:
    """A role's series do not depend on which other roles are asked for."""
    if unknown := set(roles) - set(ROLES):
        raise InputError(f"There is no series role called {min(unknown)}. The roles are {', '.join(ROLES)}.")
    overrides = {role: str(text) for role, text in overrides.items()}
    b_values = _parse_b_values(overrides.pop(B_VALUES, ""))
    exam, named, warnings = choose_exam(inventory, overrides)

    picks: dict[str, Pick] = {}
    try:
        picks, diffusion_warnings = choose_diffusion(exam, named, b_values)
        warnings += diffusion_warnings if "dwi" in roles else []
    except InputError:
        if {"dwi", "adc", "hbv"} & set(roles):
            raise
    if {"dce", "echoes", "vfa"} & set(roles):
        picks |= choose_quantitative(exam, named)
    if "t2w" in roles:
        free = [one for one in exam if not any(one in chosen for chosen in named.values())]
        if t2w := _named_t2w(named["t2w"]) if "t2w" in named else choose_t2w(free, _anatomy(picks)):
            picks["t2w"] = t2w

    picks = {role: picks[role] for role in ROLES if role in roles and role in picks}
    for pick in picks.values():
        warnings += [*pick.warnings, *(note for series in pick.series for note in series.notes)]
    # A file too broken to show its kind may be the one that is missing.
    strays = [one.fault for one in exam if one.fault and not one.volumes] + list(inventory.damaged_files)
    warnings += [f"{message} It was left out." for message in strays[:_MOST_FILES_NAMED]]
    if len(strays) > _MOST_FILES_NAMED:
        warnings.append(f"{len(strays) - _MOST_FILES_NAMED} more damaged files were left out.")
    for series in (series for pick in picks.values() for series in pick.series):
        if series.fault:
            raise InputError(" ".join([series.fault, *strays[:_MOST_FILES_NAMED]]))
    used = {role: pick for role, pick in picks.items() if pick.members}
    return Selection(tuple(exam), used, tuple(dict.fromkeys(warnings)))


def _parse_b_values(text: str) -> list[float]:
    try:
        b_values = [float(entry) for entry in text.replace(",", " ").split()]
    except ValueError:
        b_values = [-1]
    if not all(0 <= b <= 100_000 for b in b_values):
        raise InputError(f"--b-values {text} is not a list of b-values. Write them as in 50,800,1400.")
    return b_values


def _anatomy(picks: Mapping[str, Pick]) -> Pick | None:
    if "dwi" in picks:
        return next(iter(picks["dwi"].by_b_value().values()))
    return picks["adc"] if "adc" in picks and picks["adc"].members else None


def _named_t2w(series: list[Series]) -> Pick | None:
    if len(series) == 1 and series[0].kind is Kind.ECHOES:
        volume = min(series[0].volumes, key=lambda volume: abs((volume.echo_time_ms or 0) - 100))
        return Pick(((series[0], volume),), f"{CHOSEN_BY_USER}; the echo nearest to 100 ms")
    return pick_single(series, "t2w", Kind.T2W)
