"""Writing a dataset as Ultralytics reads it."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from rrdata import geometry
from rrdata.formats.layout import SPLITS
from rrdata.formats.writer import Files, Writer, WrittenSplit
from rrdata.geometry import Objects, Size
from rrdata.utils import InputError

# Keeps corners within 0 to 1 when they are worked out again from seven decimals, even in float32.
_MARGIN = 2e-7


class YoloWriter(Writer):
    """images/SPLIT, labels/SPLIT and a data.yaml with the `classes`."""

    def image_folder(self, split: str) -> Path:
        if split not in SPLITS:
            raise InputError(
                f"YOLO has no place for a split called {split}; export it alone with --split {split}"
            )
        return Path("images", split)

    def label_files(self, split: WrittenSplit) -> Files:
        for name, _, size, found in split.images if split.labelled else ():
            yield Path("labels", split.name, f"{name}.txt"), _format_labels(found.objects, size)

    def root_files(self, splits: Sequence[str]) -> Files:
        # With no `path`, the folder can move. Ultralytics wants both keys, and calls test-dev "test".
        keys = {split: "test" if split == "test-dev" and "test" not in splits else split for split in splits}
        content = {"train": None, "val": None} | {
            key: self.image_folder(split).as_posix() for split, key in keys.items()
        }
        for key in (key for key, folder in content.items() if folder is None):
            warnings.warn(f"data.yaml has no {key} split, which Ultralytics needs for training", stacklevel=1)
        names = {"names": dict(enumerate(self.classes))}
        yield Path("data.yaml"), yaml.safe_dump(content | names, sort_keys=False, allow_unicode=True)


def _format_labels(objects: Objects, size: Size) -> str:
    shares = np.clip(objects.boxes.astype(np.float64) / (size * 2), _MARGIN, 1 - _MARGIN)
    rows = np.column_stack([objects.labels, geometry.centres(shares), geometry.sizes(shares)])
    return "".join("{:.0f} {:.7f} {:.7f} {:.7f} {:.7f}\n".format(*row) for row in rows.tolist())
