"""The names of the features, the four models and the parts of a section. Light enough for the command's help."""

HE_FEATURES = ("nuclei_percent", "cytoplasm_percent", "stroma_percent")
IHC_FEATURES = ("brown_od_percent", "red_od_percent", "brown_only_percent", "red_only_percent")
FEATURES = (*HE_FEATURES, *IHC_FEATURES)
FEATURE_SETS = {"he": HE_FEATURES, "ihc": IHC_FEATURES, "no-coexpression": FEATURES[:5], "full": FEATURES}
SIDES = ("top", "right", "bottom", "left")
"""Of a picture, clockwise."""
QUARTERS = ("right anterior", "left anterior", "right posterior", "left posterior")
"""The patient's, in reading order on an axial image."""


def columns_of(feature_set: str) -> list[int]:
    return [FEATURES.index(name) for name in FEATURE_SETS[feature_set]]
