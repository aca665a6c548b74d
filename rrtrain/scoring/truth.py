"""A split's labels as each protocol counts them, and which detections it counts."""

from typing import NamedTuple, Self

import numpy as np

from rrdata import geometry
from rrdata.datasets import Dataset
from rrdata.formats import IGNORED
from rrdata.geometry import Boxes, Flags, Floats, Ints
from rrdata.utils import InputError
from rrtrain.scoring.boxes import BoxTable, places_in_groups

MAX_DETECTIONS = 500  # in an image, by the official protocol
PROTOCOLS = {"visdrone": "Official VisDrone protocol", "coco": "COCO protocol"}


def choose_protocol(data: Dataset, protocol: str | None = None) -> str:
    """`protocol`, or the default for `data`. The official one needs details that only its own files keep."""
    if protocol not in (None, *PROTOCOLS):
        raise InputError(f"the protocol must be {' or '.join(PROTOCOLS)}, not {protocol!r}")
    if protocol == "visdrone" and not data.has_visdrone_rows:
        raise InputError("the official protocol needs VisDrone's own annotation files; use --protocol coco")
    return protocol or ("visdrone" if data.has_visdrone_rows else "coco")


def detection_cap(densest: int) -> int:
    """COCO's usual cap of 100 would put a ceiling on recall in an image with `densest` objects."""
    return max(MAX_DETECTIONS, 2 * densest)


class Truth(NamedTuple):
    """What detections are scored against.

    Attributes:
        data: the split.
        protocol: "visdrone" or "coco".
        objects: all that recall counts, by image. One with score 0 cannot be found.
        crowds: boxes in which a detection that takes no object is neither true nor false.
        regions: by image, xyxy boxes in which the official protocol drops everything.
    """

    data: Dataset
    protocol: str
    objects: BoxTable
    crowds: BoxTable
    regions: dict[int, Boxes]

    @classmethod
    def of(cls, data: Dataset, protocol: str | None = None) -> Self:
        """Read the labels of `data` for a `protocol`, which by default is the one that suits its format."""
        data.require_labels("scoring")
        protocol = choose_protocol(data, protocol)
        truth = cls(data, protocol, *(_official_rows if protocol == "visdrone" else _coco_rows)(data))
        if not len(truth.objects.images):
            raise InputError("the split has no object outside ignored regions, so it has no score")
        return truth

    def counted(self, found: BoxTable) -> tuple[BoxTable, Ints]:
        """The detections that count, most confident first, and each one's rank for the caps on recall."""
        found = found.select(found.images.argsort(kind="stable"))
        rows = (~_mostly_ignored(found, self.regions)).nonzero()[0]
        found = found.select(rows[(-found.scores[rows]).argsort(kind="stable")])
        if self.protocol == "visdrone":  # rows of no class take up places too
            ranks, cap = places_in_groups(found.images), MAX_DETECTIONS
        else:
            groups = found.images * (len(self.data.classes) + 1) + np.maximum(found.labels, -1) + 1
            ranks, cap = places_in_groups(groups), detection_cap(int(np.bincount(self.objects.images).max()))
        kept = (ranks < cap) & (found.labels >= 0)
        return found.select(kept), ranks[kept]


def _official_rows(data: Dataset) -> tuple[BoxTable, BoxTable, dict[int, Boxes]]:
    """Rows count as written: unclipped, and empty and repeated ones too."""
    rows = BoxTable.joined([data.visdrone_rows(image)[:, :6] for image in range(len(data))])
    rows = rows._replace(labels=rows.labels - 1)
    marked = rows.select(rows.labels == IGNORED)
    # The toolkit paints columns x..x+w, counted from 1, which starts a pixel earlier than the boxes it tests.
    painted = _whole_pixels(marked.xywh) - (1, 1, 0, 0)
    regions = {
        image: geometry.clip(painted[marked.images == image], data.image_size(image))
        for image in np.unique(marked.images).tolist()
    }
    objects = rows.select((rows.labels >= 0) & (rows.labels < len(data.classes)))
    objects = objects.select(~_mostly_ignored(objects, regions))
    return objects, objects.select(objects.scores == 0), regions


def _coco_rows(data: Dataset) -> tuple[BoxTable, BoxTable, dict[int, Boxes]]:
    objects: list[Floats] = []
    crowds: list[Floats] = []
    for image in range(len(data)):
        found = data.annotations(image)
        xywh, labels = geometry.to_xywh(found.objects.boxes.astype(np.float64)), found.objects.labels
        objects.append(np.column_stack([xywh, np.ones(len(labels)), labels]))
        crowds.append(found.crowd_rows([IGNORED])[:, [0, 1, 2, 3, 4, 4]])  # a crowd's score is never read
    return BoxTable.joined(objects), BoxTable.joined(crowds), {}


def _mostly_ignored(table: BoxTable, regions: dict[int, Boxes]) -> Flags:
    """The toolkit's whole-pixel rule, for a table that is sorted by image."""
    ignored, boxes = np.zeros(len(table.images), bool), _whole_pixels(table.xywh)
    halves = geometry.areas(boxes) / 2
    for image, painted in regions.items():
        rows = slice(*table.images.searchsorted([image, image + 1]))
        shared = geometry.intersections(painted, boxes[rows])
        ignored[rows] = shared.max(axis=0) >= halves[rows]
        # Few boxes need several regions to cover them, and only those need the regions' union.
        if len(unsure := (~ignored[rows] & (shared.sum(axis=0) >= halves[rows])).nonzero()[0] + rows.start):
            ignored[unsure] = geometry.covered_areas(boxes[unsure], painted) >= halves[unsure]
    return ignored


def _whole_pixels(xywh: Floats) -> Boxes:
    """As xyxy, after halves are rounded up and each number is raised to at least 1."""
    return geometry.from_xywh(np.maximum(np.floor(xywh + 0.5), 1))
