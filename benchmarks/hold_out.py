"""Lay out a train split as train and val, by flight, so that tuning never sees the real val split.

python -m benchmarks.hold_out DATA OUT

DATA is VisDrone, or a COCO dataset such as HIT-UAV.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import rrdata

ONE_IN = 5


def flight_of(name: str) -> str:
    """VisDrone's names start with the flight's number. Others, HIT-UAV's among them, end in the frame's."""
    return name[:7] if re.match(r"\d{7}_", name) else name.rpartition("_")[0] or name


def hold_out(root: Path, out: Path) -> None:
    data = rrdata.open_dataset(root, "train")
    held_out = set(sorted(set(map(flight_of, data.names)))[::ONE_IN])
    splits = {name: "val" if flight_of(name) in held_out else "train" for name in data.names}
    out.mkdir()
    for index, (name, split) in enumerate(splits.items()):
        image = data.image_path(index)
        labels = [image.parents[1] / "annotations" / f"{name}.txt"] if data.format == "visdrone" else []
        for file, folder in zip([image, *labels], ("images", "annotations"), strict=False):
            (out / split / folder).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, out / split / folder / file.name)
    if data.format != "visdrone":
        (source,) = root.glob("annotations/*train*.json")
        content, ids = json.loads(source.read_bytes()), data.coco_ids().images
        for split in ("train", "val"):
            kept = {ids[name] for name in splits if splits[name] == split}
            images = [each for each in content["images"] if each["id"] in kept]
            annotations = [each for each in content["annotations"] if each["image_id"] in kept]
            part = content | {"images": images, "annotations": annotations}
            (out / split / "_annotations.coco.json").write_text(json.dumps(part))


if __name__ == "__main__":
    hold_out(*map(Path, sys.argv[1:]))
