"""Writing a whole split's estimated road maps as image files."""

from pathlib import Path

import cv2
import numpy as np

from rrdata.datasets import Dataset
from rrdata.formats import absolute, list_files, split_name
from rrdata.imaging import IMAGE_SUFFIXES
from rrdata.utils import InputError, in_parallel, write_atomically


def write_roadmaps(data: Dataset, out: Path, suffix: str = ".png") -> tuple[Path, int, int]:
    """Write estimated maps at the photos' size. Returns their folder, and the numbers written and kept.

    Maps that are there stay, so a stopped run goes on and edited maps are safe.

    Args:
        data: the split. Any road maps of its own are passed over.
        out: maps go to its SPLIT/roadmap/, or into it if it is such a folder.
        suffix: ".png" or ".jpg".
    """
    split = data.split
    data = Dataset(split._replace(roadmaps=None), data.class_map)
    data.require_labels("estimating road maps")
    is_the_splits = out.name.lower() == "roadmap" and split_name(absolute(out).parent.name) == split.name
    folder = out if is_the_splits else out / split.name / "roadmap"
    data.require_outside(folder)
    done = list_files(folder, IMAGE_SUFFIXES) if folder.is_dir() else {}
    if other := next((file for file in done.values() if not file.lower().endswith(suffix)), None):
        raise InputError(f"{folder} holds maps in another format, such as {other}; choose another --out")
    pending = [index for index, name in enumerate(data.names) if name not in done]
    options = [cv2.IMWRITE_PNG_BILEVEL, 1] if suffix == ".png" else [cv2.IMWRITE_JPEG_QUALITY, 100]

    def write(turn: int) -> None:
        sample = data[pending[turn]]
        content = cv2.imencode(suffix, sample.road.view(np.uint8) * np.uint8(255), options)[1]
        write_atomically(folder / f"{sample.name}{suffix}", content.tobytes())

    for _ in in_parallel(write, len(pending), "road maps"):
        pass
    return folder, len(pending), len(data) - len(pending)
