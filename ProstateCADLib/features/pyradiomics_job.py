"""Runs one job in a Python that has pyradiomics. It is started as a script, and imports nothing of ProstateCAD."""

import json
import logging
import sys
from pathlib import Path

NOT_INSTALLED, REFUSED = 3, 2


def main(folder: Path) -> int:
    try:
        import radiomics
        import SimpleITK as sitk
        from radiomics.featureextractor import RadiomicsFeatureExtractor
    except ImportError as error:
        print(error, file=sys.stderr)
        return NOT_INSTALLED
    logging.getLogger("pykwalify").setLevel(logging.CRITICAL)
    radiomics.setVerbosity(logging.CRITICAL)
    log = logging.FileHandler(folder / "log.txt", encoding="utf-8")
    log.setLevel(logging.WARNING)
    radiomics.logger.addHandler(log)
    job = json.loads((folder / "job.json").read_text())
    image, mask = (sitk.ReadImage(str(folder / name)) for name in ("image.nrrd", "mask.nrrd"))
    results = []
    try:
        # Where pyradiomics fails on a batch of voxels it leaves the initial value, which must not pass for a result.
        extractor = RadiomicsFeatureExtractor(job["parameters"], additionalInfo=False, initValue=float("nan"))
        for label in job["labels"]:
            values = extractor.execute(image, mask, label=label, voxelBased=job["voxelwise"])
            for number, (name, value) in enumerate(list(values.items())):
                if job["voxelwise"]:
                    sitk.WriteImage(sitk.Cast(value, sitk.sitkFloat32), str(folder / f"{number}.nrrd"))
                values[name] = number if job["voxelwise"] else float(value)
            results.append(values)
    except Exception as error:  # pyradiomics and its schema checker raise many kinds, all about the input
        print(" ".join(str(error).split()), file=sys.stderr)
        return REFUSED
    (folder / "results.json").write_text(json.dumps(results))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
