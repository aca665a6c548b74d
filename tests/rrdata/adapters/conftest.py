import os
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from rrdata.imaging import encode
from tests.rrdata.adapters import scenes

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def ultralytics(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Iterator[Any]:
    """The library, confined as in the example. `importorskip` would import it before that."""
    if find_spec("ultralytics") is None:
        pytest.skip("ultralytics is not installed")
    monkeypatch.syspath_prepend(EXAMPLES)
    from with_ultralytics import confine_ultralytics

    # Importing it and training change the whole process, which other tests share.
    monkeypatch.setattr(Image, "open", Image.open)
    opencv_threads, torch_threads = cv2.getNumThreads(), torch.get_num_threads()
    with mock.patch.dict(os.environ), np.printoptions():
        folder = tmp_path_factory.getbasetemp() / "ultralytics"
        folder.mkdir(exist_ok=True)
        confine_ultralytics(folder)
        yield import_module("ultralytics")
    cv2.setNumThreads(opencv_threads)
    torch.set_num_threads(torch_threads)
    torch.set_printoptions(profile="default")


@pytest.fixture
def yolo_folder(tmp_path: Path) -> Any:
    """Writes the block scenes as a YOLO dataset, and gives its data.yaml."""

    def write(zoom: int = 1, train: int = 4) -> Path:
        for split, seeds in {"train": range(train), "val": (10, 11)}.items():
            images, labels = tmp_path / "images" / split, tmp_path / "labels" / split
            images.mkdir(parents=True)
            labels.mkdir(parents=True)
            for seed in seeds:
                sample = scenes.scene(seed, zoom)
                starts, ends = np.hsplit(sample.boxes / (sample.size * 2), 2)
                rows = np.column_stack([sample.labels, (starts + ends) / 2, ends - starts])
                (images / f"{seed}.jpg").write_bytes(encode(sample.image, ".jpg", quality=98))
                np.savetxt(labels / f"{seed}.txt", rows, ["%d", *["%.7f"] * 4])
        (tmp_path / "data.yaml").write_text(
            f"path: {tmp_path}\ntrain: images/train\nval: images/val\nnames: {list(scenes.NAMES)}\n"
        )
        return tmp_path / "data.yaml"

    return write


@pytest.fixture
def yolo_dataset(ultralytics: Any, yolo_folder: Any, tmp_path: Path) -> Any:
    def build(kind: str = "yolo", zoom: int = 1, train: int = 4, **arguments: Any) -> Any:
        from ultralytics.data import YOLODataset
        from ultralytics.models.rtdetr.val import RTDETRDataset

        if not (tmp_path / "data.yaml").exists():
            yolo_folder(zoom, train)
        return {"yolo": YOLODataset, "rtdetr": RTDETRDataset}[kind](
            img_path=str(tmp_path / "images" / "train"),
            data={"names": dict(enumerate(scenes.NAMES))},
            **{"imgsz": 320} | arguments,
        )

    return build
