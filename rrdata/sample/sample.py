"""The one data type: an image with its objects, described first and rendered when asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rrdata.geometry import Boxes, Flags, Ints, Objects, Pixels, Rect, Size, View, Warp
from rrdata.imaging import ArraySource, Canvas, Source
from rrdata.roads import RoadMap, Runs, road_map_of
from rrdata.sample import checks
from rrdata.sample.classes import Names
from rrdata.sample.following import follow
from rrdata.utils import InputError

NO_BOXES = np.zeros((0, 4), np.float32)


class Origin(NamedTuple):
    """Where an object's pixels come from: `sample.boxes[row]` of the dataset's sample called `name`."""

    name: str
    row: int


class Edits(TypedDict, total=False):
    """`Sample`'s fields, as `Sample.edited` takes them."""

    name: str
    classes: Names
    canvas: Canvas
    view: View
    roadmap: RoadMap
    objects: Objects
    ignored: Boxes
    others: Boxes
    paste_rects: Boxes
    focus: Boxes
    panes: tuple[View, ...]
    no_paste_reason: str | None


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Sample:
    """An immutable image with its objects. Transforms return a new one; arrays are read-only.

    A step of your own ends in `with_pixels`, `with_objects` or `with_geometry`.

    Args:
        image: (H, W, 3) uint8 RGB.
        boxes: (N, 4) x1, y1, x2, y2 in pixels.
        labels: (N,) class numbers from 0.
        road: a mask with the image's aspect ratio, set where objects may stand. Estimated if left out.
        ignored: (M, 4) regions whose objects were not labelled.
        others: (K, 4) visible objects that are not trained on. Pastes keep clear of them.
        classes: the names that `labels` index.
        name: what batches and messages call the image.
    """

    name: str
    classes: Names
    canvas: Canvas
    view: View  # from the photo to the sample. Unlike the canvas's, it is kept after a colour transform
    roadmap: RoadMap
    objects: Objects
    ignored: Boxes
    others: Boxes
    paste_rects: Boxes  # the pasted patches, each around one or more objects
    focus: Boxes  # none, or the one box that a crop should hold
    panes: tuple[View, ...]  # in a mosaic, the view of each of its photos
    no_paste_reason: str | None  # set by a FillDuck that pasted nothing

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
        source = ArraySource(checks.private_image(image))
        names = None if classes is None else checks.checked_names(classes)
        boxes = checks.checked_objects(boxes, source.size)
        assembled = Sample.assemble(
            source,
            Objects.plain(boxes, checks.checked_labels(labels, len(boxes), names)),
            ignored=checks.checked_boxes(() if ignored is None else ignored, "ignored"),
            others=checks.checked_boxes(() if others is None else others, "others"),
            road=checks.checked_road(road, source.size),
            classes=names,
            name=name,
        )
        vars(self).update(vars(assembled))

    @classmethod
    def assemble(
        cls,
        source: Source,
        objects: Objects,
        *,
        ignored: Boxes = NO_BOXES,
        others: Boxes = NO_BOXES,
        road: Path | Runs | None = None,
        classes: Names = None,
        name: str = "",
    ) -> Self:
        """A sample from parts that are neither checked nor copied. For readers.

        Args:
            source: the whole picture.
            objects: all that are labelled in it.
            ignored: (M, 4) regions whose objects were not labelled.
            others: (K, 4) visible objects that are not trained on.
            road: a road map's file or runs. Left out, the road is estimated when it is needed.
            classes: the names that the labels index.
            name: the photo's.
        """
        canvas = Canvas.of(source)
        return cls.__new__(cls).edited(
            name=name,
            classes=classes,
            canvas=canvas,
            view=canvas.view,
            roadmap=road_map_of(source, objects, ignored, road),
            objects=objects.of_photo(name),
            ignored=ignored,
            others=others,
            paste_rects=NO_BOXES,
            focus=NO_BOXES,
            panes=(),
            no_paste_reason=None,
        )

    def edited(self, **edits: Unpack[Edits]) -> Self:
        """A copy with some fields changed, unchecked. For rrdata's own transforms."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **edits)
        if "canvas" in edits:
            vars(copy).pop("_rendered", None)
        if "objects" in edits or "ignored" in edits or "others" in edits:
            for array in (*copy.objects, copy.ignored, copy.others):
                array.setflags(write=False)
        return copy

    @cached_property
    def _rendered(self) -> Pixels:
        return self.canvas.render()

    @property
    def image(self) -> Pixels:
        """(H, W, 3) uint8 RGB, rendered on first use."""
        self._rendered.flags.writeable = False  # on each use, since pickling loses the flag
        return self._rendered

    @property
    def road(self) -> Flags:
        """(H, W) bool."""
        return self.roadmap.render()

    @property
    def size(self) -> Size:
        """Width and height, known without rendering."""
        return self.view.size

    @property
    def zoom(self) -> float:
        """The sample's pixels to one of the photo's."""
        return self.view.warp.zoom

    @property
    def unpadded(self) -> Rect:
        """The part that shows the photo."""
        return self.view.visible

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

    @property
    def origins(self) -> list[Origin]:
        """For each box, the photo and the row that its pixels come from. A box of your own has the row -1."""
        return list(map(Origin, self.objects.photos.tolist(), self.objects.rows.tolist(), strict=True))

    def with_pixels(self, image: ArrayLike) -> Self:
        """The end of a step that changes colours and moves nothing. All else is kept.

        Args:
            image: (H, W, 3) uint8 RGB of the sample's size.
        """
        canvas = Canvas.of(checks.private_image(image))
        if canvas.view.size != self.size:
            raise InputError("the new image has another size: call with_geometry, with boxes= that fit it")
        return self.edited(canvas=canvas)

    def with_objects(
        self, boxes: ArrayLike, labels: ArrayLike | None = None, pasted: ArrayLike | None = None
    ) -> Self:
        """The end of a step that changes the objects of a picture that stays where it is.

        Objects that are only left out are still visible, so they join `others`.

        Args:
            boxes: (N, 4) xyxy. Each is recognised by its corners or, if there are as many as before, its row.
            labels: (N,). Needed if some box is not recognised.
            pasted: (N,) flags. By default a recognised box keeps its own.
        """
        objects, left_out, _ = follow(self.objects, checks.checked_objects(boxes, self.size), repainted=False)
        objects = checks.relabelled(objects, labels, pasted, self.classes)
        return self.edited(objects=objects, others=np.concatenate([self.others, left_out]))

    def with_geometry(
        self,
        image: ArrayLike,
        boxes: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        pasted: ArrayLike | None = None,
        road: ArrayLike | None = None,
        ignored: ArrayLike | None = None,
        others: ArrayLike | None = None,
    ) -> Self:
        """The end of a step that moves the picture. Whatever is not passed is gone: it would no longer fit.

        Args:
            image: (H, W, 3) uint8 RGB of any size.
            boxes: (N, 4) xyxy in the new image.
            labels: (N,). Needed unless the boxes are the old ones, row for row.
            pasted: (N,) flags. By default each row keeps its own.
            road: a mask of the new image. Left out, the road is estimated afresh.
            ignored: (M, 4) regions in the new image.
            others: (K, 4) objects in it that are not trained on.
        """
        source = ArraySource(checks.private_image(image))
        objects = follow(self.objects, checks.checked_objects(boxes, source.size), repainted=True).objects
        objects = checks.relabelled(objects, labels, pasted, self.classes)
        return self.assemble(
            source,
            objects,
            ignored=checks.checked_boxes(() if ignored is None else ignored, "ignored"),
            others=checks.checked_boxes(() if others is None else others, "others"),
            road=checks.checked_road(road, source.size),
            classes=self.classes,
            name=self.name,
        ).edited(objects=objects)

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
        """A checked copy with some fields changed, and the rest kept.

        If the picture may have moved, so that regions or your road map might no longer fit, it refuses
        unless you pass those too.

        Args:
            image: (H, W, 3) uint8 RGB.
            boxes: (N, 4) xyxy, recognised as by `with_objects`.
            labels: (N,). Needed if some box is not recognised.
            pasted: (N,) flags.
            road: a mask with the image's aspect ratio.
            ignored: (M, 4) regions whose objects were not labelled.
            others: (K, 4) visible objects that are not trained on.
            name: what batches and messages call the image.
        """
        named = self if name is None else self.edited(name=name)
        if image is not None and self._may_have_moved(checks.checked_image(image), boxes):
            stale = {
                "ignored": ignored is None and len(self.ignored),
                "others": others is None and len(self.others),
                "road": road is None and self.roadmap.is_given,
            }
            if any(stale.values()) or (boxes is None and len(self.boxes)):
                lost = ["boxes="] * (boxes is None) + [f"{field}=" for field in stale if stale[field]]
                raise InputError(
                    f"the picture may have moved, and {' and '.join(lost)} would then no longer fit. If it "
                    "did, call with_geometry; if not, call with_pixels and then with_objects"
                )
            boxes = () if boxes is None else boxes
            return named.with_geometry(
                image, boxes, labels, pasted=pasted, road=road, ignored=ignored, others=others
            )

        sample = named if image is None else named.with_pixels(image)
        if ignored is not None:
            sample = sample.edited(ignored=checks.checked_boxes(ignored, "ignored"))
        if others is not None:
            sample = sample.edited(others=checks.checked_boxes(others, "others"))
        sample = sample.with_objects(self.boxes if boxes is None else boxes, labels, pasted)
        if runs := checks.checked_road(road, self.size):
            roadmap = road_map_of(ArraySource(sample.image), sample.objects, sample.ignored, runs)
            sample = sample.edited(roadmap=roadmap)
        return sample

    def _may_have_moved(self, image: Pixels, boxes: ArrayLike | None) -> bool:
        if image.shape[1::-1] != self.size:
            return True
        if boxes is None:
            return False
        return not follow(self.objects, checks.checked_objects(boxes, self.size), repainted=True).in_place

    def select(self, rows: ArrayLike) -> Self:
        """Keep the objects at `rows`, flags or indices. The rest are still visible, so they join `others`."""
        picks = np.asarray(rows)
        kept = np.arange(len(self.boxes))[picks if picks.size else []]
        others = np.concatenate([self.others, np.delete(self.boxes, kept, axis=0)])
        return self.edited(objects=self.objects.select(kept), others=others)

    def warped(self, warp: Warp, size: Size) -> Self:
        """Move everything by `warp` into a window of `size`, without rendering. Boxes are not clipped."""
        # All boxes move in one call, since NumPy's cost is for each call.
        sets = self.boxes, self.ignored, self.others, self.paste_rects, self.focus
        moved, ends = (
            warp.boxes(np.concatenate(sets)).astype(np.float32),
            accumulate(map(len, sets), initial=0),
        )
        boxes, ignored, others, paste_rects, focus = (moved[start:end] for start, end in pairwise(ends))
        return self.edited(
            canvas=self.canvas.moved(warp, size),
            view=self.view.moved(warp, size),
            roadmap=self.roadmap.moved(warp, size),
            objects=Objects(boxes, *self.objects[1:]),
            ignored=ignored,
            others=others,
            paste_rects=paste_rects,
            focus=focus,
            panes=tuple(pane.moved(warp, size) for pane in self.panes),
        )

    def render_into(self, out: Pixels) -> None:
        """As `out[:] = sample.image`, without making and keeping the image first."""
        if "_rendered" in vars(self):
            out[:] = self.image
        else:
            self.canvas.render_into(out)

    def detached(self) -> Self:
        """The rendered sample without its road map, so that it no longer keeps the whole photo in memory."""
        return self.edited(canvas=Canvas.of(self.image), roadmap=RoadMap.empty(self.size))

    def __repr__(self) -> str:
        width, height = self.size
        return f"Sample({self.name!r}, {width}x{height}, {len(self.boxes)} boxes, {self.pasted.sum()} pasted)"


def require_samples(data: Sequence[Sample]) -> None:
    """Refuse `data` that is not a sequence of one or more samples."""
    if isinstance(data, str | PathLike):
        raise InputError("expected samples, not a path: call open_dataset first")
    if not len(data):
        raise InputError("the dataset is empty")
    if isinstance(data, list | tuple) and not isinstance(data[0], Sample):
        raise InputError(f"expected samples, not {type(data[0]).__name__}: wrap arrays in rrdata.Sample")
