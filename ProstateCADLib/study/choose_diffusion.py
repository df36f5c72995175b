"""Chooses the acquired diffusion images, the ADC map that came from them, and a high b-value image."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.study import words
from ProstateCADLib.study.adc_units import fits_a_unit, looks_like_adc
from ProstateCADLib.study.evidence import correlation, reference_adc
from ProstateCADLib.study.picks import CHOSEN_BY_USER, Pick, check_told_apart, group_alike, pick_single
from ProstateCADLib.study.series import Kind, Series, join_labels, join_numbers

_ADC_B_LIMIT = 1100
_LEAST_B_SPAN = 300
_LEAST_HIGH_B = 1200
_WANTED_HIGH_B = 1400
_CLEAR_CORRELATION = 0.5


def choose_diffusion(
    exam: list[Series], named: Mapping[str, list[Series]], b_values: list[float]
) -> tuple[dict[str, Pick], list[str]]:
    """The picks for "dwi", "adc" and "hbv", and warnings. `b_values` are the user's, for images that state none."""
    taken = [one for role, chosen in named.items() for one in chosen if role != "hbv" or len(one.b_values) < 2]
    for one in named.get("dwi", []):
        one.check_readable()
    free = [one for one in exam if one not in taken and (one.grid.serves_as_axial or not one.is_dicom)]
    maps = named.get("adc") or [one for one in free if one.kind is Kind.ADC]
    acquired = named.get("dwi", [one for one in free if one.kind is Kind.DWI])
    acquired = [one for one in acquired if one.kind not in (Kind.ADC, Kind.OTHER)] or acquired
    unclear = [one for one in free if one.kind is Kind.DIFFUSION_MAP]
    if "dwi" not in named and not any(_allows_adc(one.b_values) for one in acquired):
        # Trace images are derived too, and some scanners write one series for each b-value.
        traces = [one for one in unclear if one.b_values and "SECONDARY" not in one.protocol.image_type]
        traces = [one for one in traces if sum(other.b_values == one.b_values for other in traces + acquired) == 1]
        acquired, unclear = acquired + traces, [one for one in unclear if one not in traces]
    if b_values:
        acquired = _with_b_values(acquired, b_values)
    unlabelled = [one for one in acquired if one.lacks_b_values]
    acquired = [one for one in acquired if not one.lacks_b_values]

    if "dwi" in named:
        dwi = Pick.of(acquired, CHOSEN_BY_USER) if acquired else None
    else:
        dwi = _best_acquisition(acquired, maps + unclear, must_pair="adc" in named)
    identified = [_identify(one, dwi) for one in unclear]
    if "adc" in named:
        adc = pick_single(named["adc"], "adc", Kind.ADC)
    else:
        adc = _best_adc(maps + [one for one in identified if one.kind is Kind.ADC], dwi, acquired)
    if "hbv" in named:
        hbv = _highest_b(named["hbv"], CHOSEN_BY_USER) if named["hbv"] else None
    else:
        others = [one for one in acquired if dwi is None or one not in dwi.series]
        calculated = [one for one in free + identified if one.kind is Kind.HIGH_B]
        hbv = _best_high_b(calculated, others, dwi, acquired)

    warnings = []
    if unlabelled and (dwi is None or "dwi" in named or (adc is None and len(dwi.b_values) < 2)):
        message = (
            f"The b-values of {join_labels(unlabelled)} are not in the files; de-identification may have removed them."
        )
        if adc is None or hbv is None or "dwi" in named:
            raise InputError(f"{message} Give them with --b-values, as in --b-values 50,800,1400.")
        warnings.append(f"{message} The ADC map and the high b-value image were used without it.")
    picks = {"dwi": dwi, "adc": adc, "hbv": hbv}
    return {role: pick for role, pick in picks.items() if pick is not None}, warnings


def _allows_adc(b_values: list[float]) -> bool:
    low = [b for b in b_values if b <= _ADC_B_LIMIT]
    return bool(low) and max(low) - min(low) >= _LEAST_B_SPAN


def _timing(series: Series) -> tuple[int, int]:
    acquisition = series.protocol.acquisition
    return round(acquisition.echo_time_ms or 0), round((acquisition.repetition_time_ms or 0) / 100)


def _with_b_values(acquired: list[Series], b_values: list[float]) -> list[Series]:
    """Signal falls as b rises, so the order of brightness says which volume has which of the user's b-values."""
    lacking = [one for one in acquired if one.lacks_b_values]
    if not lacking:
        raise InputError("--b-values was given, but no diffusion series lacks its b-values. Leave the option out.")
    members = Pick.of(lacking, "").members
    if len(members) != len(b_values):
        raise InputError(
            f"--b-values gives {len(b_values)} values, but {join_labels(lacking)} holds {len(members)} volumes. "
            "Give one for each volume, or name the series with --dwi."
        )
    brightness = [np.nanmean(series.voxels(volume, comparable=True)) for series, volume in members]
    ranked = {id(members[n][1]): b for n, b in zip(np.argsort(brightness)[::-1], sorted(b_values), strict=True)}
    return [one for one in acquired if one not in lacking] + [
        replace(
            one,
            volumes=tuple(replace(volume, b_value=ranked[id(volume)]) for volume in one.volumes),
            evidence="b-values given by the user",
        )
        for one in lacking
    ]


def _best_acquisition(acquired: list[Series], maps: list[Series], *, must_pair: bool) -> Pick | None:
    """A series that gives an ADC stands alone. The others are pooled where their grid, TE and TR allow it."""
    whole = [one for one in acquired if _allows_adc(one.b_values)]
    bare = [one for one in acquired if one not in whole and one.is_bare]
    pools = group_alike((one for one in acquired if one not in whole + bare), _timing) + ([bare] if bare else [])
    for b_value in {b for one in bare for b in one.b_values if b}:
        check_told_apart([one for one in bare if b_value in one.b_values], "dwi")
    candidates = [Pick.of([one], one.evidence) for one in whole]
    for pool in pools:
        # One b-value's images stay with the latest series that has them.
        members = [member for pick in Pick.of(pool[::-1], "").by_b_value().values() for member in pick.members]
        b_values = join_numbers(Pick(tuple(members), "").b_values)
        reason = pool[0].evidence if len(pool) == 1 else f"b = {b_values}, one protocol in several parts"
        candidates.append(Pick(tuple(members), reason))
    candidates = [pick for pick in candidates if min(pick.b_values) < _LEAST_HIGH_B or len(pick.b_values) > 1]
    if not candidates:
        return None
    sources = [_source(one, acquired) for one in maps]

    def merit(pick: Pick) -> tuple[float, ...]:
        has_adc = any(source in pick.series for source in sources)
        return (
            must_pair and has_adc,
            _allows_adc(pick.b_values),
            len(pick.b_values) > 1,
            not any(one.fault for one in pick.series),
            has_adc,
            len(pick.series) == 1,
            -round(pick.first.grid.pixel_mm, 1),
            len(pick.b_values),
            max((b for b in pick.b_values if b <= _ADC_B_LIMIT), default=0),
        )

    *others, best = sorted(candidates, key=lambda pick: (merit(pick), pick.first.order))
    warnings = []
    if others and merit(others[-1]) == merit(best):
        check_told_apart([others[-1].first, best.first], "dwi")
        warnings.append(
            f"The diffusion scan was repeated. The later one, {best.label}, was used; "
            f"--dwi {others[-1].first.number} chooses the earlier."
        )
    elif len(best.b_values) == 1 and not maps and others:
        warnings.append(
            f"{best.label} and {others[-1].label} differ in grid, TE or TR, so their b-values were not combined."
        )
    reason = best.reason + ("; the best suited of several for an ADC" if others else "")
    return replace(best, reason=reason, warnings=tuple(warnings))


def _source(derived: Series, acquired: list[Series]) -> Series | None:
    """The acquisition that a map was calculated from: the same slices and echo time, and the nearest in time."""

    def distance(one: Series) -> tuple[float, ...]:
        echo_times = _timing(one)[0], _timing(derived)[0]
        times = one.start_s, derived.start_s
        numbers_after = (derived.number or 0) - (one.number or 0)
        return (
            all(echo_times) and echo_times[0] != echo_times[1],
            0 if times[0] is None or times[1] is None else abs(times[0] - times[1]) // 60,
            numbers_after < 0,
            abs(numbers_after),
            -len(one.b_values),
        )

    return min((one for one in acquired if one.grid.matches(derived.grid)), key=distance, default=None)


def _fit(dwi: Pick | None) -> sitk.Image | None:
    if dwi is None or len(dwi.b_values) < 2 or any(one.fault for one in dwi.series):
        return None
    low, *higher = dwi.b_values
    high, picks = min(higher, key=lambda b: abs(b - 900)), dwi.by_b_value()
    return reference_adc(picks[low].image(comparable=True), picks[high].image(comparable=True), high - low)


def _agreement(series: Series, fit: sitk.Image | None) -> float:
    return 0.0 if fit is None or series.fault else correlation(series.grid.image(series.voxels(series.volumes[0])), fit)


def _identify(series: Series, dwi: Pick | None) -> Series:
    """An ADC map follows the decay of the diffusion images; an exponential ADC runs against it."""
    if series.fault:
        return series
    fit = _fit(dwi)
    agreement = _agreement(series, fit)
    text = words.plain(series.description)
    named_b = words.named_b_value(text)
    if agreement > _CLEAR_CORRELATION and (named_b is None or agreement > 0.8):
        return replace(series, kind=Kind.ADC, evidence=f"its pixels follow the diffusion decay (r = {agreement:.2f})")
    if named_b is not None or (series.b_values and words.DIFFUSION.search(text)) or words.HIGH_B.search(text):
        volume = replace(series.volumes[0], b_value=named_b or series.volumes[0].b_value)
        return replace(series, kind=Kind.HIGH_B, evidence="derived diffusion image", volumes=(volume,))
    if fit is None and looks_like_adc(series.voxels(series.volumes[0])):
        return replace(series, kind=Kind.ADC, evidence="derived from diffusion, with the values of an ADC map")
    return series


def _best_adc(maps: list[Series], dwi: Pick | None, acquired: list[Series]) -> Pick | None:
    if not maps:
        return None
    fit = _fit(dwi) if len(maps) > 1 or maps[0].is_dicom else None
    agreements = {one: _agreement(one, fit) for one in maps}
    warnings = [
        f"{one.label} is labelled ADC, but its values run against the diffusion decay, as those of an exponential "
        "ADC do. It was not used."
        for one in maps
        if agreements[one] < -_CLEAR_CORRELATION
    ]
    maps = [one for one in maps if agreements[one] >= -_CLEAR_CORRELATION]
    if not maps:
        return Pick((), "", tuple(warnings))

    maps = [one for one in maps if one.is_bare and words.plain(one.description) == "adc"] or maps
    check_told_apart(maps, "adc")
    paired = [one for one in maps if dwi is not None and _source(one, acquired) in dwi.series]

    def merit(one: Series) -> tuple[float, ...]:
        has_adc_values = not one.fault and fits_a_unit(one.voxels(one.volumes[0]))
        return not one.fault, one in paired, round(agreements[one], 1), has_adc_values, -round(one.grid.pixel_mm, 1)

    best = maps[0] if len(maps) == 1 else max(maps, key=lambda one: (merit(one), one.order))
    reason = best.evidence + (f"; calculated from {dwi.label}" if dwi and best in paired and not best.is_bare else "")
    return Pick(((best, best.volumes[0]),), reason)


def _highest_b(series: list[Series], reason: str) -> Pick:
    pick = Pick.of(series, reason)
    if not pick.b_values:
        return replace(pick_single(series, "hbv", Kind.HIGH_B) or pick, reason=reason)
    by_b_value = pick.by_b_value()
    return by_b_value[min((b for b in by_b_value if b >= _WANTED_HIGH_B), default=max(by_b_value))]


def _best_high_b(
    calculated: list[Series], others: list[Series], dwi: Pick | None, acquired: list[Series]
) -> Pick | None:
    """One calculated from the chosen images has not moved against them, so it comes first if its b-value will do."""
    candidates = calculated + [one for one in others if max(one.b_values) >= _LEAST_HIGH_B]
    if not candidates:
        return None

    def merit(one: Series) -> tuple[float, ...]:
        b_value = min((b for b in one.b_values if b >= _WANTED_HIGH_B), default=max(one.b_values or [_WANTED_HIGH_B]))
        is_paired = dwi is not None and one.kind is Kind.HIGH_B and _source(one, acquired) in dwi.series
        is_named = bool(words.HIGH_B.search(words.plain(one.description)))
        return not one.fault, b_value >= _WANTED_HIGH_B, is_paired, -abs(b_value - _WANTED_HIGH_B), is_named

    best = max(candidates, key=lambda one: (merit(one), one.order))
    check_told_apart([one for one in candidates if merit(one) == merit(best)], "hbv")
    return _highest_b([best], best.evidence if best.kind is Kind.HIGH_B else f"acquired, {best.evidence}")
