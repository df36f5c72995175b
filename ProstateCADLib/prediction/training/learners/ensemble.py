"""Several methods, each trained on the same patients."""

from collections.abc import Sequence

from ProstateCADLib.models.model import Model
from ProstateCADLib.prediction.training.examples import Example, Labelled
from ProstateCADLib.prediction.training.learners.base import Learner, Settings
from ProstateCADLib.progress import Progress, portion


class EnsembleLearner(Learner):
    method = "ensemble"

    def __init__(self, members: Sequence[Learner]) -> None:
        self.members = members
        self.uses_maps, self.is_slow = any(m.uses_maps for m in members), any(m.is_slow for m in members)
        self.minutes = sum(member.minutes for member in members)

    @property
    def key(self) -> object:
        return [member.key for member in self.members]

    def features(self, maps: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.features(maps)))

    def prepare(self, labelled: Labelled, maps: Sequence[str]) -> None:
        for member in self.members:
            member.prepare(labelled, maps)

    def tune(self, examples: Sequence[Example], seconds: float, progress: Progress) -> Settings:
        """Members share the time as they would have it by default."""
        tuned = {
            member.method: member.tune(examples, seconds * member.minutes / self.minutes, self._share(n, progress))
            for n, member in enumerate(self.members)
        }
        return Settings({method: settings.reported for method, settings in tuned.items()}, tuned)

    def fit(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> Model:
        models = {
            member.method: member.fit(examples, settings.chosen[member.method], self._share(n, progress))
            for n, member in enumerate(self.members)
        }
        graphs = {f"{method}.{name}": g for method, model in models.items() for name, g in model.graphs.items()}
        return self.model(graphs, members={method: model.card.preprocessing for method, model in models.items()})

    def _share(self, member: int, progress: Progress) -> Progress:
        return portion(progress, member / len(self.members), (member + 1) / len(self.members))
