"""Making a dataset of large photos from a small one."""

from pathlib import Path

import rrdata
from rrdata.formats import Annotations, annotation_rows, format_annotations
from rrdata.imaging import encode
from rrdata.transforms.geometry import rescale
from rrdata.utils.files import write_atomically


def enlarge(root: Path, out: Path, width: int, one_in: int = 1) -> None:
    for split in ("train", "val"):
        for small in rrdata.open_dataset(root, split)[::one_in]:
            sample = rescale(small, width / small.size[0])
            rows = annotation_rows(Annotations(sample.objects, sample.ignored, sample.others))
            write_atomically(out / split / "images" / f"{sample.name}.jpg", encode(sample.image, ".jpg"))
            write_atomically(out / split / "annotations" / f"{sample.name}.txt", format_annotations(rows))
