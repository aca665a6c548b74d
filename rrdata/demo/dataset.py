"""Writing generated scenes in VisDrone's layout."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from rrdata.demo.scene import generate_scene
from rrdata.formats import format_annotations
from rrdata.imaging import encode
from rrdata.utils import atomic, cache, require_unused

TRAIN_IMAGES, VAL_IMAGES = 64, 16


def write_demo(root: Path, train: int = TRAIN_IMAGES, val: int = VAL_IMAGES, seed: int = 0) -> None:
    """Write train/ and val/ into a new or empty folder. Like stock VisDrone, they have no road maps."""
    require_unused(root)
    with tqdm(total=train + val, desc="drawing the demo", unit="image", leave=False, disable=None) as bar:
        for number, (split, count) in enumerate({"train": train, "val": val}.items()):
            if not count:
                continue
            with atomic(root / split) as folder:
                (folder / "images").mkdir(parents=True)
                (folder / "annotations").mkdir()
                for index in range(count):
                    scene = generate_scene(np.random.default_rng([seed, number, index]))
                    name = f"{split}_{index:04d}"
                    (folder / "images" / f"{name}.jpg").write_bytes(encode(scene.image, ".jpg", quality=92))
                    (folder / "annotations" / f"{name}.txt").write_text(format_annotations(scene.rows))
                    bar.update()


def cached_demo() -> Path:
    """The root of the default demo in the user's cache, written on first use and again if it is damaged."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return (
        cache.locate_folder("demo", cache.digest(*sources), lambda path: write_demo(path / "demo")) / "demo"
    )
