"""Writing generated scenes in VisDrone's layout."""

from functools import partial
from pathlib import Path

import numpy as np

from rrdata.demo.scene import generate_scene
from rrdata.formats import format_annotations
from rrdata.imaging import encode
from rrdata.utils import atomic, cache, in_parallel, require_unused

TRAIN_IMAGES, VAL_IMAGES = 64, 16


def write_demo(root: Path, train: int = TRAIN_IMAGES, val: int = VAL_IMAGES, seed: int = 0) -> None:
    """Write train/ and val/ into a new or empty folder. Like stock VisDrone, they have no road maps."""
    require_unused(root)
    for number, (split, count) in enumerate({"train": train, "val": val}.items()):
        if not count:
            continue
        with atomic(root / split) as folder:
            (folder / "images").mkdir(parents=True)
            (folder / "annotations").mkdir()
            scenes = in_parallel(partial(_files_of_scene, seed, number), count, f"drawing the demo's {split}")
            for index, (image, labels) in enumerate(scenes):
                (folder / "images" / f"{split}_{index:04d}.jpg").write_bytes(image)
                (folder / "annotations" / f"{split}_{index:04d}.txt").write_text(labels)


def _files_of_scene(*seeds: int) -> tuple[bytes, str]:
    scene = generate_scene(np.random.default_rng(seeds))
    return encode(scene.image, ".jpg", quality=92), format_annotations(scene.rows)


def cached_demo() -> Path:
    """The root of the default demo in the user's cache, written on first use and again if it is damaged."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return (
        cache.locate_folder("demo", cache.digest(*sources), lambda path: write_demo(path / "demo")) / "demo"
    )
