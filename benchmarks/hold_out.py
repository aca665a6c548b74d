"""Lay out a VisDrone train split as train and val, by flight, so that tuning never sees the real val split.

python -m benchmarks.hold_out DATA OUT
"""

import shutil
import sys
from pathlib import Path

import rrdata

ONE_IN = 5
FLIGHT = slice(7)  # of an image's name

if __name__ == "__main__":
    data, out = rrdata.open_dataset(sys.argv[1], "train"), Path(sys.argv[2])
    out.mkdir()
    held_out = sorted({name[FLIGHT] for name in data.names})[::ONE_IN]
    for index, name in enumerate(data.names):
        split = out / ("val" if name[FLIGHT] in held_out else "train")
        image = data.image_path(index)
        for file in (image, image.parents[1] / "annotations" / f"{name}.txt"):
            (split / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, split / file.parent.name / file.name)
