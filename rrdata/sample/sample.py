"""The one data type: an image with its objects, described first and rendered when asked."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rrdata.geometry import Boxes, Flags, Ints, Objects, Pixels, Rect, Size, Warp
from rrdata.imaging import Canvas
from rrdata.roads import Ground, RoadMap, Runs, estimated
from rrdata.sample import checks as validation
from rrdata.utils import InputError

_NO_BOXES = np.zeros((0, 4), np.float32)
_NO_ROAD = Ground(Runs.from_mask(np.zeros((1, 1), bool)), (0, 0, 0))


class Sample:
    """An immutable image with its objects. Transforms return a new one; arrays are read-only.

    Args:
        image: (H, W, 3) uint8 RGB.
        boxes: (N, 4) x1, y1, x2, y2 in pixels.
        labels: (N,) class numbers from 0.
        road: a mask with the image's aspect ratio, set where objects may stand. Estimated if left out.
        ignored: (M, 4) regions whose objects were not labelled.
        others: (K, 4) visible objects that are not trained on. Pastes keep clear of them.
        classes: the names that `labels` index.
    """

    name: str
    classes: tuple[str, ...] | None
    canvas: Canvas
    roadmap: RoadMap
    objects: Objects
    ignored: Boxes
    others: Boxes
    paste_rects: Boxes = _NO_BOXES  # the pasted patches, each around one or more objects
    no_paste_reason: str | None = None  # set by a FillDuck that pasted nothing

    def __init__(
        self,
        image: ArrayLike,
        boxes: ArrayLike = (),
        labels: ArrayLike = (),
        *,
        road: ArrayLike | None = None,
        ignored: ArrayLike | None = None,
        others: ArrayLike | None = None,
        classes: Sequence[str] | None = None,
        name: str = "",
    ) -> None:
        pixels = validation.checked_image(image)
        canvas = Canvas.of(pixels)
        names = None if classes is None else tuple(classes)
        boxes = validation.checked_objects(boxes, canvas.view.size)
        ignored = validation.checked_boxes(() if ignored is None else ignored, "ignored")
        objects = Objects.plain(boxes, validation.checked_labels(labels, len(boxes), names))
        self._set(
            name=name,
            classes=names,
            canvas=canvas,
            roadmap=given_or_estimated(road, canvas, objects, ignored),
            objects=objects,
            ignored=ignored,
            others=validation.checked_boxes(() if others is None else others, "others"),
        )

    @classmethod
    def from_parts(cls, **parts: Any) -> Self:
        """A sample from the attributes listed above, unchecked. For readers and transforms."""
        sample = cls.__new__(cls)
        sample._set(**parts)
        return sample

    def edited(self, **parts: Any) -> Self:
        """A copy with some attributes changed, unchecked. Users' own steps call `replace`."""
        kept = self.__dict__.copy()
        if "canvas" in parts:
            kept.pop("_image", None)
        return self.from_parts(**kept | parts)

    @property
    def image(self) -> Pixels:
        """(H, W, 3) uint8 RGB, rendered on first use."""
        if "_image" not in self.__dict__:
            self.__dict__["_image"] = self.canvas.render()
        image = self.__dict__["_image"]
        image.flags.writeable = False
        return image

    @property
    def road(self) -> Flags:
        """(H, W) bool."""
        return self.roadmap.render()

    @property
    def size(self) -> Size:
        """Width and height, known without rendering."""
        return self.canvas.view.size

    @property
    def unpadded(self) -> Rect:
        """The part that shows the photo. The road map's view has it, since that outlasts a pixel step."""
        return self.roadmap.view.visible

    @property
    def boxes(self) -> Boxes:
        """(N, 4) float32 x1, y1, x2, y2 in pixels."""
        return self.objects.boxes

    @property
    def labels(self) -> Ints:
        """(N,) int64."""
        return self.objects.labels

    @property
    def pasted(self) -> Flags:
        """(N,) bool: whether FillDuck added the object."""
        return self.objects.pasted

    def select(self, rows: ArrayLike) -> Self:
        """Keep the objects at these flags or indices. The rest are still visible, so they join `others`."""
        picks = np.asarray(rows)
        kept = np.arange(len(self.boxes))[picks if picks.size else []]
        others = np.concatenate([self.others, np.delete(self.boxes, kept, axis=0)])
        return self.edited(objects=self.objects.select(kept), others=others)

    def warped(self, warp: Warp, size: Size) -> Self:
        """Scale, mirror or shift everything together, without rendering. Boxes are not clipped."""
        return self.edited(
            canvas=self.canvas.moved(warp, size),
            roadmap=self.roadmap.moved(warp, size),
            objects=self.objects._replace(boxes=warp.boxes(self.boxes).astype(np.float32)),
            ignored=warp.boxes(self.ignored).astype(np.float32),
            others=warp.boxes(self.others).astype(np.float32),
            paste_rects=warp.boxes(self.paste_rects).astype(np.float32),
        )

    def render_into(self, out: Pixels) -> None:
        """As `out[:] = sample.image`, without making and keeping the image first."""
        if "_image" in self.__dict__:
            out[:] = self.image
        else:
            self.canvas.render_into(out)

    def detached(self) -> Self:
        """The rendered sample without its road map, so that it no longer keeps the whole photo in memory."""
        return self.edited(canvas=Canvas.of(self.image), roadmap=RoadMap.over(self.size, _NO_ROAD))

    def replace(
        self,
        *,
        image: ArrayLike | None = None,
        boxes: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        pasted: ArrayLike | None = None,
        road: ArrayLike | None = None,
        ignored: ArrayLike | None = None,
        others: ArrayLike | None = None,
        name: str | None = None,
    ) -> Self:
        """A checked copy with some fields changed: the way to write a step of your own.

        A new image with another size, or with boxes that moved, counts as a geometric step. The road map is
        then estimated afresh and `ignored` and `others` are emptied, unless you pass them too.
        """
        canvas = self.canvas if image is None else Canvas.of(validation.checked_image(image))
        resized = canvas.view.size != self.size
        if resized and boxes is None and len(self.boxes):
            raise InputError("the new image has another size: pass boxes= that fit it")
        objects, left_out, moved = self.objects, _NO_BOXES, resized
        if boxes is not None:
            boxes = validation.checked_objects(boxes, canvas.view.size)
            objects, left_out, boxes_moved = _follow(objects, boxes, repainted=image is not None)
            moved |= boxes_moved and image is not None
        count = len(objects.boxes)
        if labels is not None:
            objects = objects._replace(labels=validation.checked_labels(labels, count, self.classes))
        elif (objects.labels < 0).any():
            raise InputError("the new boxes need labels=")
        if pasted is not None:
            objects = objects._replace(pasted=validation.checked_flags(pasted, count, "pasted"))

        def regions(field: str, given: ArrayLike | None) -> Boxes:
            current = () if moved else getattr(self, field)
            return validation.checked_boxes(current if given is None else given, field)

        ignored = regions("ignored", ignored)
        roadmap = self.roadmap
        if moved or road is not None:
            roadmap = given_or_estimated(road, canvas, objects, ignored)
        return self.edited(
            **({} if image is None else {"canvas": canvas}),
            name=self.name if name is None else name,
            roadmap=roadmap,
            objects=objects,
            ignored=ignored,
            others=np.concatenate([regions("others", others), _NO_BOXES if moved else left_out]),
            paste_rects=regions("paste_rects", None),
        )

    def _set(self, **parts: Any) -> None:
        for array in (*parts["objects"], parts["ignored"], parts["others"]):
            array.setflags(write=False)
        self.__dict__.update(parts)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Sample cannot be changed: use sample.replace({name}=...)")

    def __repr__(self) -> str:
        width, height = self.size
        return f"Sample({self.name!r}, {width}x{height}, {len(self.boxes)} boxes, {self.pasted.sum()} pasted)"


def given_or_estimated(road: ArrayLike | None, canvas: Canvas, objects: Objects, ignored: Boxes) -> RoadMap:
    size = canvas.view.size
    if road is not None:
        return RoadMap.over(size, Ground.of(canvas.render(), validation.checked_road(road, size)))
    return RoadMap.over(size, partial(estimated, canvas.render(), objects, ignored))


def _follow(old: Objects, boxes: Boxes, repainted: bool) -> tuple[Objects, Boxes, bool]:
    """Carry each box's other fields to a new list. Also returns the boxes left out, and whether they moved.

    Boxes are recognised by their coordinates or else, if there are as many as before, by their row.
    One that is not recognised, or could be either, gets the label -1.
    """
    if np.array_equal(boxes, old.boxes):
        return old, boxes[:0], not len(boxes)  # with no box to tell by, assume the worst
    unused = defaultdict(list)
    for row, box in enumerate(old.boxes):
        unused[box.tobytes()].append(row)
    rows = np.array([(unused[box.tobytes()] or [-1]).pop(0) for box in boxes], np.int64)
    known = rows >= 0
    # Dropping boxes or adding some leaves the picture where it was.
    stayed = bool(known.any() and (known.all() or known.sum() == len(old.boxes)))
    if len(boxes) == len(old.boxes) and (repainted or not stayed):
        # A mirror can put two boxes in each other's places, which looks the same as reordering them.
        labels = np.where(stayed & (old.labels[rows] != old.labels), -1, old.labels)
        return old._replace(boxes=boxes, labels=labels), boxes[:0], True
    unknown = Objects.plain(np.zeros((1, 4), np.float32), np.array([-1]))
    left_out = np.delete(old.boxes, rows[known], axis=0) if known.all() else boxes[:0]
    return old.extended(unknown).select(rows)._replace(boxes=boxes), left_out, not stayed
