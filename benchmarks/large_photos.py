"""Making a dataset of large photos from a small one."""

import io
from pathlib import Path

from PIL import Image

import rrdata
from rrdata.formats import Annotations, annotation_rows, format_annotations
from rrdata.imaging import encode
from rrdata.transforms.geometry import rescale, resize
from rrdata.transforms.mosaic import side_by_side
from rrdata.utils.files import write_atomically


def enlarge(root: Path, out: Path, width: int, one_in: int = 1) -> None:
    for split in ("train", "val"):
        for small in rrdata.open_dataset(root, split)[::one_in]:
            sample = rescale(small, width / small.size[0])
            rows = annotation_rows(Annotations(sample.objects, sample.ignored, sample.others))
            write_atomically(out / split / "images" / f"{sample.name}.jpg", encode(sample.image, ".jpg"))
            write_atomically(out / split / "annotations" / f"{sample.name}.txt", format_annotations(rows))


def write_grids(data: rrdata.Dataset, out: Path, count: int = 12) -> None:
    """20-megapixel photos, each a grid of 16 real ones, saved as drones do: quality 95, 4:2:2."""
    cell, places = (1368, 912), [(x, y) for y in range(4) for x in range(4)]
    for number in range(count):
        panes = {
            (x * cell[0], y * cell[1]): resize(data[(16 * number + at) % len(data)], cell)
            for at, (x, y) in enumerate(places)
        }
        grid, content = side_by_side(panes, (4 * cell[0], 4 * cell[1])), io.BytesIO()
        Image.fromarray(grid.image).save(content, "JPEG", quality=95, subsampling="4:2:2")
        rows = annotation_rows(Annotations(grid.objects, grid.ignored, grid.others))
        write_atomically(out / "images" / f"{number}.jpg", content.getvalue())
        write_atomically(out / "annotations" / f"{number}.txt", format_annotations(rows))
