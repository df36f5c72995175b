"""The IBSI digital phantom (Zwanenburg et al., Radiology 2020), wherever pyradiomics follows IBSI."""

import csv

import pytest
import SimpleITK as sitk

from ProstateCADLib.features.regions import region_features
from ProstateCADLib.features.settings import RadiomicsSettings


def tags(text):
    return dict(pair.split("=") for pair in text.split())


SHAPE = tags("""
    MeshVolume=volume VoxelVolume=vol_approx SurfaceArea=area_mesh SurfaceVolumeRatio=av Compactness1=comp_1
    Compactness2=comp_2 SphericalDisproportion=sph_dispr Sphericity=sphericity Maximum3DDiameter=diam
    MajorAxisLength=pca_maj_axis MinorAxisLength=pca_min_axis LeastAxisLength=pca_least_axis
    Elongation=pca_elongation Flatness=pca_flatness""")
STATISTICS = tags("""
    Mean=mean Variance=var Skewness=skew Kurtosis=kurt Median=median Minimum=min 10Percentile=p10 90Percentile=p90
    Maximum=max InterquartileRange=iqr Range=range MeanAbsoluteDeviation=mad RobustMeanAbsoluteDeviation=rmad
    Energy=energy RootMeanSquared=rms""")
GLCM = tags("""
    MaximumProbability=joint_max JointAverage=joint_avg SumSquares=joint_var JointEntropy=joint_entr
    DifferenceAverage=diff_avg DifferenceVariance=diff_var DifferenceEntropy=diff_entr SumAverage=sum_avg
    SumEntropy=sum_entr JointEnergy=energy Contrast=contrast Id=inv_diff Idn=inv_diff_norm Idm=inv_diff_mom
    Idmn=inv_diff_mom_norm InverseVariance=inv_var Correlation=corr Autocorrelation=auto_corr
    ClusterTendency=clust_tend ClusterShade=clust_shade ClusterProminence=clust_prom Imc1=info_corr1 Imc2=info_corr2""")
GLRLM = tags("""
    ShortRunEmphasis=sre LongRunEmphasis=lre LowGrayLevelRunEmphasis=lgre HighGrayLevelRunEmphasis=hgre
    ShortRunLowGrayLevelEmphasis=srlge ShortRunHighGrayLevelEmphasis=srhge LongRunLowGrayLevelEmphasis=lrlge
    LongRunHighGrayLevelEmphasis=lrhge GrayLevelNonUniformity=glnu GrayLevelNonUniformityNormalized=glnu_norm
    RunLengthNonUniformity=rlnu RunLengthNonUniformityNormalized=rlnu_norm RunPercentage=r_perc
    GrayLevelVariance=gl_var RunVariance=rl_var RunEntropy=rl_entr""")
GLSZM = tags("""
    SmallAreaEmphasis=sze LargeAreaEmphasis=lze LowGrayLevelZoneEmphasis=lgze HighGrayLevelZoneEmphasis=hgze
    SmallAreaLowGrayLevelEmphasis=szlge SmallAreaHighGrayLevelEmphasis=szhge LargeAreaLowGrayLevelEmphasis=lzlge
    LargeAreaHighGrayLevelEmphasis=lzhge GrayLevelNonUniformity=glnu GrayLevelNonUniformityNormalized=glnu_norm
    SizeZoneNonUniformity=zsnu SizeZoneNonUniformityNormalized=zsnu_norm ZonePercentage=z_perc
    GrayLevelVariance=gl_var ZoneVariance=zs_var ZoneEntropy=zs_entr""")
GLDM = tags("""
    SmallDependenceEmphasis=lde LargeDependenceEmphasis=hde LowGrayLevelEmphasis=lgce HighGrayLevelEmphasis=hgce
    SmallDependenceLowGrayLevelEmphasis=ldlge SmallDependenceHighGrayLevelEmphasis=ldhge
    LargeDependenceLowGrayLevelEmphasis=hdlge LargeDependenceHighGrayLevelEmphasis=hdhge GrayLevelNonUniformity=glnu
    DependenceNonUniformity=dcnu DependenceNonUniformityNormalized=dcnu_norm GrayLevelVariance=gl_var
    DependenceVariance=dc_var DependenceEntropy=dc_entr""")
NGTDM = {name: name.lower() for name in ("Coarseness", "Contrast", "Busyness", "Complexity", "Strength")}

IN_2D, MERGED = {"force_2d": True}, {"weighting_norm": "no_weighting"}
FAMILIES = [
    ("morph_{}", "shape", SHAPE, {}),
    ("stat_{}", "firstorder", STATISTICS, {}),
    ("ih_{}", "firstorder", {"Entropy": "entropy", "Uniformity": "uniformity"}, {}),
    *(
        (f"{family}_{{}}_{aggregation}", name, features, settings)
        for family, name, features in [("cm", "glcm", GLCM), ("rlm", "glrlm", GLRLM)]
        for aggregation, settings in {
            "3D_avg": {},
            "3D_comb": MERGED,
            "2_5D_avg": IN_2D,
            "2_5D_comb": IN_2D | MERGED,
        }.items()
    ),
    *(
        (f"{family}_{{}}_{aggregation}", name, features, settings)
        for family, name, features in [("szm", "glszm", GLSZM), ("ngl", "gldm", GLDM), ("ngt", "ngtdm", NGTDM)]
        for aggregation, settings in {"3D": {}, "2_5D": IN_2D}.items()
    ),
]


@pytest.mark.parametrize(("pattern", "name", "features", "settings"), FAMILIES, ids=[family[0] for family in FAMILIES])
def test_the_phantom_gives_the_reference_values(data, pattern, name, features, settings):
    home = data / "reference" / "ibsi"
    with (home / "ibsi_1_reference_values_digital_phantom.csv").open(encoding="utf-8-sig") as file:
        reference = {row["tag"]: row for row in csv.DictReader(file)}
    image = sitk.ReadImage(home / "digital_phantom" / "nifti" / "image" / "phantom.nii.gz")
    mask = sitk.ReadImage(home / "digital_phantom" / "nifti" / "mask" / "mask.nii.gz")
    asked = RadiomicsSettings([f"{name}_{feature}" for feature in features], bin_width=1, **settings)
    (region,) = region_features(image, mask, asked)
    for feature, tag in features.items():
        row = reference[pattern.format(tag)]
        value = region.values[f"original_{name}_{feature}"] - 3 * (feature == "Kurtosis")  # IBSI's is the excess
        if feature.endswith("AxisLength"):  # IBSI divides the covariance by n - 1, and pyradiomics by n
            value *= (74 / 73) ** 0.5
        expected = pytest.approx(float(row["reference value"]), abs=float(row["tolerance"]) + 1e-12)
        assert float(f"{value:.3g}") == expected, feature
