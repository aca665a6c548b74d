"""Road maps, JPEG indices and the donor bank from an empty cache, on all cores, against `cv2.imread` on one.

python -m benchmarks.preparing DATA
"""

import os
import sys
import tempfile

import cv2

import rrdata
from benchmarks.peers.timing import each, median_ms, report
from rrdata.loading import RecipeSettings
from rrdata.utils import usable_cores


def prepare(root: str) -> None:
    with tempfile.TemporaryDirectory() as os.environ["RRDATA_CACHE"]:
        RecipeSettings().prepare(rrdata.open_dataset(root, "train"))


if __name__ == "__main__":
    data = rrdata.open_dataset(sys.argv[1], "train")
    jobs = {
        "cv2.imread": each(lambda at: cv2.imread(data.image_path(at)), range(len(data))),
        "preparing": lambda: prepare(sys.argv[1]),
    }
    report(f"A photo, with {usable_cores()} cores", median_ms(jobs, 1, len(data)), {})
