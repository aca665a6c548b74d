"""Small datasets in each format, from the text of their files."""

import json
import zlib

import numpy as np
from PIL import Image

from tests.support import VECTORS

CASES = VECTORS / "cases"
ROW, BOX = "1 0.5 0.25 0.2 0.1", [[80, 20, 120, 30]]
NAMES = "names: [no, boat]\n"
BY_KIND = {
    "images/train/a.jpg": None,
    "labels/train/a.txt": ROW,
    "images/val/b.jpg": None,
    "labels/val/b.txt": "",
}


def lay_out(root, files):
    """Files from their text, bytes or JSON value. None makes a 200 x 100 image, another for each path."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            noise = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 255, (4, 8, 3), np.uint8)
            Image.fromarray(noise).resize((200, 100)).save(root / name, "JPEG")
        elif isinstance(content, bytes):
            (root / name).write_bytes(content)
        else:
            (root / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return root


def coco(file_name="a.jpg", image=None, **annotation):
    """A boat at BOX, and a crowd of buoys."""
    return {
        "images": [{"id": 7, "file_name": file_name, "width": 200, "height": 100} | (image or {})],
        "categories": [{"id": 90, "name": "boat"}, {"id": 3, "name": "buoy"}],
        "annotations": [
            {"id": 1, "image_id": 7, "category_id": 90, "bbox": [80, 20, 40, 10], "segmentation": []}
            | annotation,
            {"id": 2, "image_id": 7, "category_id": 3, "bbox": [0, 0, 9, 9], "iscrowd": 1},
        ],
    }


def voc_object(name="boat", box=BOX[0], more=""):
    sides = "".join(
        f"<{tag}>{at}</{tag}>" for tag, at in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return f"<object><name>{name}</name>{more}<bndbox>{sides}</bndbox></object>"


def voc(*objects, size=(200, 100)):
    """By default, a boat at BOX."""
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>\n{stated}\n{''.join(objects or [voc_object()])}\n</annotation>"
