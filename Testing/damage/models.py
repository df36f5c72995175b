"""Damaged models: cards, graphs and zips."""

import json
import shutil
from dataclasses import asdict

import numpy as np

from ProstateCADLib.grids import to_array
from ProstateCADLib.models.model import load_model, shipped_model
from ProstateCADLib.prediction.calculator.report import risk_to_json, risk_to_text
from ProstateCADLib.prediction.calculator.risk import lesion_risk
from ProstateCADLib.prediction.detectors import Detector
from Testing.damage import mutations
from Testing.damage.trial import Target
from Testing.prediction.glands import gland
from Testing.resources import ROOT

SETTINGS = ("method", "inputs", "preprocessing", "preprocessing", "preprocessing", "thresholds", "calibration")


class Shipped(Target):
    def __init__(self, name, cases):
        self.name, self.cases, self.model = f"model-{name}", cases, name

    def prepare(self, folder):
        shipped_model(self.model).save(folder)
        self.images, self.answer = gland(0)[0], None

    def damage(self, random, files):
        if random.random() < 0.15:
            name = random.choice([name for name in files if name.endswith(".onnx")])
            return {name: mutations.any_bytes(random, files[name], within=random.choice([200, None]))}
        return {"model.json": mutations.json_value(random, files["model.json"], random.choice([None, SETTINGS]))}

    def use(self, folder, output):
        model = load_model(folder)
        model.label.encode()
        if self.answer is None:
            self.answer = self.answer_of(model)
        return model, self.answer if _is_as_shipped(model, self.model) else self.answer_of(model)

    def answer_of(self, model):
        found = Detector(model).detect(self.images)
        json.dumps([asdict(lesion) for lesion in found.lesions], allow_nan=False)
        return to_array(found.probability)

    def check(self, result, clean, changed):
        model, answer = result
        assert model.graphs == clean[0].graphs, "changed weights were accepted"
        stated = json.loads(changed["model.json"]) if "model.json" in changed else asdict(clean[0].card)
        assert all(stated[name] == value for name, value in asdict(model.card).items() if name in stated)
        assert np.all((answer >= 0) & (answer <= 1))


def _is_as_shipped(model, name):
    """If so it need not run again."""
    shipped = shipped_model(name)
    settings = (json.dumps([getattr(one.card, entry) for entry in SETTINGS]) for one in (model, shipped))
    return model.graphs == shipped.graphs and len(set(settings)) == 1


class Calculator(Shipped):
    def answer_of(self, model):
        risk = lesion_risk({"pirads": 4, "psa": 8, "age": 66, "volume": 40}, model)
        (risk_to_text(risk) + risk_to_json(risk)).encode()
        return risk.score


class WithoutChecksums(Target):
    """The graph of a model that was saved before cards had checksums reaches onnxruntime as it is."""

    name, cases = "model-graph", 40

    def prepare(self, folder):
        shutil.copytree(ROOT / "Testing" / "models" / "voxel-1", folder, dirs_exist_ok=True)
        self.images = gland(0)[0]

    def damage(self, random, files):
        return {"voxel.onnx": mutations.any_bytes(random, files["voxel.onnx"], within=random.choice([300, None]))}

    def use(self, folder, output):
        return to_array(Detector(load_model(folder)).detect(self.images).probability)

    def check(self, result, clean, changed):
        assert ((result >= 0) & (result <= 1)).all()


class Zipped(Target):
    name, cases = "model-zip", 80

    def prepare(self, folder):
        files = sorted((ROOT / "Testing" / "pathology" / "stored" / "model-1").iterdir())
        load_model(files[0].parent).save(folder / "model")
        members = {f"model/{file.name}": (folder / "model" / file.name).read_bytes() for file in files}
        (folder / "model.zip").write_bytes(mutations.zipped(members))

    def damage(self, random, files):
        return {"model.zip": mutations.zip_bytes(random, files["model.zip"])}

    def use(self, folder, output):
        return load_model(folder / "model.zip")

    def check(self, result, clean, changed):
        assert result == clean


TARGETS = [
    Shipped("detector", 60),
    Shipped("two-stage", 40),
    Shipped("attention-forest", 30),
    Calculator("calculator", 100),
    WithoutChecksums(),
    Zipped(),
]
