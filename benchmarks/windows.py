"""Reading a window of a JPEG against `cv2.imread`, on a dataset's photos and on 20-megapixel grids of them.

python -m benchmarks.windows DATA
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

import click
import cv2
import numpy as np

import rrdata
from benchmarks.large_photos import write_grids
from benchmarks.peers.timing import each, median_ms, report, use_one_core
from rrdata.imaging import Photo
from rrdata.utils import cache, compile_all

DONOR_SIDE, DONORS = 40, 8


def compare(title: str, paths: list[Path], side: int, rounds: int) -> None:
    rng = np.random.default_rng(0)

    def read(photo: Photo, side: int) -> tuple[tuple[slice, slice], np.ndarray]:
        width, height = np.minimum(photo.size, side).tolist()
        left, top = (
            int(rng.integers(spare + 1)) for spare in (photo.size[0] - width, photo.size[1] - height)
        )
        pixels = photo.read((left, top, left + width, top + height), (width, height))
        return np.s_[top : top + height, left : left + width], pixels

    def with_donors(path: Path) -> None:
        photo = Photo(path)
        for each_side in [side] + [DONOR_SIDE] * DONORS:
            read(photo, each_side)

    def make_indices() -> None:
        shutil.rmtree(cache.section_folder("windows"))
        for path in paths:
            Photo(path).prepare()

    for path in paths:
        place, pixels = read(Photo(path), side)
        if not np.array_equal(pixels, cv2.imread(str(path))[place][..., ::-1]):
            raise click.ClickException(f"a window of {path} differs from OpenCV's pixels")
        Photo(path).prepare()

    window, donors = f"open, and read {side} pixels square", f"the same, and {DONORS} of {DONOR_SIDE} pixels"
    jobs = {
        "cv2.imread": each(lambda path: cv2.imread(str(path)), paths),
        "make the index, once": make_indices,
        "open": each(Photo, paths),
        window: each(lambda path: read(Photo(path), side), paths),
        donors: each(with_donors, paths),
    }
    report(
        f"{title}, a photo",
        median_ms(jobs, rounds, len(paths)),
        {window: ["cv2.imread"], donors: ["cv2.imread"]},
    )
    indexed = sum(path.stat().st_size for path in cache.section_folder("windows").iterdir())
    print(f"  the index takes {indexed / sum(path.stat().st_size for path in paths):.1%} of the files' size")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True))
@click.option("--split", default="val", show_default=True)
@click.option("--photos", default=100, show_default=True)
@click.option("--grids", default=6, show_default=True)
@click.option("--side", default=420, show_default=True, help="The window's, in pixels.")
@click.option("--rounds", default=5, show_default=True)
def main(data: str, split: str, photos: int, grids: int, side: int, rounds: int) -> None:
    use_one_core()
    compile_all()
    dataset = rrdata.open_dataset(data, split).thinned(photos)
    paths = [dataset.image_path(index) for index in range(len(dataset))]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RRDATA_CACHE"] = folder
        write_grids(dataset, Path(folder), grids)
        large = sorted(Path(folder, "images").glob("*.jpg"))
        time.sleep(2)  # a file that has only just been written is hashed at every use
        compare(f"{len(paths)} photos", paths, side, rounds)
        if large:
            compare(f"{grids} grids of 20 megapixels", large, side, rounds)


if __name__ == "__main__":
    main()
