"""Multi-atlas segmentation: labelled scans are registered to the T2W, and their labels are fused.

Positions here are millimetres along a scan's own z, y and x axes, from its first voxel in LPS order: a prostate scan
is angled to the gland, so its axes say more about the anatomy than the scanner's do.
"""

ATLAS_METHODS = {
    "atlas-a": "majority vote",
    "atlas-b": "SIMPLE",
    "atlas-c": "two stages, with a threshold on mutual information",
    "atlas-d": "two stages of SIMPLE",
}
BEST_ATLAS_METHOD = "atlas-c"
