"""Values that DICOM headers and their JSON sidecars write alike."""

import re

_CLOCK = re.compile(r"(\d\d):?(\d\d)(?::?(\d\d(?:\.\d+)?))?")


def clock_s(text: str) -> float | None:
    """Seconds since midnight."""
    found = _CLOCK.match(text)
    return int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3] or 0) if found else None


def field_strength_t(stated: float | None) -> float | None:
    """Old GE scanners state it in gauss."""
    return stated / 10_000 if stated and stated > 100 else stated or None
