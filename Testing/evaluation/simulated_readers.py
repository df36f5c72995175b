"""Reader studies with known properties, for tests and benchmarks."""

from itertools import combinations

import numpy as np

from ProstateCADLib.evaluation.readers.study import ReaderStudy
from ProstateCADLib.tables import write_csv


def roe_metz_study(random, read, positives):
    """Ratings from Roe and Metz's model (1997), in which the modalities are equally good on average."""
    modalities, readers, cases = read.shape
    truth = np.arange(cases) < positives
    skill = random.normal(0, 0.3, (1, readers, 1)) + random.normal(0, 0.2, (modalities, readers, 1))
    shares = {(1, 1, cases): 0.3, (modalities, 1, cases): 0.3, (1, readers, cases): 0.2, read.shape: 0.2}
    rating = truth * (1.2 + skill) + sum(random.normal(0, share**0.5, shape) for shape, share in shares.items())
    names = [tuple(map(str, range(count))) for count in read.shape]
    return ReaderStudy(*names, truth, read, rating)


def three_readers_a_case(readers, cases):
    """A balanced incomplete block design in two modalities."""
    triples, read = list(combinations(range(readers), 3)), np.zeros((2, readers, cases), bool)
    for case in range(cases):
        read[:, triples[case * 37 % len(triples)], case] = True
    return read


def write_marks_study(folder, read, seed=0):
    """PI-RADS marks with zones, experience, times and biopsy decisions; two thirds of the cases have cancer."""
    random = np.random.default_rng(seed)
    cases = read.shape[2]
    lesions = [random.choice(["PZ", "PZ", "TZ"], random.integers(1, 4) * (case % 3 > 0)) for case in range(cases)]
    truth = [(c, n, zone) for c, zones in enumerate(lesions) for n, zone in list(enumerate(zones, 1)) or [(0, "")]]
    write_csv(folder / "truth.csv", ["case", "lesion", "zone"], truth)
    rows, conspicuity = [], random.normal(0, 1, cases)
    for modality, reader, case in np.argwhere(read):
        places = [*enumerate(lesions[case], 1), (0, "PZ"), (0, "TZ")]
        seen = [
            (n, zone, random.normal((2.6 + 0.3 * modality if n else 0.5) + conspicuity[case], 1.5))
            for n, zone in places
        ]
        marks = [(n, zone, min(round(x), 5)) for n, zone, x in seen if x > 1.5] or [(0, "", None)]
        biopsy = max(mark[2] or 0 for mark in marks) + random.normal(reader / 9, 0.7) > 3.5
        reading = ["low", "moderate", "high"][reader % 3], round(random.gamma(8, 0.5) + 0.6 * modality, 1), int(biopsy)
        rows += [(["MRI", "AI"][modality], reader + 1, case, *mark, *reading) for mark in marks]
    header = ["modality", "reader", "case", "lesion", "zone", "PI-RADS", "experience", "minutes", "biopsy"]
    write_csv(folder / "marks.csv", header, rows)
    return folder / "marks.csv"
