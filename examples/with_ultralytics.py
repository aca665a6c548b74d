"""One epoch of a small YOLO, built from its config, with FillDuck in the training dataset."""

import os
import shutil
import tempfile
from pathlib import Path


def confine_ultralytics(folder: Path) -> None:
    """Keep it offline, with telemetry off and its files in `folder`. It reads these settings on import."""
    os.environ.update(
        YOLO_CONFIG_DIR=str(folder), YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", MPLCONFIGDIR=str(folder)
    )
    import matplotlib
    from ultralytics import settings

    settings.update(
        sync=False, **{f"{name}_dir": str(folder / name) for name in ("runs", "weights", "datasets")}
    )
    # It fetches this font even when offline, unless the file is there.
    font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    shutil.copy(font, folder / "Ultralytics" / "Arial.ttf")


def train(folder: Path) -> None:
    from fillduck_trainer import FillDuckTrainer
    from ultralytics import YOLO

    from rrdata.demo.dataset import cached_demo
    from rrdata.export import export_dataset

    export_dataset(cached_demo(), folder / "demo", form="yolo")
    model = YOLO("yolo11n.yaml")
    model.train(
        trainer=FillDuckTrainer,
        data=folder / "demo" / "data.yaml",
        epochs=1,
        imgsz=256,
        batch=4,
        fraction=0.25,
        device="cpu",
        plots=False,
    )
    dataset = model.trainer.train_loader.dataset
    pasted = sum(
        len(dataset.get_image_and_label(index)["cls"]) - len(entry["cls"])
        for index, entry in enumerate(dataset.labels)
    )
    print(f"{pasted} pasted in one pass over {len(dataset)} images")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        confine_ultralytics(Path(temporary))
        train(Path(temporary))
