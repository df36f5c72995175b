from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from sklearn.ensemble import HistGradientBoostingClassifier

from ProstateCADLib.errors import InputError
from ProstateCADLib.models.card import Card
from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction import voxel
from ProstateCADLib.prediction.inputs import AlignedImages
from ProstateCADLib.prediction.lesions import find_lesions
from ProstateCADLib.prediction.training.examples import example_of, significant_cancer
from ProstateCADLib.prediction.training.recipe import patient_folds, train_on
from ProstateCADLib.prediction.training.scoring import Outcome, operating_point
from ProstateCADLib.prediction.training.trees import trees_to_onnx
from ProstateCADLib.study.cohort import Case
from Testing.images import ellipsoid, volume

SHAPE = (13, 45, 45)


def simulated(seed, *, cancer):
    """A noisy gland with a sphere of low ADC if it has cancer, and the sphere's mask and centre."""
    random = np.random.default_rng(seed)
    centre = np.array([22, 22, 18]) + random.uniform(-7, 7, 3)
    lesion = ellipsoid((5, 5, 5), centre, SHAPE) & cancer
    adc, high_b, t2w = (random.normal(1400, 150, SHAPE).astype(np.float32) for _ in range(3))
    zones = volume(ellipsoid((18, 18, 16), (22, 22, 18), SHAPE).astype(np.uint8) * 2)
    return AlignedImages(volume(t2w), zones, volume(adc - 600 * lesion.astype("f")), volume(high_b)), lesion, centre


def example(seed, *, cancer, labelled_as=None):
    images, lesion, _ = simulated(seed, cancer=cancer)
    drawn = lesion if labelled_as is None else simulated(seed + 500, cancer=labelled_as)[1]
    return example_of(Case(str(seed), Path(), str(seed)), images, volume(drawn), 1.5)


def test_a_known_rule_is_recovered_on_new_cases():
    examples = [example(seed, cancer=seed % 2 == 0) for seed in range(10)]
    model = train_on([replace(e, case=replace(e.case, held_out=n >= 6)) for n, e in enumerate(examples)])
    assert model.card.training["patients"] == 6 and model.card.field_strengths_t == [1.5]
    assert [(f["patients"], f["lesions_found"], f["case_auroc"]) for f in model.card.figures.values()] == [
        (6, 3, 1), (4, 2, 1),
    ]  # fmt: skip
    images, _, centre = simulated(99, cancer=True)
    lesions, _ = find_lesions(voxel.predict(images, model), images, model.card.thresholds["lesion"])
    assert np.linalg.norm(lesions[0].centre_lps_mm - centre) < 2


def test_labels_unrelated_to_the_images_earn_no_credit():
    examples = [example(seed, cancer=False, labelled_as=seed < 4) for seed in range(6)]
    # Only depth is left to learn from, since the drawn spheres keep away from the capsule.
    assert train_on(examples).card.figures["cross_validation"]["voxel_auc"] < 0.85


def test_no_patient_is_on_both_sides_of_a_fold():
    examples = [example(seed, cancer=seed < 4) for seed in range(8)]
    examples = [replace(e, case=replace(e.case, patient=str(n % 5))) for n, e in enumerate(examples)]
    folds = patient_folds(examples, 3)
    assert sorted(e.case.name for _, left_out in folds for e in left_out) == [str(n) for n in range(8)]
    for seen, left_out in folds:
        assert not {e.case.patient for e in seen} & {e.case.patient for e in left_out}


def test_too_few_cancers_are_refused():
    with pytest.raises(InputError, match="at least 3 patients"):
        train_on([example(seed, cancer=seed < 2) for seed in range(4)])


def test_the_threshold_lets_one_false_box_through_for_every_two_cases():
    outcomes = [Outcome(None, None, [], false) for false in ([0.9, 0.2], [], [0.6, 0.4], [0.1])]
    assert operating_point(outcomes) == pytest.approx((0.6 + 0.4) / 2)


def test_the_graph_agrees_with_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(3000, 4)).astype(np.float32)
    trees = HistGradientBoostingClassifier(max_iter=20).fit(rows, rows[:, 0] * rows[:, 1] > 0.3)
    model = Model(Card("test", "voxel", [], {}), {"trees.onnx": trees_to_onnx(trees)})
    assert np.allclose(model.run("trees.onnx", rows)[:, 0], trees.decision_function(rows), atol=1e-5)


@pytest.mark.parametrize(("value", "isup", "cause"), [(1, 3, "isup is 3"), (2, 0, "isup is 0"), (255, None, "255")])
def test_labels_that_contradict_the_table_are_refused(tmp_path, value, isup, cause):
    labels = volume(ellipsoid((5, 5, 5)).astype(np.uint8) * np.uint8(value))
    sitk.WriteImage(labels, tmp_path / "lesions.nii.gz")
    with pytest.raises(InputError, match=cause):
        significant_cancer(Case("a", tmp_path, "a", isup=isup), labels)
