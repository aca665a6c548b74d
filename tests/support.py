"""Builders and runners that several test modules use."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import Image

import rrdata
from rrcli import data, train
from rrdata.sample import VISDRONE_CLASSES

VECTORS = Path(__file__).parent / "data"
GREY = 100
DAMAGES = {
    "emptied": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "half zeroed": lambda content: content[: len(content) // 2].ljust(len(content), b"\0"),
    "bit flipped": lambda content: bytes(
        [*content[: (at := len(content) // 2)], content[at] ^ 1, *content[at + 1 :]]
    ),
}


def write_split(folder, annotations, size=(320, 240)):
    """A VisDrone split of grey images, from each name's annotation text."""
    for name, text in annotations.items():
        for part in ("images", "annotations"):
            (folder / part / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, (GREY,) * 3).save(folder / "images" / f"{name}.jpg")
        (folder / "annotations" / f"{name}.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def painted(boxes, labels, size=(400, 300), colours=None, **more):
    """A grey sample, all road, in which each object is a block of colour."""
    image = np.full((size[1], size[0], 3), GREY, np.uint8)
    for (left, top, right, bottom), colour in zip(boxes, colours or [(250, 0, 0)] * len(boxes), strict=True):
        image[top:bottom, left:right] = colour
    options = {"road": np.ones(image.shape[:2], bool), "classes": VISDRONE_CLASSES} | more
    return rrdata.Sample(image, boxes, labels, **options)


def inner(image, box, inset=1):
    left, top = np.ceil(box[:2]).astype(int) + inset
    right, bottom = np.floor(box[2:]).astype(int) - inset
    return image[top:bottom, left:right]


def invoke(command, *arguments, status=0):
    """Run rrdata or rrtrain in this process. A traceback fails the test."""
    main = {"rrdata": data.main, "rrtrain": train.main}[command]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def invoke_json(command, *arguments, status=0):
    return json.loads(invoke(command, *arguments, "--json", status=status).stdout)


def modules_loaded_by(command, *arguments):
    module = {"rrdata": "rrcli.data", "rrtrain": "rrcli.train"}[command]
    code = f"import sys; from {module} import main; main(standalone_mode=False); print('', *sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
