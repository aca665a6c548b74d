"""However a label file is damaged, its reader gives a result or an InputError."""

import json
import os
import random
import re
from contextlib import suppress

import numpy as np
import pytest

from rrdata import InputError, open_dataset
from tests.rrdata.formats.builders import BY_KIND, NAMES, ROW, coco, lay_out, voc, voc_object

ROUNDS = int(os.environ.get("RRNET_FUZZ_ROUNDS", "150"))
ODD = [
    *[
        "-1",
        "0",
        "1e400",
        "1e308",
        "-1e308",
        "nan",
        "99999999999999999999",
        "0.5",
        "null",
        "true",
        "[]",
        "{}",
        "[[]]",
        '""',
        '"x"',
        "²",
        "~x",
        "../",
        "/",
        "\\",
        "*a",
        "&a",
    ],
    *["<", ">", "<a/>", "&", "#", ":", ",", ";", "'", '"', "="],
    *("", " ", "\n", "\0", "\udcff", "9" * 5000, "[" * 2000, "a" * 300),
]
DARKNET = {
    "obj/a.jpg": None,
    "obj/a.txt": ROW,
    "train.txt": "data/obj/a.jpg\n",
    "obj.names": "no\nboat\n",
} | {"obj.data": "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\n"}
VOC = {"JPEGImages/a.jpg": None, "ImageSets/Main/train.txt": "a\n", "labelmap.txt": "boat:1,2,3::\n"} | {
    "Annotations/a.xml": voc(voc_object(more="<difficult>0</difficult><occluded>1</occluded>"))
}
COCO = coco(attributes={"rotation": 30}, occlusion=1)
COCO["annotations"].append(
    {"image_id": 7, "category_id": 3, "bbox": [], "segmentation": [[1, 2, 9, 2, 5, 8]]}
)
TARGETS = {
    "annotations/a.txt": {
        "images/a.jpg": None,
        "annotations/a.txt": "10,20,30,40,1,4,0,0\n5,5,9,9,0,0,0,0\n",
    },
    "labels/train/a.txt": BY_KIND | {"labels/train/a.txt": f"{ROW}\n0 .4 .2 .6 .2 .6 .3 .4 .3\n"},
    "data.yaml": BY_KIND | {"data.yaml": f"path: .\ntrain: [images/train]\nval: images/val\nnc: 2\n{NAMES}"},
    "train.json": {"a.jpg": None, "train.json": json.dumps(COCO)},
    **dict.fromkeys(("obj.data", "obj.names", "train.txt"), DARKNET),
    **dict.fromkeys(("Annotations/a.xml", "ImageSets/Main/train.txt", "labelmap.txt"), VOC),
}


def damaged(text, rng):
    pieces = re.findall(r'"[^"]*"|[\w.]+|[\s\S]', text)
    words = [at for at, piece in enumerate(pieces) if re.search(r"\w", piece)]
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.choice(words) if rng.random() < 0.7 else rng.randrange(len(pieces))
        pieces[at] = rng.choice(rng.choice([ODD, ODD, pieces]))
    return "".join(pieces[: rng.randrange(len(pieces))] if rng.random() < 0.1 else pieces)


@pytest.mark.parametrize("file", TARGETS)
@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
def test_a_damaged_file_gives_sound_boxes_or_a_message(tmp_path, file):
    rng, root = random.Random(0), lay_out(tmp_path / "data", TARGETS[file])
    assert len(open_dataset(root)[0].boxes)
    for _ in range(ROUNDS):
        text = damaged(TARGETS[file][file], rng)
        # A path that begins at the top of the disk, or above the dataset, would have all that searched.
        if file in ("data.yaml", "obj.data") and re.search(r"(?<!\w)[/\\]|\.\.", text):
            continue
        (root / file).write_bytes(text.encode(errors="surrogateescape"))
        with suppress(InputError):
            for sample in open_dataset(root):
                assert (sample.boxes[:, 2:] > sample.boxes[:, :2]).all()
                assert np.array_equal(sample.boxes, sample.boxes.clip(0, (200, 100, 200, 100)))
                assert set(sample.labels.tolist()) <= set(range(len(sample.classes)))
