"""DCE curves and signals worked out without the library."""

import numpy as np
from scipy.signal import lfilter


def parker_plasma(times_s, haematocrit=0.42):
    """Parker et al. 2006, Table 1."""
    t = np.maximum(times_s, 0) / 60
    first = 0.809 / (0.0563 * np.sqrt(2 * np.pi)) * np.exp(-((t - 0.17046) ** 2) / (2 * 0.0563**2))
    second = 0.330 / (0.132 * np.sqrt(2 * np.pi)) * np.exp(-((t - 0.365) ** 2) / (2 * 0.132**2))
    tail = 1.050 * np.exp(-0.1685 * t) / (1 + np.exp(-38.078 * (t - 0.483)))
    return (times_s >= 0) * (first + second + tail) / (1 - haematocrit)


def tissue_curve(times_s, ktrans, ve, vp, arrival_s):
    """The extended Tofts curve, by small steps of its differential equation."""
    step_s = 0.02
    fine_s = np.arange(0, times_s[-1] + 1, step_s)
    kept = np.exp(-ktrans / ve * step_s / 60)
    leaked = lfilter([0, ve * (1 - kept)], [1, -kept], parker_plasma(fine_s + step_s / 2 - arrival_s))
    return np.interp(times_s, fine_s, leaked) + vp * parker_plasma(times_s - arrival_s)


def spgr_signal(mmol_l, t1_ms=1600, tr_ms=4.0, angle_deg=15.0, relaxivity=4.5):
    e1, angle = np.exp(-tr_ms * (1 / t1_ms + relaxivity * mmol_l / 1000)), np.radians(angle_deg)
    return 10000 * np.sin(angle) * (1 - e1) / (1 - e1 * np.cos(angle))
